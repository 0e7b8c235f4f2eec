"""The tables that `spvfast reflect` and `spvfast check` print."""

from collections.abc import Iterable, Iterator, Sequence

from .._support.terminal import printable
from ..reflection import (
    Array,
    Block,
    Descriptor,
    EntryPoint,
    KernelArgument,
    LayoutBinding,
    Member,
    PipelineLayout,
    Pointer,
    Reflection,
    ShaderStage,
    Struct,
    Type,
    Variable,
)

_WIDEST_COLUMN = 40  # A longer cell pushes the rest of its own row aside, and not every row.


def report(facts: Reflection) -> list[str]:
    blocks = facts.push_constants + facts.shader_records
    arguments = [argument for entry in facts.entry_points for argument in entry.arguments]
    constants = [(spec.id, spec.name, spec.type, spec.default, spec.value) for spec in facts.spec_constants]
    sections = [
        *map(_entry_point, facts.entry_points),
        _section("descriptors", "set binding name kind count type size access", map(_descriptor, facts.descriptors)),
        _section("push constants", "name type offset size access", map(_block, facts.push_constants)),
        _section("shader records", "name type offset size access", map(_block, facts.shader_records)),
        _section("specialization constants", "id name type default value", constants),
        *map(_struct, _structs(fact.type for facts in (facts.descriptors, blocks, arguments) for fact in facts)),
    ]
    return _joined(sections) or ["no entry points, resources or specialization constants"]


def layout_report(entries: list[EntryPoint], layout: PipelineLayout) -> list[str]:
    bindings = [_binding(binding) for group in layout.sets.values() for binding in group]
    ranges = [(offset, size, _stages(stages)) for stages, offset, size in layout.push_constants]
    sections = [
        _section("stages", "stage name", [(entry.stage, entry.name) for entry in entries]),
        _section("descriptors", "set binding name kind count size stages", bindings),
        _section("push constants", "offset size stages", ranges),
    ]
    return _joined(sections)


def _binding(binding: LayoutBinding) -> Sequence[object]:
    count = binding.count or "unbounded"
    return binding.set, binding.binding, binding.name, binding.kind, count, binding.size, _stages(binding.stages)


def _stages(stages: ShaderStage) -> str:
    return "+".join(map(str, stages))


def _joined(sections: list[list[str]]) -> list[str]:
    return [line for section in sections if section for line in ("", *section)][1:]


def _section(title: str, headings: str, rows: Iterable[Sequence[object]]) -> list[str]:
    table = _table(headings, rows)
    return [title, *table] if table else []


def _table(headings: str, rows: Iterable[Sequence[object]]) -> list[str]:
    """Columns that are empty in every row are left out."""
    cells = [["" if cell is None else printable(cell) for cell in row] for row in rows]
    columns = [column for column in zip(headings.split(), *cells, strict=True) if any(column[1:])]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in columns]
    return [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in zip(*columns, strict=True)]


def _entry_point(entry: EntryPoint) -> list[str]:
    lines = [f"entry point {entry.name} ({entry.stage})"]
    if size := entry.workgroup_size:
        axes = map(_specialized, size, entry.workgroup_size_spec_ids)
        lines.append(f"  workgroup size: {' x '.join(axes)}")
    if modes := [" ".join(map(str, (mode, *operands))) for mode, operands in entry.execution_modes]:
        lines.append(f"  modes: {', '.join(modes)}")
    if uses := [
        f"{used.name or 'unnamed'} at {used.set}.{used.binding} ({_access(used)})" for used in entry.descriptors
    ]:
        lines.append(f"  uses: {', '.join(uses)}")
    for heading, variables in ("input", entry.inputs), ("output", entry.outputs):
        rows = [_variable(part) for variable in variables for part in variable.members or [variable]]
        lines += _table(f"{heading} name type format semantic", rows)
    return lines + _table("argument name type storage size access", map(_argument, entry.arguments))


def _variable(variable: Variable) -> Sequence[object]:
    if variable.builtin is not None:
        return variable.builtin, variable.name, variable.type, None, variable.semantic
    place = f"{variable.location}.{variable.component}" if variable.component else variable.location
    return place, variable.name, variable.type, variable.format, variable.semantic


def _argument(argument: KernelArgument) -> Sequence[object]:
    access = _access(argument) if argument.access else None
    return argument.index, argument.name, argument.type, argument.storage_class, argument.size, access


def _descriptor(descriptor: Descriptor) -> Sequence[object]:
    count = _specialized(descriptor.count or "unbounded", descriptor.count_spec_ids)
    type = descriptor.block or descriptor.image
    size = _specialized(descriptor.size, descriptor.size_spec_ids) if descriptor.block else None
    return descriptor.set, descriptor.binding, descriptor.name, descriptor.kind, count, type, size, _access(descriptor)


def _block(block: Block) -> Sequence[object]:
    return block.name, block.block, block.offset, _specialized(block.size, block.size_spec_ids), _access(block)


def _access(resource: Descriptor | Block | KernelArgument) -> str:
    if not resource.access:
        return "no access" if isinstance(resource, KernelArgument) or resource.used else "unused"
    return "+".join(str(bit).lower() for bit in resource.access)


def _specialized(value: object, spec_ids: frozenset[int]) -> str:
    return f"{value} (SpecId {', '.join(map(str, sorted(spec_ids)))})" if spec_ids else str(value)


def _structs(roots: Iterable[Type]) -> Iterator[Struct]:
    """Each struct that these types lead to, once."""
    pending: list[Type | None] = list(roots)
    seen = set[Type | None]()
    for type in pending:  # The list grows while it is read.
        if type not in seen:
            seen.add(type)
            if isinstance(type, Struct):
                yield type
                pending += [member.type for member in type.members]
            elif isinstance(type, Array | Pointer):
                pending.append(type.element if isinstance(type, Array) else type.target)


def _struct(struct: Struct) -> list[str]:
    size = "" if struct.size is None else f", {struct.size} bytes"
    return _section(f"struct {struct}{size}", "offset size name type layout", map(_member, struct.members))


def _member(member: Member) -> Sequence[object]:
    layout = []
    if member.array_stride is not None:
        layout.append(f"array stride {member.array_stride}")
    if member.matrix_stride is not None:
        layout.append(f"{'row' if member.row_major else 'column'}-major, matrix stride {member.matrix_stride}")
    return member.offset, member.size, member.name, member.type, ", ".join(layout)
