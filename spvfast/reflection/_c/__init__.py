"""Reflection as a header for C and C++. One `Header` takes any number of programs."""

from .header import Header

__all__ = ["Header"]
