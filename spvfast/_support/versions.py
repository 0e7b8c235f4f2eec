"""The header's version word."""

from ..errors import UnsupportedError

VERSIONS = [(1, minor) for minor in range(7)]


def version_word(version: tuple[int, int]) -> int:
    if not isinstance(version, tuple | list) or tuple(version) not in VERSIONS:
        raise UnsupportedError(f"{version!r} is no SPIR-V version; those range from {VERSIONS[0]} to {VERSIONS[-1]}")
    major, minor = version
    return major << 16 | minor << 8
