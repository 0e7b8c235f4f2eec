"""From SPIR-V or WGSL to the shader IR.

>>> import spvfast
>>> from spvfast import frontend
>>> shader = frontend.lift(spvfast.load("shader.spv"))
>>> kernel = frontend.parse_wgsl("@compute @workgroup_size(64) fn main() {}")
"""

from typing import TYPE_CHECKING

from .._support.lazy import lazy_names

if TYPE_CHECKING:
    from ._lift import lift
    from ._wgsl import WgslError, parse_wgsl
else:
    __getattr__, __dir__ = lazy_names(
        __name__, {f"{__name__}._lift": ["lift"], f"{__name__}._wgsl": ["WgslError", "parse_wgsl"]}
    )

__all__ = ["WgslError", "lift", "parse_wgsl"]
