"""Write the shader IR as SPIR-V that is valid for Vulkan."""

from ._adjustment import AccessTypeAdjustment
from ._external_functions import external_texture_params_dtype
from ._options import (
    BindingTarget,
    BoundsCheckPolicies,
    BoundsCheckPolicy,
    DebugSource,
    ExternalTextureBindings,
    Options,
    WorkgroupZeroing,
)
from ._write import Report, write, write_with_report

__all__ = [
    "AccessTypeAdjustment",
    "BindingTarget",
    "BoundsCheckPolicies",
    "BoundsCheckPolicy",
    "DebugSource",
    "ExternalTextureBindings",
    "Options",
    "Report",
    "WorkgroupZeroing",
    "external_texture_params_dtype",
    "write",
    "write_with_report",
]
