"""Generated GLSL: small programs whose results are fully defined, and a large ubershader."""

from .programs import LANES, SIDE, WORDS, program
from .ubershader import Ubershader, ubershader

__all__ = ["LANES", "SIDE", "WORDS", "Ubershader", "program", "ubershader"]
