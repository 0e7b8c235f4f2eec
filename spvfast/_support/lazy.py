"""Names that load on first use, so that a short job pays only for what it needs."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def lazy_names(package: str, homes: dict[str, list[str]]) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for `package`. `homes` lists the names by module; "" lists its submodules."""
    home_of = {name: home for home, names in homes.items() for name in names}
    namespace = vars(sys.modules[package])

    def get(name: str) -> object:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = home_of[name] or f"{package}.{name}"
        __import__(home)
        namespace[name] = getattr(sys.modules[home], name) if home_of[name] else sys.modules[home]
        return namespace[name]

    return get, lambda: sorted({*namespace, *home_of})


def keep_former_module(former: str, *homes: str) -> None:
    """Let a pickle that names the private module `former` find its classes, which now live in one of `homes`.

    Call it from the package that held `former`, which Python imports before it looks for that module.
    """

    def get(name: str) -> object:
        for home in homes if not name.startswith("__") else ():
            __import__(home)
            if hasattr(sys.modules[home], name):
                return getattr(sys.modules[home], name)
        raise AttributeError(f"module {former!r} has no attribute {name!r}")

    sys.modules[former] = type(sys)(former)
    vars(sys.modules[former])["__getattr__"] = get
