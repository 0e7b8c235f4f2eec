"""From SPIR-V to the shader IR.

>>> import spvfast
>>> from spvfast import frontend
>>> shader = frontend.lift(spvfast.load("shader.spv"))
"""

from ._lift import lift

__all__ = ["lift"]
