"""The WGSL printer."""

from ._module import WgslReport, to_wgsl, to_wgsl_with_report

__all__ = ["WgslReport", "to_wgsl", "to_wgsl_with_report"]
