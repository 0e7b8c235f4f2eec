# Allocation for arrays that grow with the module.

from cpython.exc cimport PyErr_NoMemory
from libc.stdlib cimport malloc


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #endif
    static CYTHON_INLINE void expect_to_fill(void* memory, size_t size) {
    #ifdef MADV_HUGEPAGE
        size_t to_page = (size_t)(0 - (uintptr_t)memory) % 4096;
        if (size >= (size_t)4 << 20) madvise((char*)memory + to_page, size - to_page, MADV_HUGEPAGE);
    #endif
    }
    static CYTHON_INLINE void keep_freed_memory(void) {
    #ifdef __GLIBC__
        void* volatile block = malloc((size_t)16 << 20);
        free(block);
    #endif
    }
    """
    # glibc gives free memory back to the kernel once it has twice the largest block that was ever freed. Pass after
    # pass would then fault its pages in again, which takes as long as the work. So free an untouched block of 16 MB.
    void keep_freed_memory()

    # Ask for huge pages if the block is large. Faulting in small ones would take longer than most passes do.
    void expect_to_fill(void* memory, size_t size)


cdef inline int out_of_memory() except -1 nogil:
    with gil:
        PyErr_NoMemory()
    return -1


cdef inline void* allocate_array(size_t size) except NULL nogil:
    cdef void* memory = malloc(size)
    if memory == NULL:
        out_of_memory()
    expect_to_fill(memory, size)
    return memory
