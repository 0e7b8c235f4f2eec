"""The WGSL reader: text to tokens, tokens to a syntax tree, and that onto the IR's own inference and folding."""

from .module import parse_wgsl
from .source import WgslError

__all__ = ["WgslError", "parse_wgsl"]
