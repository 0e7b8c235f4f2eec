"""Compute shaders of any size whose control flow, variables or calls make simple optimisers quadratic."""

import spvfast

_HEAD = """OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %main "main" %buffer
OpExecutionMode %main LocalSize 1 1 1; OpDecorate %block Block; OpMemberDecorate %block 0 Offset 0
OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0
%void = OpTypeVoid; %plain = OpTypeFunction %void; %bool = OpTypeBool; %u = OpTypeInt 32 0
%unary = OpTypeFunction %u %u; %zero = OpConstant %u 0; %three = OpConstant %u 3; %block = OpTypeStruct %u
%local = OpTypePointer Function %u; %word = OpTypePointer StorageBuffer %u; %whole = OpTypePointer StorageBuffer %block
%buffer = OpVariable %whole StorageBuffer"""


def _shader(body, variables=(), functions=()):
    """`body` may use %in, and leaves its result in the variable %x."""
    start = ["%main = OpFunction %void None %plain; %entry = OpLabel; %x = OpVariable %local Function", *variables]
    start.append("%at = OpAccessChain %word %buffer %zero; %in = OpLoad %u %at; OpStore %x %in")
    end = "%out = OpLoad %u %x; OpStore %at %out; OpReturn; OpFunctionEnd"
    return spvfast.assemble("\n".join([_HEAD, *functions, *start, *body, end]).replace(";", "\n")).to_bytes()


def _step(name, variable="%x"):
    return f"%a{name} = OpLoad %u {variable}; %b{name} = OpIMul %u %a{name} %in; OpStore {variable} %b{name}"


def _if(n, operand="%x"):
    test = f"%l{n} = OpLoad %u {operand}; %c{n} = OpULessThan %bool %l{n} %three"
    return f"{test}; OpSelectionMerge %m{n} None; OpBranchConditional %c{n} %t{n} %m{n}; %t{n} = OpLabel"


def _end_if(n):
    return f"OpBranch %m{n}; %m{n} = OpLabel"


def _function(n, *body):
    start = f"%f{n} = OpFunction %u None %unary; %p{n} = OpFunctionParameter %u; %e{n} = OpLabel"
    return "; ".join([start, *body, f"OpReturnValue %r{n}; OpFunctionEnd"])


def _call(n, callee):
    return f"%v{n} = OpLoad %u %x; %w{n} = OpFunctionCall %u %f{callee} %v{n}; OpStore %x %w{n}"


def one_huge_function(count):
    return _shader(f"{_if(n)}; {_step(n)}; OpStore %at %b{n}; {_end_if(n)}" for n in range(count))


def many_locals(count):
    """All are alive across all of the branches."""
    body = [f"OpStore %y{n} %in" for n in range(count)]
    body += [f"{_if(n, f'%y{n // 2}')}; {_step(n, f'%y{n}')}; OpStore %at %b{n}; {_end_if(n)}" for n in range(count)]
    body += [
        f"%s{n} = OpLoad %u %y{n}; %g{n} = OpLoad %u %x; %h{n} = OpIAdd %u %s{n} %g{n}; OpStore %x %h{n}"
        for n in range(count)
    ]
    return _shader(body, [f"%y{n} = OpVariable %local Function" for n in range(count)])


def deep_nesting(count):
    opening = [f"{_if(n)}; {_step(n)}; OpStore %at %b{n}" for n in range(count)]
    return _shader([*opening, *map(_end_if, reversed(range(count)))])


def deep_loops(count):
    header = "OpBranch %h{0}; %h{0} = OpLabel; %l{0} = OpLoad %u %x; %c{0} = OpULessThan %bool %l{0} %in"
    header += "; OpLoopMerge %m{0} %k{0} None; OpBranchConditional %c{0} %t{0} %m{0}; %t{0} = OpLabel"
    latches = [f"OpBranch %k{n}; %k{n} = OpLabel; {_step(n)}; OpBranch %h{n}; %m{n} = OpLabel" for n in range(count)]
    return _shader([*map(header.format, range(count)), *reversed(latches)])


def huge_switch(count):
    cases = " ".join(f"{n} %t{n}" for n in range(count))
    arms = [f"%t{n} = OpLabel; {_step(n)}; OpStore %at %b{n}; OpBranch %end" for n in range(count)]
    return _shader([f"OpSelectionMerge %end None; OpSwitch %in %end {cases}", *arms, "%end = OpLabel"])


def wide_call_graph(count):
    """Each function returns early, and is called twice."""
    early = "%c{0} = OpULessThan %bool %p{0} %three; OpSelectionMerge %m{0} None; OpBranchConditional %c{0} %t{0} %m{0}"
    early += "; %t{0} = OpLabel; OpReturnValue %three; %m{0} = OpLabel; %r{0} = OpIMul %u %p{0} %p{0}"
    functions = [_function(n, early.format(n)) for n in range(count)]
    return _shader([_call(n, n // 2) for n in range(2 * count)], functions=functions)


def long_call_chain(count):
    links = [
        _function(n, f"%q{n} = OpIMul %u %p{n} %p{n}; %r{n} = OpFunctionCall %u %f{n - 1} %q{n}")
        for n in range(1, count)
    ]
    return _shader([_call(0, count - 1)], functions=[_function(0, "%r0 = OpIAdd %u %p0 %three"), *links])


def doubling_call_tree(depth):
    """Inlined throughout, it would have 2 ** depth multiplications."""
    twice = "%q{0} = OpFunctionCall %u %f{1} %p{0}; %r{0} = OpFunctionCall %u %f{1} %q{0}"
    leaf = _function(0, "%q0 = OpIMul %u %p0 %p0; %r0 = OpIAdd %u %q0 %three")
    return _shader(
        [_call(0, depth)], functions=[leaf, *(_function(n, twice.format(n, n - 1)) for n in range(1, depth + 1))]
    )


TANGLES = [one_huge_function, many_locals, deep_nesting, deep_loops, huge_switch, wide_call_graph, long_call_chain]
