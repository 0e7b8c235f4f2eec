"""The C header with which an engine finds a variant's modules and layout."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from .. import passes
from .._support.c_text import Names, is_identifier, string_literal, words_of
from ..errors import Error
from ..module import Module
from ..reflection import Scalar, reflect
from ..reflection._c import Header
from .catalogue import Catalogue
from .recipe import Choice, Constant, Program, Value

# The headers of several recipes can be included together, so these have a guard of their own.
_TYPES = """\
#ifndef SPVBAKE_TYPES_1
#define SPVBAKE_TYPES_1
#include <stdbool.h>

typedef struct spvbake_stage {
    uint32_t stage; /* VkShaderStageFlagBits */
    const char *module; /* its name in the pack */
    const char *entry_point;
    uint32_t workgroup_size[3]; /* zeros in a stage that has no workgroups */
} spvbake_stage;

typedef struct spvbake_binding {
    uint32_t set, binding;
    uint32_t type; /* VkDescriptorType */
    uint32_t count; /* 0 for an array without a length */
    uint32_t stages; /* VkShaderStageFlags */
    uint32_t size; /* the bytes of a buffer, before any array without a length */
} spvbake_binding;

typedef struct spvbake_push_range {
    uint32_t stages, offset, size; /* as in VkPushConstantRange */
} spvbake_push_range;

typedef struct spvbake_layout {
    const spvbake_binding *bindings; /* in the order of set and binding */
    uint32_t binding_count;
    const spvbake_push_range *push_ranges;
    uint32_t push_range_count;
} spvbake_layout;

typedef struct spvbake_variant {
    const spvbake_stage *stages;
    uint32_t stage_count;
    const spvbake_layout *layout;
} spvbake_variant;
#endif
"""
_TYPE_NAMES = "spvbake_stage", "spvbake_binding", "spvbake_push_range", "spvbake_layout", "spvbake_variant"
_ENDINGS = "_find", "_constants", "_variants", "_stages", "_layouts", "_bindings", "_push_ranges", "_variant_numbers"
_NUMBERS_PER_LINE = 20


def make_header(catalogues: list[Catalogue]) -> Header:
    header = Header()
    header.lines.append(_TYPES)
    for name in (*_TYPE_NAMES, "SPVBAKE_TYPES_1"):
        header.names.claim(name)
    # These names come first, so that a shader's own names give way to them.
    writers = [_ProgramWriter(header, catalogue) for catalogue in catalogues]
    for writer in writers:
        writer.write()
    return header


class _ProgramWriter:
    def __init__(self, header: Header, catalogue: Catalogue) -> None:
        self._header, self._catalogue, self._program = header, catalogue, catalogue.program
        self._lines = header.lines
        self._prefix = header.names.claim(words_of(self._program.name), *_ENDINGS)
        self._count = header.names.claim(f"{self._prefix.upper()}_VARIANT_COUNT")
        scope = Names(header.names)
        self._fields = {scope.claim(_field_name(it.key)): it for it in self._program.constants if len(it.values) > 1}

    def write(self) -> None:
        self._lines += [f"/* The program {self._program.name}. */", ""]
        try:
            stages = _first_variant(self._program, self._catalogue.first_choice)
            self._header.add_program(self._prefix, map(reflect, stages), is_variant=True)
        except Error as error:
            self._program.node.refuse(str(error))
        self._header.warnings += _size_warnings(self._program)
        layouts = self._write_layouts()
        self._write_variants(layouts)
        self._write_find()

    def _table(self, type: str, name: str, rows: Iterable[str]) -> None:
        """C has no empty arrays, so a table without rows is left out."""
        if body := ",\n    ".join(rows):
            self._lines += [f"static const {type} {self._prefix}_{name}[] = {{", f"    {body}", "};", ""]

    def _write_layouts(self) -> dict[object, int]:
        """Return the number of each layout, by its bindings and ranges."""
        layouts = dict.fromkeys(entry.layout[:2] for entry in self._catalogue.entries)
        bindings = self._write_runs("spvbake_binding", "bindings", (layout[0] for layout in layouts))
        ranges = self._write_runs("spvbake_push_range", "push_ranges", (layout[1] for layout in layouts))
        self._table("spvbake_layout", "layouts", (f"{{{bindings[it[0]]}, {ranges[it[1]]}}}" for it in layouts))
        return {layout: number for number, layout in enumerate(layouts)}

    def _write_runs(self, type: str, name: str, runs: Iterable[tuple[tuple[int, ...], ...]]) -> dict[object, str]:
        """A table with each run of records on one line. Return the pointer and the count for each."""
        references, lines, start, text_of = dict[object, str](), [], 0, cache(_record)
        for run in runs:
            if not run:
                references[run] = "NULL, 0"
            elif run not in references:
                references[run] = f"{self._prefix}_{name} + {start}, {len(run)}"
                lines.append(", ".join(map(text_of, run)))
                start += len(run)
        self._table(type, name, lines)
        return references

    def _write_variants(self, layouts: dict[object, int]) -> None:
        prefix, stages, entries = self._prefix, self._program.stages, self._catalogue.entries
        known = [(f"{stage.kind.value:#x}", string_literal(stage.entry_point)) for stage in stages]
        count, size_of = len(stages), cache(_record)
        rows = (
            f'{{{kind}, "{module}", {entry_point}, {size_of(size)}}}'
            for entry in entries
            for (kind, entry_point), module, size in zip(
                known, entry.modules, entry.layout.workgroup_sizes, strict=True
            )
        )
        self._table("spvbake_stage", "stages", rows)
        self._lines.append(f"#define {self._count} {len(entries)}u")
        rows = (
            f"{{{prefix}_stages + {number * count}, {count}, {prefix}_layouts + {layouts[entry.layout[:2]]}}}"
            for entry, number in entries.items()
        )
        self._table("spvbake_variant", "variants", rows)

    def _write_find(self) -> None:
        prefix, lines = self._prefix, self._lines
        if not self._fields:
            lines += [f"static inline const spvbake_variant *{prefix}_find(void) {{ return {prefix}_variants; }}", ""]
            return
        found = self._catalogue.numbers
        numbers = [str(found.get(place, -1)) for place in range(self._program.matrix_size)]
        starts = range(0, len(numbers), _NUMBERS_PER_LINE)
        self._table("int32_t", "variant_numbers", (", ".join(numbers[at : at + _NUMBERS_PER_LINE]) for at in starts))
        lines.append(f"typedef struct {prefix}_constants {{")
        lines += [f"    {_c_type(constant.type)} {name};" for name, constant in self._fields.items()]
        lines += [f"}} {prefix}_constants;", "", "/* The variant with these values, or NULL if none was baked. */"]
        lines.append(f"static inline const spvbake_variant *{prefix}_find({prefix}_constants given) {{")
        lines.append("    uint32_t place = 0, i;")
        for name, constant in self._fields.items():
            lines += _search(name, constant)
        lines.append(f"    const int32_t number = {prefix}_variant_numbers[place];")
        lines += [f"    return number < 0 ? NULL : {prefix}_variants + number;", "}", ""]


def _first_variant(program: Program, choice: Choice) -> Iterable[Module]:
    """Its stages with all their resources. They give the lengths of the arrays that constants size."""
    for position, stage in enumerate(program.stages):
        values = {it.spec_ids[position]: it.values[index] for it, index in zip(program.constants, choice, strict=True)}
        values.pop(None, None)
        yield passes.Specialize(values, freeze="all")(stage.module)


def _size_warnings(program: Program) -> Iterable[str]:
    for position, stage in enumerate(program.stages):
        varying = {it.spec_ids[position]: it.key for it in program.constants if len(it.values) > 1}
        facts = reflect(stage.module)
        for block in filter(None, [it.block for it in facts.descriptors] + [it.block for it in facts.push_constants]):
            for spec_id in sorted(block.spec_ids.intersection(varying)):
                name = block.name or "a block"
                yield f"{varying[spec_id]} sizes {name} of {program.name}, whose C struct fits only the first variant"


def _search(name: str, constant: Constant) -> list[str]:
    count, values = len(constant.values), ", ".join(_literal(value, constant.type) for value in constant.values)
    return [
        "    {",
        f"        static const {_c_type(constant.type)} values[] = {{{values}}};",
        f"        for (i = 0; i < {count} && values[i] != given.{name}; i++) {{}}",
        f"        if (i == {count}) return NULL;",
        f"        place = place * {count} + i;",
        "    }",
    ]


def _record(numbers: tuple[int, ...]) -> str:
    return f"{{{', '.join(map(str, numbers))}}}"


def _field_name(key: str) -> str:
    return key if is_identifier(key) else f"constant_{words_of(key)}"


def _c_type(type: Scalar) -> str:
    if type.kind == "bool":
        return "bool"
    if type.kind == "float":
        return "double" if type.width > 32 else "float"
    return f"{type.kind}{max(type.width, 8)}_t"


def _literal(value: Value, type: Scalar) -> str:
    if type.kind == "bool":
        return "true" if value else "false"
    if type.kind == "float":
        return f"({_c_type(type)}){float(value)!r}"
    return "INT64_MIN" if value == -(1 << 63) else f"{int(value)}{'u' * (type.kind == 'uint')}"
