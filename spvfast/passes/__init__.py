"""The passes. Each is made once, with its options, and then maps a `Module` to a `Module`."""

from .._support.lazy import lazy_names as _lazy_names

# Type checkers read these imports; at run time each name loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._native.passes.chain import Pass
    from .._native.passes.dead_code import EliminateDead, ExtractEntryPoint
    from .._native.passes.deduplicate import Deduplicate, FlattenDecorations
    from .._native.passes.entry_points import RenameEntryPoint
    from .._native.passes.renumber import CanonicalizeIds, CompactIds, RemapIds
    from .._native.passes.strip import StripDebug, StripNonSemantic
    from .._native.validate.validator import Validate
    from ._optimize import Optimize
    from ._rebind import Rebind
    from ._relocate import Relocate
    from ._specialize import Specialize
    from ._trim_capabilities import TrimCapabilities
else:
    __getattr__, __dir__ = _lazy_names(
        __name__,
        {
            "spvfast._native.passes.chain": ["Pass"],
            "spvfast._native.passes.dead_code": ["EliminateDead", "ExtractEntryPoint"],
            "spvfast._native.passes.entry_points": ["RenameEntryPoint"],
            "spvfast._native.passes.deduplicate": ["Deduplicate", "FlattenDecorations"],
            "spvfast._native.passes.renumber": ["CanonicalizeIds", "CompactIds", "RemapIds"],
            "spvfast._native.passes.strip": ["StripDebug", "StripNonSemantic"],
            "spvfast.passes._optimize": ["Optimize"],
            "spvfast._native.validate.validator": ["Validate"],
            "spvfast.passes._rebind": ["Rebind"],
            "spvfast.passes._relocate": ["Relocate"],
            "spvfast.passes._specialize": ["Specialize"],
            "spvfast.passes._trim_capabilities": ["TrimCapabilities"],
        },
    )
del TYPE_CHECKING

__all__ = [
    "CanonicalizeIds",
    "CompactIds",
    "Deduplicate",
    "EliminateDead",
    "ExtractEntryPoint",
    "FlattenDecorations",
    "Optimize",
    "Pass",
    "Rebind",
    "Relocate",
    "RemapIds",
    "RenameEntryPoint",
    "Specialize",
    "StripDebug",
    "StripNonSemantic",
    "TrimCapabilities",
    "Validate",
]
