"""What each opcode is, beyond what the grammar says: where it belongs in a module, and whether it has an effect."""

from .khronos import Record

# The specification's logical layout. ANYWHERE means among the globals or later.
SECTIONS = [
    *("CAPABILITIES", "EXTENSIONS", "IMPORTS", "MEMORY_MODEL", "ENTRY_POINTS", "EXECUTION_MODES", "SOURCES", "NAMES"),
    *("PROCESSES", "ANNOTATIONS", "GLOBALS", "DECLARATIONS", "DEFINITIONS", "GRAPHS", "SECTION_COUNT", "ANYWHERE"),
]
FLAGS = ["IS_KNOWN", "IS_TYPE", "IS_CONSTANT", "ENDS_BLOCK", "IS_PURE", "IS_CONTINUATION", "IS_EXTENDED", "LOOKS_AHEAD"]


def _opcodes(names: str) -> frozenset[str]:
    return frozenset(f"Op{name}" for name in names.split())


_SECTION_MEMBERS = {
    "CAPABILITIES": _opcodes("Capability ConditionalCapabilityINTEL"),
    "EXTENSIONS": _opcodes("Extension ConditionalExtensionINTEL"),
    "IMPORTS": _opcodes("ExtInstImport"),
    "MEMORY_MODEL": _opcodes("MemoryModel SamplerImageAddressingModeNV"),
    "ENTRY_POINTS": _opcodes("EntryPoint ConditionalEntryPointINTEL"),
    "EXECUTION_MODES": _opcodes("ExecutionMode ExecutionModeId"),
    "NAMES": _opcodes("Name MemberName"),
    "PROCESSES": _opcodes("ModuleProcessed"),
    "ANNOTATIONS": _opcodes("AliasDomainDeclINTEL AliasScopeDeclINTEL AliasScopeListDeclINTEL"),
    "GLOBALS": _opcodes(
        """Variable UntypedVariableKHR ConstantPipeStorage ConstantStringAMDX SpecConstantStringAMDX GraphConstantARM
        ConstantFunctionPointerINTEL AsmTargetINTEL AsmINTEL"""
    ),
    "ANYWHERE": _opcodes("Line NoLine Undef PoisonKHR ExtInst ExtInstWithForwardRefsKHR"),
}
_SECTION_OF_CLASS = {"Debug": "SOURCES", "Annotation": "ANNOTATIONS", "Constant-Creation": "GLOBALS", "Graph": "GRAPHS"}
_TERMINATORS = _opcodes(
    """Branch BranchConditional Switch Return ReturnValue Kill Unreachable TerminateInvocation IgnoreIntersectionKHR
    TerminateRayKHR EmitMeshTasksEXT AbortKHR"""
)
_PURE_CLASSES = {
    *("Arithmetic", "Bit", "Composite", "Conversion", "Derivative", "Image", "Miscellaneous", "Non-Uniform"),
    "Relational_and_Logical",
}
_ALSO_PURE = _opcodes(
    """Load Phi Variable AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain ImageTexelPointer
    ArrayLength GenericPtrMemSemantics PtrEqual PtrNotEqual PtrDiff RawAccessChainNV BufferPointerEXT
    ConvertUToAccelerationStructureKHR IsHelperInvocationEXT UntypedVariableKHR UntypedAccessChainKHR
    UntypedInBoundsAccessChainKHR UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR UntypedArrayLengthKHR
    UntypedImageTexelPointerEXT"""
)


def section_of(entry: Record) -> str:
    for section, members in _SECTION_MEMBERS.items():
        if entry["name"] in members:
            return section
    return "GLOBALS" if _is_type(entry) else _SECTION_OF_CLASS.get(entry["class"], "DEFINITIONS")


def flags_of(entry: Record) -> int:
    name = entry["name"]
    has_result = any(kind == "IdResult" for kind, _, _ in entry.get("operands", []))
    flags = {
        "IS_KNOWN": True,
        "IS_TYPE": _is_type(entry),
        "IS_CONSTANT": entry["class"] == "Constant-Creation",
        "ENDS_BLOCK": name in _TERMINATORS,
        "IS_PURE": has_result
        and (entry["class"] in _PURE_CLASSES or name in _ALSO_PURE or name.startswith("OpRayQueryGet")),
        "IS_CONTINUATION": name.endswith("ContinuedINTEL"),
        "IS_EXTENDED": name in ("OpExtInst", "OpExtInstWithForwardRefsKHR"),
        "LOOKS_AHEAD": name in ("OpFunctionCall", "OpTypeForwardPointer"),  # To a later declaration.
    }
    return sum(flags[flag] << bit for bit, flag in enumerate(FLAGS))


def _is_type(entry: Record) -> bool:
    """The grammar leaves some vendors' types out of their class."""
    is_unclassed = entry["class"] in ("@exclude", "Reserved")
    return entry["class"] == "Type-Declaration" or (is_unclassed and entry["name"].startswith("OpType"))
