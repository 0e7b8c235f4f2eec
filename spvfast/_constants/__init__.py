"""The values of constants and specialization constants, which passes and reflection share."""

from .._support.wording import listing
from ._evaluator import Constants, PythonValue
from ._scalar_operations import DIVISIONS, NoValue
from ._spec_constants import BitPattern, SpecConstant, SpecConstants
from ._table import BOOL, Table, bits_of, words_of
from ._values import Value

__all__ = [
    "BOOL",
    "DIVISIONS",
    "BitPattern",
    "Constants",
    "NoValue",
    "PythonValue",
    "SpecConstant",
    "SpecConstants",
    "Table",
    "Value",
    "bits_of",
    "listing",
    "words_of",
]
