"""Whether a rewrite leaves a module valid wherever it was."""

import os
import re
from contextlib import suppress
from functools import cache

from . import corpus, spirv_tools

# Per family, each environment with the highest minor version of SPIR-V that it takes.
VULKAN = {"vulkan1.0": 0, "vulkan1.1": 3, "vulkan1.1spv1.4": 4, "vulkan1.2": 5, "vulkan1.3": 6, "vulkan1.4": 6}
OPENCL = {"opencl1.2": 0, "opencl2.0": 0, "opencl2.1": 0, "opencl2.2": 2}
OPENGL = {"opengl4.0": 0, "opengl4.5": 0}


@cache
def modules():
    """The bytes of each corpus binary, and of each text as spirv-as assembles it, by relative path."""
    return corpus.binaries() | {path: _assembled(text) for path, text in corpus.texts().items()}


def _assembled(text):
    """For the version that it states, or else for the oldest in which it is valid."""
    if stated := re.search(rb"; Version: (1\.\d)", text):
        return spirv_tools.assemble(text, f"spv{stated[1].decode()}")
    for environment in (f"spv1.{minor}" for minor in range(7)):
        with suppress(spirv_tools.Rejected):
            if is_valid(data := spirv_tools.assemble(text, environment), environment):
                return data
    return spirv_tools.assemble(text, "spv1.0")


def assert_still_valid(before, after, label=""):
    """Judge `after` in the oldest client environment that accepts `before`, whose rules are the strictest.

    With SPVFAST_EVERY_ENVIRONMENT set, judge it in all that do, which takes several times as long.
    """
    before, after = bytes(before), bytes(after)
    if before == after:
        return
    minor = before[5]
    clients = [name for family in (VULKAN, OPENCL, OPENGL) for name, most in family.items() if minor <= most]
    for environment in [*clients, f"spv1.{minor}"]:
        if is_valid(before, environment):
            error = spirv_tools.validation_error(after, environment)
            assert error is None, f"{label} in {environment}: {error}"
            if not os.environ.get("SPVFAST_EVERY_ENVIRONMENT"):
                return


@cache
def is_valid(data, environment):
    return spirv_tools.validation_error(data, environment) is None


def friendly_text(module):
    """The disassembly, with ids named after their OpName."""
    return spirv_tools.disassemble(module, spirv_tools.NO_HEADER | spirv_tools.FRIENDLY_NAMES)


def names_in(module):
    """What the module's OpName instructions say."""
    return set(re.findall(r'OpName %\w+ "(.*)"', spirv_tools.disassemble(module)))
