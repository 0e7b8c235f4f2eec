"""Programs written against a release must keep working, so every public name, signature and flag is pinned.

After adding to the API on purpose, run `python -m tests.test_public_api`. A line that would go is a break,
unless its signature has only gained an optional parameter.
"""

import dataclasses
import dis
import enum
import inspect
import itertools
import re
from importlib import import_module
from pathlib import Path

import spvfast
from spvfast import cli, ir
from tests.support import stubs

PINNED = Path(__file__).with_name("public_api.txt")
# What follows from the grammar is pinned by the test that regenerates it.
GENERATED = ("spvfast.enums", "spvfast._emit.core_methods", "spvfast._emit.extended_methods")

# Special methods that are no part of what a user can do with an object.
MACHINERY = {
    *("__init__", "__new__", "__init_subclass__", "__class_getitem__", "__post_init__", "__repr__", "__replace__"),
    *("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__setattr__", "__delattr__", "__getattribute__"),
    *("__buffer__", "__release_buffer__", "__annotate_func__"),  # These depend on the version of Python.
}
UNIVERSAL = (object, BaseException, Exception)
ORDERINGS = ("__lt__", "__le__", "__gt__", "__ge__")


class Shown(str):
    __repr__ = str.__str__


def shown(value):
    """A default as text that is the same in every process."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(shown, value))) + "}"
    if isinstance(value, ir.Arena):
        return f"{type(value).__name__}({list(value)})"
    return re.sub(r" at 0x\w+", "", repr(value))


def signature(function, factories=None):
    """`factories` makes the defaults that a dataclass hides."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ""
    bare = []
    for each in parameters:
        default = factories[each.name]() if each.name in (factories or {}) else each.default
        if each.name != "self":
            bare.append(
                each.replace(annotation=each.empty, default=default if default is each.empty else Shown(shown(default)))
            )
    return str(inspect.Signature(bare))


def constructor(cls):
    """Nothing for the classes whose instances only spvfast makes."""
    if cls.__module__.startswith("spvfast._native"):
        declared = stubs.constructors().get(cls.__name__)  # test_stubs.py holds these to the sources.
        return "" if declared is None else f"({declared})"
    if not inspect.isfunction(cls.__init__) or cls.__module__.startswith(("spvfast.reflection", "spvfast.structure")):
        return ""
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return signature(
        cls.__init__, {each.name: each.default_factory for each in fields if callable(each.default_factory)}
    )


def instance_attributes(cls):
    """Those that the class annotates, or that its methods assign."""
    yield from inspect.get_annotations(cls)
    for method in vars(cls).values():
        if inspect.isfunction(method) and method.__code__.co_filename.endswith(".py"):
            steps = list(dis.get_instructions(method))
            for load, store in itertools.pairwise(steps):
                loaded = load.argval[-1] if isinstance(load.argval, tuple) and load.argval else load.argval
                if store.opname == "STORE_ATTR" and loaded == "self":
                    yield store.argval


def is_operator(cls, name):
    if name in ORDERINGS and cls.__module__.startswith("spvfast._native"):
        return False  # A native class with `==` lists them all, though they raise.
    return name.startswith("__") and name not in MACHINERY and inspect.isroutine(vars(cls)[name])


def class_lines(path, cls):
    is_enum = issubclass(cls, enum.Enum)
    if is_enum:
        yield from (f"{path}.{name} = {member.value!r}" for name, member in cls.__members__.items())
    else:
        yield path + constructor(cls)
    for base in cls.__mro__:
        if base is not cls and base.__module__ in ("builtins", "spvfast.errors") and base not in UNIVERSAL:
            yield f"{path} is a {base.__name__}"
        if not base.__module__.startswith("spvfast") or base.__module__ in GENERATED:
            continue
        yield from (f"{path}.{name}" for name in instance_attributes(base) if name[0] != "_")
        for name in vars(base):
            if name[0] != "_" and not (is_enum and name in cls.__members__):
                member = getattr(cls, name)
                yield f"{path}.{name}{signature(member) if inspect.isroutine(member) else ''}"
            elif not is_enum and is_operator(base, name):
                yield f"{path}.{name}"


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
        parser = cli.Parser(add_help=False)
        import_module(f"spvfast.cli.{module}").add_arguments(parser)
        yield from (f"spvfast {command} {flag}".rstrip() for flag in ["", *parser._option_string_actions])


def public_api():
    return sorted({line for line in [*module_lines(spvfast), *flag_lines()] if not line.startswith("spvfast.enums.")})


def test_the_public_api_is_the_pinned_one():
    pinned, present = set(PINNED.read_text().splitlines()), set(public_api())
    assert pinned - present == set(), "these were released, and must stay"
    assert present - pinned == set(), "these are new: make them private, or pin them"


def explained_names(owner, path):
    """Each public class, function, method and property, with whether it has a docstring of its own making."""
    names = owner.__all__ if inspect.ismodule(owner) else [name for name in dir(owner) if name[0] != "_"]
    for name in names:
        value = getattr(owner, name) if inspect.ismodule(owner) else inspect.getattr_static(owner, name, None)
        is_ours = str(getattr(value, "__module__", "")).startswith("spvfast") and value.__module__ not in GENERATED
        if inspect.ismodule(value) or (inspect.isclass(value) and is_ours and inspect.ismodule(owner)):
            yield from explained_names(value, f"{path}.{name}")
        if isinstance(value, property) or (is_ours and (inspect.isclass(value) or inspect.isroutine(value))):
            text = inspect.getdoc(getattr(owner, name) if inspect.isfunction(value) else value) or f"{name}("
            yield f"{path}.{name}", not text.startswith(f"{name}(")


def test_the_reference_explains_each_public_name():
    names = dict(explained_names(spvfast, "spvfast"))
    assert len(names) > 500
    assert [name for name, is_explained in names.items() if not is_explained] == []


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_api()) + "\n")
