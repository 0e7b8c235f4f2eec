"""Programs written against a release must keep working, so every public name, signature and flag is pinned.

After adding to the API on purpose, run `python -m tests.test_public_api`. A line that would go is a break.
"""

import argparse
import ast
import dataclasses
import enum
import inspect
from importlib import import_module
from pathlib import Path

import spvfast
from spvfast import cli
from tests.support.tools import ROOT

PINNED = Path(__file__).with_name("public_api.txt")
# What follows from the grammar is pinned by the test that regenerates it.
GENERATED = ("spvfast.enums", "spvfast._emit.core_methods", "spvfast._emit.extended_methods")


class Unpinned:
    def __repr__(self):
        return "..."


def signature(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ""
    bare = [each.replace(annotation=each.empty, default=default_of(each)) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def default_of(parameter):
    plain = parameter.default is parameter.empty or type(parameter.default) in (bool, int, float, str, type(None))
    return parameter.default if plain else Unpinned()


def constructor(cls):
    """Nothing for the classes whose instances only spvfast makes."""
    if cls.__module__.startswith("spvfast._native"):
        stub = ast.parse((ROOT / f"{cls.__module__.replace('.', '/')}.pyi").read_text())
        (declared,) = (node for node in stub.body if getattr(node, "name", None) == cls.__name__)
        for node in ast.walk(declared):
            if isinstance(node, ast.arg):
                node.annotation = None
        return "".join(
            f"({ast.unparse(node.args)})" for node in declared.body if getattr(node, "name", "") == "__init__"
        )
    made_by_us = cls.__module__.startswith(("spvfast.reflection", "spvfast.structure"))
    return signature(cls.__init__) if inspect.isfunction(cls.__init__) and not made_by_us else ""


def class_lines(path, cls):
    if issubclass(cls, enum.Enum):
        yield from (f"{path}.{name}" for name in cls.__members__)
    else:
        yield path + constructor(cls)
    if dataclasses.is_dataclass(cls):
        yield from (f"{path}.{field.name}" for field in dataclasses.fields(cls) if field.name[0] != "_")
    for base in cls.__mro__:
        if base.__module__.startswith("spvfast") and base.__module__ not in GENERATED:
            for name in vars(base):
                if name[0] != "_" and not (issubclass(cls, enum.Enum) and name in cls.__members__):
                    member = getattr(cls, name)
                    yield f"{path}.{name}{signature(member) if inspect.isroutine(member) else ''}"


def module_lines(module):
    for name in module.__all__:
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        if inspect.ismodule(value):
            yield from module_lines(value)
        elif inspect.isclass(value) and value.__module__ not in GENERATED:
            yield from class_lines(path, value)
        else:
            yield path + (signature(value) if inspect.isroutine(value) else "")


def flag_lines():
    for command, (module, _) in cli._COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        import_module(f"spvfast.cli.{module}").add_arguments(parser)
        yield from (f"spvfast {command} {flag}".rstrip() for flag in ["", *parser._option_string_actions])


def public_api():
    return sorted({line for line in [*module_lines(spvfast), *flag_lines()] if not line.startswith("spvfast.enums.")})


def test_the_public_api_is_the_pinned_one():
    pinned, present = set(PINNED.read_text().splitlines()), set(public_api())
    assert pinned - present == set(), "these were released, and must stay"
    assert present - pinned == set(), "these are new: make them private, or pin them"


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_api()) + "\n")
