"""The version, capabilities and extensions that the module needs, checked against those that it may use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..builder import Builder
from ..enums import Capability
from ..errors import LimitError, UnsupportedError
from ..grammar import describe
from ._options import Options

# Their extensions add nothing to an earlier version.
_LOWEST_VERSIONS = {Capability.VulkanMemoryModel: (1, 3), Capability.MeshShadingEXT: (1, 4)}


@contextmanager
def within(place: str, position: Callable[[], str] = str) -> Iterator[None]:
    """Make a refusal say where it arose. `position` tells how far the work had come."""
    try:
        yield
    except (UnsupportedError, LimitError) as error:
        raise type(error)(f"{place}{position()}: {error}") from None


def _spell(version: tuple[int, int]) -> str:
    return f"SPIR-V {version[0]}.{version[1]}"


def _lowest_version(capability: Capability) -> tuple[int, int]:
    entry = describe(capability)
    return _LOWEST_VERSIONS.get(capability, (1, 0) if entry.extensions else entry.version or (1, 0))


class Target:
    """Declares capabilities and extensions as they come to be needed."""

    def __init__(self, builder: Builder, options: Options) -> None:
        self.version = options.version
        self.capabilities = {Capability.Shader}
        self.extensions: set[str] = set()
        self._builder = builder
        self._allowed = options.capabilities
        builder.capability(Capability.Shader)

    def allows(self, capability: Capability) -> bool:
        return self._is_listed(capability) and self.version >= _lowest_version(capability)

    def _is_listed(self, capability: Capability) -> bool:
        return self._allowed is None or capability in self._allowed

    def require(self, feature: object, *alternatives: Capability) -> None:
        """Declare the first of the `alternatives` that is allowed. `feature` is what an error will blame."""
        if alternatives[0] in self.capabilities:
            return
        for capability in alternatives:
            if capability in self.capabilities or self.allows(capability):
                return self._declare(capability)
        for capability in filter(self._is_listed, alternatives):
            self.require_version(f"{feature}, with the capability {capability},", _lowest_version(capability))
        names = " or ".join(map(str, alternatives))
        raise UnsupportedError(f"{feature} needs the capability {names}, which is not among those allowed")

    def require_version(self, feature: str, version: tuple[int, int]) -> None:
        if self.version < version:
            raise UnsupportedError(f"{feature} needs {_spell(version)}, but the target is {_spell(self.version)}")

    def require_extension(self, name: str, core_version: tuple[int, int] | None) -> None:
        """Declare an extension, unless the target is a version that has taken it in."""
        if core_version is None or self.version < core_version:
            self.extensions.add(name)
            self._builder.extension(name)

    def _declare(self, capability: Capability) -> None:
        self.capabilities.add(capability)
        self._builder.capability(capability)
        entry = describe(capability)
        if entry.extensions:
            most_portable = max(entry.extensions, key=lambda name: ("_KHR_" in name, "_EXT_" in name))
            self.require_extension(most_portable, entry.version)
