"""What the Khronos grammar says about each instruction and enumerant."""

from ._describe import Description, Operand, describe, generator_name, instruction_set

__all__ = ["Description", "Operand", "describe", "generator_name", "instruction_set"]
