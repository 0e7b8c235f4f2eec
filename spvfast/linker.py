"""Link several modules into one."""

from __future__ import annotations

import os

from ._native.link.linker import link_modules
from ._validation.comparison import new_error
from .errors import Error, LinkError
from .module import Module, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ._native.objects.module import Data
    from ._support.files import Path

__all__ = ["link"]


def link(
    modules: Iterable[Module | Path | Data],
    use_highest_version: bool = False,
    *,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    names: Iterable[str] | None = None,
) -> Module:
    """Resolve the imports of modules, paths or buffers against their exports, and merge their equal types.

    The modules must have one SPIR-V version, unless `use_highest_version` is set. `create_library` keeps the exports,
    and `allow_partial_linkage` the imports that nothing exports. A LinkError calls the modules by their `names`, else
    by their paths, else "module 0", "module 1" and so on.
    """
    if isinstance(modules, Module | str | bytes | os.PathLike):
        raise TypeError(f"link() takes a list of modules, not one {type(modules).__name__}")
    inputs = list(modules)
    labels = tuple(map(_label, range(len(inputs)), inputs) if names is None else map(str, names))
    if not inputs:
        raise LinkError("there is nothing to link; at least one module is needed")
    if len(labels) != len(inputs):
        raise LinkError(f"there are {len(labels)} names for {len(inputs)} modules; each needs one")
    loaded = tuple(map(_as_module, inputs, labels))
    major, minor = _common_version(loaded, labels, use_highest_version)
    linked = link_modules(loaded, labels, major << 16 | minor << 8, create_library, allow_partial_linkage)
    if found := new_error(loaded, linked):
        env, finding = found
        raise LinkError(
            f"each module is valid for {env}, but linked as SPIR-V {major}.{minor} they would not be: "
            f"{finding.message} [{finding.rule}]{f', at {finding.instruction}' if finding.instruction else ''}"
        )
    return linked


def _label(position: int, source: object) -> str:
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else f"module {position}"


def _as_module(source: Module | Path | Data, label: str) -> Module:
    if isinstance(source, str | os.PathLike):
        return load(source)
    try:
        return source if isinstance(source, Module) else Module(source)
    except Error as error:
        error.add_note(f"in {label}")
        raise


def _common_version(modules: tuple[Module, ...], labels: tuple[str, ...], use_highest: bool) -> tuple[int, int]:
    versions = [module.version for module in modules]
    for version, label in zip(versions, labels, strict=True):
        if version != versions[0] and not use_highest:
            first, other = ("{}.{}".format(*numbers) for numbers in (versions[0], version))
            raise LinkError(
                f"{labels[0]} is SPIR-V {first}, but {label} is {other}; "
                "they must be the same, unless use_highest_version (--use-highest-version) is set"
            )
    return max(versions)
