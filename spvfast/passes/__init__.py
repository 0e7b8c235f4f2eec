"""The passes. Each is made once, with its options, and then maps a `Module` to a `Module`."""

from .._support.lazy import lazy_names as _lazy_names

# Type checkers read these imports; at run time each name loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._native.passes.chain import Pass
    from .._native.passes.simple import (
        CanonicalizeIds,
        CompactIds,
        Deduplicate,
        EliminateDead,
        ExtractEntryPoint,
        FlattenDecorations,
        RemapIds,
        RenameEntryPoint,
        StripDebug,
        StripNonSemantic,
    )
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
            "spvfast._native.passes.simple": [
                "CanonicalizeIds",
                "CompactIds",
                "Deduplicate",
                "EliminateDead",
                "ExtractEntryPoint",
                "FlattenDecorations",
                "RemapIds",
                "RenameEntryPoint",
                "StripDebug",
                "StripNonSemantic",
            ],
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
