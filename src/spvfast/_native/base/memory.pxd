# Allocation, and a small pool through which calls hand their working memory on to later ones.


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

    #if defined(__SANITIZE_ADDRESS__)
    #define SPVFAST_WATCHED 1
    #elif defined(__has_feature)
    #define SPVFAST_WATCHED __has_feature(address_sanitizer)
    #else
    #define SPVFAST_WATCHED 0
    #endif
    """
    # Ask for huge pages if the block is large. Faulting in small ones would take longer than most passes do.
    void expect_to_fill(void* memory, size_t size)

    # True under AddressSanitizer, which sees an overrun only if no memory is shared or used again.
    const bint IS_SANITIZED "SPVFAST_WATCHED"


# Like malloc, calloc and realloc, but they raise MemoryError.
cdef void* allocate_array(size_t size) except NULL nogil
cdef void* allocate_zeroed_array(size_t size) except NULL nogil
cdef void* resize_array(void* memory, size_t size) except NULL nogil

cdef int refuse_large_module(size_t byte_count) except -1 nogil

# The pool of idle workspaces. Taking gives NULL if it is empty, and putting gives False if it is full.
cdef void* take_from_pool() noexcept nogil
cdef bint put_in_pool(void* workspace) noexcept nogil
