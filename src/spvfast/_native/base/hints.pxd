# Hints to the C compiler. None changes what the code means.


cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define SPVFAST_OWN_REGISTERS __attribute__((noinline)) void
    #define SPVFAST_RARELY_CALLED __attribute__((noinline)) int
    #define rarely(condition) __builtin_expect(!!(condition), 0)
    #else
    #define SPVFAST_OWN_REGISTERS void
    #define SPVFAST_RARELY_CALLED int
    #define rarely(condition) (condition)
    #endif
    """
    # `void`, for a loop that would lose its registers to its caller if it were inlined.
    ctypedef void OwnRegisters "SPVFAST_OWN_REGISTERS"

    # `int`, for a slow path that would only bloat its callers. It is not marked cold: where gcc can see that it is
    # called, as on the first word of a buffer, it would optimise all that follows for size.
    ctypedef int RarelyCalled "SPVFAST_RARELY_CALLED"

    # The condition, with the code for when it holds kept out of the way.
    bint rarely(bint condition)
