"""The compiled hot paths. Their sources are in src/spvfast/_native."""

try:
    from . import buffer as buffer
except ImportError as _error:
    raise ImportError(
        "spvfast's extensions are not built in this checkout. Run `pip install -e .` in its root folder "
        "(it needs a C compiler), or leave that folder to use an installed spvfast."
    ) from _error
