"""Allocation that raises, and the pool of idle workspaces."""

from cpython.exc cimport PyErr_NoMemory
from libc.stdlib cimport calloc, malloc, realloc

from spvfast.errors import LimitError


cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define load_slot(slot) (*(void* volatile*)(slot))
    #define empty_slot(slot) _InterlockedExchangePointer(slot, NULL)
    #define fill_slot(slot, value) (_InterlockedCompareExchangePointer(slot, value, NULL) == NULL)
    #else
    #define load_slot(slot) __atomic_load_n(slot, __ATOMIC_RELAXED)
    #define empty_slot(slot) __atomic_exchange_n(slot, NULL, __ATOMIC_ACQUIRE)
    #define fill_slot(slot, value) __sync_bool_compare_and_swap(slot, NULL, value)
    #endif
    """
    void* load_slot(void** slot)
    void* empty_slot(void** slot)
    bint fill_slot(void** slot, void* value)


cdef enum:
    POOL_SIZE = 64

# Atomic operations need neither the GIL nor a lock that a fork could leave held.
ctypedef void* Pointer
cdef Pointer[POOL_SIZE] pool


cdef void* allocate_array(size_t size) except NULL nogil:
    return fresh(malloc(size), size)


cdef void* allocate_zeroed_array(size_t size) except NULL nogil:
    return fresh(calloc(1, size), size)


cdef void* resize_array(void* memory, size_t size) except NULL nogil:
    if memory == NULL:
        return allocate_array(size)
    return fresh(realloc(memory, size), 0)  # Advice would keep the next realloc from moving pages instead of copying.


cdef inline void* fresh(void* memory, size_t size) except NULL nogil:
    if memory == NULL:
        with gil:
            PyErr_NoMemory()
    expect_to_fill(memory, size)
    return memory


cdef int refuse_large_module(size_t byte_count) except -1 with gil:
    raise LimitError(f"the module takes {byte_count:,} bytes or more, but it must be smaller than 1 GiB")


cdef void* take_from_pool() noexcept nogil:
    cdef void* found
    cdef size_t place
    for place in range(<size_t>POOL_SIZE):
        found = empty_slot(&pool[place]) if load_slot(&pool[place]) else NULL
        if found != NULL:
            return found
    return NULL


cdef bint put_in_pool(void* workspace) noexcept nogil:
    cdef size_t place
    for place in range(<size_t>POOL_SIZE):
        if load_slot(&pool[place]) == NULL and fill_slot(&pool[place], workspace):
            return True
    return False
