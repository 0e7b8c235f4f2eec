"""The values of constants and specialization constants, which passes and reflection share."""

from ._evaluator import Constants, PythonValue
from ._spec_constants import SpecConstant, SpecConstants
from ._table import Table
from ._values import Value

__all__ = ["Constants", "PythonValue", "SpecConstant", "SpecConstants", "Table", "Value"]
