# Which functions call which. The nodes are the functions' numbers.

from libc.stdint cimport uint32_t

from spvfast._native.analysis.functions cimport Functions, function_named
from spvfast._native.analysis.graph cimport (
    DepthFirst, Graph, GraphBuilder, add_edge, close_node, open_depth_first, open_graph, search_from,
)
from spvfast._native.base.scratch cimport Scratch, allocate_words, release
from spvfast._native.binary.stream cimport Stream, instruction_at, opcode_at
from spvfast._native.grammar cimport enums as spv


cdef struct CallGraph:
    Graph callees
    # All functions, each after those that it calls. Where calls form a cycle, that cannot hold for one of them.
    uint32_t* order
    uint32_t* positions     # Per function: where `order` has it.


cdef inline int find_calls(
    const Stream* stream, const Functions* functions, CallGraph* calls, Scratch* scratch
) except -1 nogil:
    cdef GraphBuilder builder
    cdef uint32_t number, index
    open_graph(&builder, &calls.callees, functions.count, scratch)
    for number in range(functions.count):
        for index in range(functions.items[number].start, functions.items[number].stop):
            if opcode_at(stream, index) == spv.OpFunctionCall:
                add_edge(&builder, function_named(stream, functions, instruction_at(stream, index)[3]))
        close_node(&builder)
    return order_calls(calls, scratch)


# For a caller that has built `callees` itself.
cdef inline int order_calls(CallGraph* calls, Scratch* scratch) except -1 nogil:
    cdef DepthFirst search
    cdef uint32_t number
    open_depth_first(&search, &calls.callees, scratch)
    for number in range(calls.callees.count):
        search_from(&search, number)
    calls.order = allocate_words(scratch, 2 * <size_t>calls.callees.count)
    calls.positions = calls.order + calls.callees.count
    for number in range(calls.callees.count):
        calls.order[number] = search.post_order[number]
        calls.positions[calls.order[number]] = number
    release(scratch, search.entered)
    return 0


cdef inline void release_calls(CallGraph* calls, Scratch* scratch) noexcept nogil:
    release(scratch, calls.order)
    release(scratch, calls.callees.starts)
    release(scratch, calls.callees.targets)


# Whether a call closes a cycle. Every cycle has such a call.
cdef inline bint is_recursive_call(const CallGraph* calls, uint32_t caller, uint32_t callee) noexcept nogil:
    return calls.positions[callee] >= calls.positions[caller]
