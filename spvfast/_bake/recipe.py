"""Read the file that lists the programs, with the shaders that it names. docs/bake.md describes it."""

from __future__ import annotations

import math
import os
import re
from dataclasses import dataclass, fields
from itertools import product
from typing import Any, Literal, NamedTuple, TypeAlias

from .. import passes
from .._support.files import read_file
from .._trim_stages import pipeline_order
from ..errors import Error
from ..module import Module
from ..reflection import EntryPoint, Reflection, Scalar, ShaderStage, SpecConstant, reflect
from .toml_file import Node, read_toml, shown, suggestion

Value: TypeAlias = bool | int | float

MOST_VARIANTS = 1_000_000
"""In all the programs together, with those that are excluded."""
GRAPHICS = ShaderStage(0xDF)


@dataclass(frozen=True)
class Settings:
    """The keys that a program can have of its own. At the top of the file, they are the defaults for all programs."""

    target_env: str = "vulkan1.3"
    scalar_block_layout: bool = False
    goal: Literal["speed", "size"] = "speed"
    keep_bindings: bool = False
    trim: bool = True
    compact_locations: bool = False
    strip: bool = True

    def validator(self) -> passes.Validate:
        return passes.Validate(env=self.target_env, scalar_block_layout=self.scalar_block_layout)


class Stage(NamedTuple):
    path: str
    module: Module
    """It has one entry point."""
    kind: ShaderStage
    entry_point: str


class Constant(NamedTuple):
    """One axis of a program's matrix."""

    key: str
    type: Scalar
    values: tuple[Value, ...]
    spec_ids: tuple[int | None, ...]
    """For each stage; None if it lacks the constant."""


Choice: TypeAlias = tuple[int, ...]
"""For each constant, the position of a value."""


@dataclass(frozen=True)
class Program:
    name: str
    settings: Settings
    stages: list[Stage]
    """Graphics stages are in the pipeline's order."""
    constants: list[Constant]
    exclusions: list[list[frozenset[int]]]
    """Each rule has, for each constant, the positions of the values that it covers."""
    node: Node

    @property
    def is_graphics(self) -> bool:
        return all(stage.kind & GRAPHICS for stage in self.stages)

    @property
    def matrix_size(self) -> int:
        return math.prod(len(constant.values) for constant in self.constants)

    def choices(self) -> dict[int, Choice]:
        """The variants that are not excluded, by their place in the matrix. The last constant varies fastest."""
        every = enumerate(product(*(range(len(constant.values)) for constant in self.constants)))
        return {
            place: choice
            for place, choice in every
            if not any(all(map(frozenset.__contains__, rule, choice)) for rule in self.exclusions)
        }

    def describe(self, choice: Choice) -> str:
        pairs = zip(self.constants, choice, strict=True)
        return ", ".join(f"{it.key} = {shown(it.values[position])}" for it, position in pairs if len(it.values) > 1)


class Recipe(NamedTuple):
    programs: list[Program]
    solid: bool
    level: int


_SETTINGS: dict[str, type[Any]] = {field.name: type(field.default) for field in fields(Settings)}
_DEFAULT_LEVEL = 6


def read_recipe(path: str, shader_folder: str) -> Recipe:
    root = read_toml(path)
    keys = root.table(["programs", "solid", "level", *_SETTINGS])
    defaults = _read_settings(keys, Settings())
    listed = keys["programs"].table() if "programs" in keys else {}
    if not listed:
        root.refuse("it lists no program; start one with a line such as [programs.mesh]")
    level = keys["level"].get(int) if "level" in keys else _DEFAULT_LEVEL
    if not 1 <= level <= 22:
        keys["level"].refuse(f"zstd's levels are from 1 to 22, not {level}")
    programs, total, taken = [], 0, dict[str, str]()
    for name, node in listed.items():
        if not re.fullmatch("[A-Za-z](?:[_-]?[A-Za-z0-9]){0,100}", name):
            node.refuse("the name starts the program's names in C, so it must be a short one such as mesh or blur_2d")
        if (other := taken.setdefault(name.lower().replace("-", "_"), name)) != name:
            node.refuse(f"in C, its macros would have the same names as those of {other}")
        programs.append(_read_program(name, node, defaults, shader_folder))
        total += programs[-1].matrix_size
        if total > MOST_VARIANTS:
            node.refuse(f"it brings the number of variants to {total:,}, but the limit is {MOST_VARIANTS:,}")
    return Recipe(programs, "solid" in keys and keys["solid"].get(bool), level)


def _read_settings(keys: dict[str, Node], defaults: Settings) -> Settings:
    settings = Settings(**vars(defaults) | {key: keys[key].get(kind) for key, kind in _SETTINGS.items() if key in keys})
    if settings.goal not in ("speed", "size"):
        keys["goal"].refuse(f'it must be "speed" or "size", not {shown(settings.goal)}')
    try:
        settings.validator()
    except Error as error:
        keys["target_env"].refuse(str(error))
    if settings.compact_locations and not settings.trim:
        keys["trim" if "trim" in keys else "compact_locations"].refuse("compact_locations = true needs trim = true")
    return settings


def _read_program(name: str, node: Node, defaults: Settings, shader_folder: str) -> Program:
    keys = node.table(["stages", "constants", "exclude", *_SETTINGS])
    settings = _read_settings(keys, defaults)
    if "stages" not in keys or keys["stages"].value == []:
        node.refuse(f'it needs its stages, such as stages = ["{name}.vert.spv", "{name}.frag.spv"]')
    stages = [stage for item in keys["stages"].items() for stage in _read_stages(item, settings, shader_folder)]
    stages = _in_order(stages, keys["stages"])
    facts = [reflect(stage.module) for stage in stages]
    constants: list[Constant] = []
    for key, values in (keys["constants"].table() if "constants" in keys else {}).items():
        constants.append(_read_constant(key, values, facts, constants))
    rules = [_read_exclusion(rule, constants) for rule in (keys["exclude"].items() if "exclude" in keys else [])]
    return Program(name, settings, stages, constants, rules, node)


def _read_stages(node: Node, settings: Settings, shader_folder: str) -> list[Stage]:
    """A file stands for all its entry points, unless a table names one."""
    keys = node.table(["file", "entry_point"]) if isinstance(node.value, dict) else {"file": node}
    if "file" not in keys:
        node.refuse('it needs a file, as in { file = "mesh.spv", entry_point = "main" }')
    if "\0" in keys["file"].get(str):
        node.refuse("a path cannot hold a zero")
    path = os.path.join(shader_folder, keys["file"].value)
    wanted = keys["entry_point"].get(str) if "entry_point" in keys else None
    try:
        module = settings.validator()(Module(read_file(path)))
        entries = reflect(module).entry_points
        chosen = [entry for entry in entries if wanted in (None, entry.name)]
        stages = [Stage(path, _alone(module, it) if entries[1:] else module, it.stage_flag, it.name) for it in chosen]
    except OSError as error:
        node.refuse(f"{path}: {error.strerror}")
    except Error as error:
        node.refuse(f"{path}: {error}")
    if wanted is not None and not stages:
        node.refuse(f"{path} has no entry point {wanted}; {suggestion(wanted, [entry.name for entry in entries])}")
    if not stages or not all(stage.kind for stage in stages):
        node.refuse(f"{path} is no Vulkan shader")
    return stages


def _alone(module: Module, entry: EntryPoint) -> Module:
    return passes.ExtractEntryPoint(entry.name, entry.stage)(module)


def _in_order(stages: list[Stage], node: Node) -> list[Stage]:
    """A program is a graphics pipeline, a ray-tracing pipeline or a compute shader."""
    kinds = ", ".join(str(stage.kind.name).lower() for stage in stages)
    if all(stage.kind & GRAPHICS for stage in stages):
        try:
            return [stages[position] for position in pipeline_order([stage.module for stage in stages])]
        except Error:
            pass
    elif len(stages) == 1 or not any(stage.kind & (GRAPHICS | ShaderStage.COMPUTE) for stage in stages):
        return stages
    node.refuse(f"no pipeline consists of these stages: {kinds}")


def _read_constant(key: str, node: Node, facts: list[Reflection], earlier: list[Constant]) -> Constant:
    found = [_find_constant(key, node, stage.spec_constants) for stage in facts]
    if not any(found):
        known = {it.name or str(it.id): None for stage in facts for it in stage.spec_constants}
        advice = suggestion(key, known) if known else "they have none"
        node.refuse(f"no stage has this specialization constant; {advice}")
    spec_ids = tuple(None if constant is None else constant.id for constant in found)
    for other in earlier:
        if any(ours is not None and ours == theirs for ours, theirs in zip(spec_ids, other.spec_ids, strict=True)):
            node.refuse(f"it is the same constant as {other.key}")
    type = next(constant.type for constant in found if constant)
    values: dict[bytes, Value] = {}
    for item in node.items():
        if not isinstance(item.value, int | float) or not -math.inf < item.value < math.inf:
            item.refuse(f"it must be true, false or a finite number, not {shown(item.value)}")
        try:
            data = [
                stage.specialization_info({it.id: item.value}).data
                for stage, it in zip(facts, found, strict=True)
                if it
            ]
        except Error as error:
            item.refuse(str(error))
        if data[0] in values or item.value in values.values():
            item.refuse(f"the list already has the value {shown(item.value)}")
        values[data[0]] = item.value
    if not values:
        node.refuse("it needs at least one value")
    return Constant(key, type, tuple(values.values()), spec_ids)


def _find_constant(key: str, node: Node, declared: list[SpecConstant]) -> SpecConstant | None:
    found = [constant for constant in declared if key in (constant.name, str(constant.id))]
    if len(found) > 1:
        node.refuse(f"SpecIds {found[0].id} and {found[1].id} both have this name; write the number as the key")
    return found[0] if found else None


def _read_exclusion(node: Node, constants: list[Constant]) -> list[frozenset[int]]:
    keys = node.table([constant.key for constant in constants])

    def positions(constant: Constant) -> frozenset[int]:
        if constant.key not in keys:
            return frozenset(range(len(constant.values)))
        for item in keys[constant.key].items():
            if item.value not in constant.values:
                item.refuse(f"{shown(item.value)} is not among the values of this constant")
        return frozenset(constant.values.index(item.value) for item in keys[constant.key].items())

    return list(map(positions, constants))
