"""What Python knows of constants and specialization constants. Their values come from the native analysis."""

from ._evaluator import Evaluator, PythonValue
from ._spec_constants import SpecConstant, SpecConstants
from ._table import Table

__all__ = ["Evaluator", "PythonValue", "SpecConstant", "SpecConstants", "Table"]
