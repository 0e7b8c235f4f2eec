"""What a shader expects of the program that runs it: resources, layouts, inputs, outputs and constants."""

from .._support.lazy import lazy_names as _lazy_names
from ._entry_points import EntryPoint, KernelArgument, Mode
from ._facts import Reflection, reflect
from ._interface import Variable
from ._resources import Access, Block, Descriptor
from ._specialization import MapEntry, SpecConstant, SpecializationInfo
from ._types import Array, Image, Matrix, Member, Opaque, Pointer, Scalar, Struct, Type, Vector
from ._vulkan import DescriptorType, Format, ShaderStage

# Type checkers read these imports; at run time each name loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._merge import LayoutBinding, PipelineLayout, PushConstantRange, merge
    from ._problems import Problem
else:
    __getattr__, __dir__ = _lazy_names(
        __name__,
        {
            "spvfast.reflection._merge": ["LayoutBinding", "PipelineLayout", "PushConstantRange", "merge"],
            "spvfast.reflection._problems": ["Problem"],
        },
    )
del TYPE_CHECKING

__all__ = [
    "Access",
    "Array",
    "Block",
    "Descriptor",
    "DescriptorType",
    "EntryPoint",
    "Format",
    "Image",
    "KernelArgument",
    "LayoutBinding",
    "MapEntry",
    "Matrix",
    "Member",
    "Mode",
    "Opaque",
    "PipelineLayout",
    "Pointer",
    "Problem",
    "PushConstantRange",
    "Reflection",
    "Scalar",
    "ShaderStage",
    "SpecConstant",
    "SpecializationInfo",
    "Struct",
    "Type",
    "Variable",
    "Vector",
    "merge",
    "reflect",
]
