"""Read, rewrite and write SPIR-V.

>>> import spvfast
>>> from spvfast import passes
>>> spvfast.load("shader.spv").apply(passes.StripDebug(), passes.CompactIds()).save("small.spv")
"""

from ._support.enum_names import ENUM_NAMES as _ENUM_NAMES
from ._support.lazy import lazy_names as _lazy_names
from .errors import (
    AssemblyError,
    Error,
    InvalidModuleError,
    LimitError,
    LinkError,
    PackError,
    ParseError,
    UnsupportedError,
    ValidationError,
)
from .module import Id, Instruction, Module, load, loads

__version__ = "0.2.0"

# Type checkers read these imports; at run time each name loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import backend, enums, frontend, grammar, ir, pack, passes, reflection, structure, validation
    from ._trim_stages import trim_stages
    from ._variants import variants
    from .builder import Builder
    from .editor import Editor
    from .encoder import Encoder
    from .enums import *  # noqa: F403
    from .linker import link
    from .pipeline import Pipeline
    from .reflection import reflect
    from .text import assemble, disassemble
    from .validation import diagnose, validate
else:
    __getattr__, __dir__ = _lazy_names(
        __name__,
        {
            "": [
                "backend",
                "enums",
                "frontend",
                "grammar",
                "ir",
                "pack",
                "passes",
                "reflection",
                "structure",
                "validation",
            ],
            "spvfast._trim_stages": ["trim_stages"],
            "spvfast._variants": ["variants"],
            "spvfast.builder": ["Builder"],
            "spvfast.editor": ["Editor"],
            "spvfast.encoder": ["Encoder"],
            "spvfast.enums": _ENUM_NAMES,
            "spvfast.linker": ["link"],
            "spvfast.pipeline": ["Pipeline"],
            "spvfast.reflection": ["reflect"],
            "spvfast.text": ["assemble", "disassemble"],
            "spvfast.validation": ["diagnose", "validate"],
        },
    )
del TYPE_CHECKING

__all__ = [
    "AssemblyError",
    "Builder",
    "Editor",
    "Encoder",
    "Error",
    "Id",
    "Instruction",
    "InvalidModuleError",
    "LimitError",
    "LinkError",
    "Module",
    "PackError",
    "ParseError",
    "Pipeline",
    "UnsupportedError",
    "ValidationError",
    "assemble",
    "backend",
    "diagnose",
    "disassemble",
    "enums",
    "frontend",
    "grammar",
    "ir",
    "link",
    "load",
    "loads",
    "pack",
    "passes",
    "reflect",
    "reflection",
    "structure",
    "trim_stages",
    "validate",
    "validation",
    "variants",
]
__all__ += _ENUM_NAMES
