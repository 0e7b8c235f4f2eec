"""The passes. Each is made once, with its options, and then maps a `Module` to a `Module`."""

from .._support.lazy import lazy_names as _lazy_names

# Type checkers read these imports; at run time each name loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._native.canonical import CanonicalizeIds
    from .._native.chain import Pass
    from .._native.dead import EliminateDead, ExtractEntryPoint
    from .._native.entry_points import RenameEntryPoint
    from .._native.flatten import FlattenDecorations
    from .._native.merging import Deduplicate
    from .._native.remap import CompactIds, RemapIds
    from .._native.strip import StripDebug, StripNonSemantic
    from ._rebind import Rebind
    from ._relocate import Relocate
    from ._specialize import Specialize
    from ._trim_capabilities import TrimCapabilities
else:
    __getattr__, __dir__ = _lazy_names(
        __name__,
        {
            "spvfast._native.canonical": ["CanonicalizeIds"],
            "spvfast._native.chain": ["Pass"],
            "spvfast._native.dead": ["EliminateDead", "ExtractEntryPoint"],
            "spvfast._native.entry_points": ["RenameEntryPoint"],
            "spvfast._native.flatten": ["FlattenDecorations"],
            "spvfast._native.merging": ["Deduplicate"],
            "spvfast._native.remap": ["CompactIds", "RemapIds"],
            "spvfast._native.strip": ["StripDebug", "StripNonSemantic"],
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
    "Pass",
    "Rebind",
    "Relocate",
    "RemapIds",
    "RenameEntryPoint",
    "Specialize",
    "StripDebug",
    "StripNonSemantic",
    "TrimCapabilities",
]
