"""The compiled hot paths. Their sources are in src/spvfast/_native."""

from .._support.lazy import keep_former_module as _keep_former_module

try:
    from .base import memory as _memory  # noqa: F401
except ImportError as _error:
    raise ImportError(
        "spvfast's extensions are not built in this checkout. Run `pip install -e .` in its root folder "
        "(it needs a C compiler), or leave that folder to use an installed spvfast."
    ) from _error

for _name in ("canonical", "dead", "entry_points", "flatten", "merging", "remap", "strip"):
    _keep_former_module(f"{__name__}.{_name}", "spvfast.passes")
_keep_former_module(f"{__name__}.chain", f"{__name__}.passes.chain")
_keep_former_module(f"{__name__}.module", f"{__name__}.objects.module")
