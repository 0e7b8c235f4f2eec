"""Synthetic modules of any size: an ordinary one, and the awkward ones that make other tools quadratic."""

import numpy as np

import spvfast
from spvfast import Decoration, Op, StorageClass
from tests.support.words import binary, instruction

MAIN, VOID, SIGNATURE, UINT, ONE, POINTER, BLOCK, BLOCK_POINTER, BUFFER, SPEC, ZERO, FIRST, FREE = range(1, 14)
PREAMBLE = [
    instruction(Op.Capability, 1),
    instruction(Op.MemoryModel, 0, 1),
    instruction(Op.EntryPoint, 5, MAIN, b"main", BUFFER),
    instruction(Op.ExecutionMode, MAIN, 17, 1, 1, 1),
]
DECLARATIONS = [
    instruction(Op.Decorate, BLOCK, Decoration.Block),
    instruction(Op.MemberDecorate, BLOCK, 0, Decoration.Offset, 0),
    instruction(Op.Decorate, BUFFER, Decoration.DescriptorSet, 0),
    instruction(Op.Decorate, BUFFER, Decoration.Binding, 0),
    instruction(Op.Decorate, SPEC, Decoration.SpecId, 0),
    instruction(Op.TypeVoid, VOID),
    instruction(Op.TypeFunction, SIGNATURE, VOID),
    instruction(Op.TypeInt, UINT, 32, 0),
    instruction(Op.Constant, UINT, ONE, 1),
    instruction(Op.Constant, UINT, ZERO, 0),
    instruction(Op.SpecConstant, UINT, SPEC, 1),
    instruction(Op.TypePointer, POINTER, 12, UINT),
    instruction(Op.TypeStruct, BLOCK, UINT),
    instruction(Op.TypePointer, BLOCK_POINTER, 12, BLOCK),
    instruction(Op.Variable, BLOCK_POINTER, BUFFER, 12),
]


def repeat(instructions, count, step, moving=FREE):
    """Words for `count` copies, in each of which the ids from `moving` up are `step` higher than in the last."""
    pattern = spvfast.loads(binary(*instructions))
    moves = (pattern.id_mask & (pattern.words >= moving))[5:]
    return (pattern.words[5:] + np.outer(np.arange(count, dtype=np.uint32) * step, moves)).ravel()


def compute_shader(bound, names=(), types=(), functions=(), body=()):
    """Its ids are below `bound`."""
    head = [instruction(Op.Function, VOID, MAIN, 0, SIGNATURE), instruction(Op.Label, bound)]
    tail = [instruction(Op.Return), instruction(Op.FunctionEnd)]
    start = np.frombuffer(binary(*PREAMBLE, bound=bound + 1), np.uint32)
    parts = [start, names, *DECLARATIONS, types, functions, *head, body, *tail]
    return np.concatenate([np.asarray(part, np.uint32) for part in parts]).tobytes()


def function(id, *body):
    start = [instruction(Op.Function, VOID, id, 0, SIGNATURE), instruction(Op.Label, id + 1)]
    return [*start, *body, instruction(Op.Return), instruction(Op.FunctionEnd)]


def ordinary(size):
    """About `size` bytes of named functions that do arithmetic on a buffer, all called from the entry point."""
    pointer, value, last = FREE + 2, FREE + 3, FREE + 43
    body = [instruction(Op.AccessChain, POINTER, pointer, BUFFER, ZERO), instruction(Op.Load, UINT, value, pointer)]
    body += [instruction((Op.IAdd, Op.IMul)[id % 2], UINT, id + 1, id, SPEC) for id in range(value, last)]
    body.append(instruction(Op.Store, pointer, last))
    names = [instruction(Op.Name, id, b"some_name") for id in range(FREE, FREE + 6)]
    call = [instruction(Op.FunctionCall, VOID, last + 1, FREE)]
    count, step = size // 1012, last + 2 - FREE
    parts = [repeat(part, count, step) for part in (names, function(FREE, *body), call)]
    return compute_shader(FREE + count * step, names=parts[0], functions=parts[1], body=parts[2])


def many_types(count):
    return compute_shader(FREE + count, types=repeat([instruction(Op.TypeStruct, FREE, UINT)], count, 1))


def many_functions(count):
    return compute_shader(FREE + 2 * count, functions=repeat(function(FREE), count, 2))


def equal_names(count):
    types = repeat([instruction(Op.Undef, UINT, FREE)], count, 1)
    return compute_shader(FREE + count, names=repeat([instruction(Op.Name, FREE, b"x")], count, 1), types=types)


def type_chain(count):
    chain = repeat([instruction(Op.TypeArray, FREE, FIRST, ONE)], count, 1, moving=FIRST)
    use = instruction(Op.Undef, FIRST + count, FREE + count)
    return compute_shader(FREE + count + 1, types=[*instruction(Op.TypeArray, FIRST, UINT, ONE), *chain, *use])


def call_chain(count):
    last = FREE + 3 * count
    callers = repeat(function(FREE, instruction(Op.FunctionCall, VOID, FREE + 2, FREE + 3)), count, 3)
    functions = np.concatenate([callers, *function(last)])
    return compute_shader(last + 3, functions=functions, body=instruction(Op.FunctionCall, VOID, last + 2, FREE))


def call_chain_with_globals(count):
    """Each function stores to a private variable of its own."""
    last, variable = FREE + 4 * count, FREE + 3
    work = instruction(Op.Store, variable, ONE), instruction(Op.FunctionCall, VOID, FREE + 2, FREE + 4)
    variables = repeat([instruction(Op.Variable, FIRST, variable, StorageClass.Private)], count, 4)
    types = [*instruction(Op.TypePointer, FIRST, StorageClass.Private, UINT), *variables]
    functions = np.concatenate([repeat(function(FREE, *work), count, 4), *function(last)])
    call = instruction(Op.FunctionCall, VOID, last + 2, FREE)
    return compute_shader(last + 3, types=types, functions=functions, body=call)


def one_busy_id(count):
    """It is used ten times `count`."""
    stores = repeat([instruction(Op.Store, FREE, SPEC)], 10 * count, 0)
    body = np.concatenate([instruction(Op.AccessChain, POINTER, FREE, BUFFER, ZERO), stores])
    return compute_shader(FREE + 1, body=body)


def one_dead_block(count):
    """A specialization constant decides that its `count` instructions never run."""
    boolean, condition, dead, merge, sum = range(FREE, FREE + 5)
    types = [
        *instruction(Op.TypeBool, boolean),
        *instruction(Op.SpecConstantOp, boolean, condition, Op.IEqual, SPEC, ZERO),
    ]
    choice = [instruction(Op.SelectionMerge, merge, 0), instruction(Op.BranchConditional, condition, dead, merge)]
    sums = repeat([instruction(Op.IAdd, UINT, sum, ONE, ONE)], count, 1, moving=sum)
    body = [*choice, instruction(Op.Label, dead), sums, instruction(Op.Branch, merge), instruction(Op.Label, merge)]
    return compute_shader(sum + count, types=types, body=np.concatenate(body))


AWKWARD = [many_types, many_functions, equal_names, type_chain, call_chain, one_busy_id, one_dead_block]
