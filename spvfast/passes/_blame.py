"""Which specialization constants a refusal of `Specialize` should name."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._constants import SpecConstants, Table
from .._support.wording import listing
from ..enums import Op
from ..module import Module

# What these give does not follow from their operands.
_OPAQUE = (Op.Load, Op.FunctionCall, Op.Function, Op.Label)


def blamed_settings(module: Module, ids: Iterable[int], values: Mapping[Any, object], ignore_missing: bool) -> str:
    """As in ``SpecId 0 ('N') = 4, SpecId 2 = True``, for those that `ids` are computed from."""
    declared = SpecConstants(Table(module))
    given = declared.encode(values, ignore_missing=ignore_missing)
    sources = _sources(module, ids)
    settings = []
    for spec_id, declarations in declared.by_spec_id.items():
        for declaration in [each for each in declarations if each.result_id in sources][:1]:
            bits = given.get(declaration.result_id, declaration.default_bits)
            settings.append(f"{declared.describe(spec_id)} = {declaration._replace(default_bits=bits).default}")
    return listing(settings) if settings else ""


def _sources(module: Module, ids: Iterable[int]) -> set[int]:
    reached, pending, mask = set(ids), list(ids), module.id_mask
    while pending:
        definition = module.definition(pending.pop())
        if definition is not None and definition.opcode not in _OPAQUE:
            words = definition.words
            fresh = set(words[mask[definition.offset : definition.offset + len(words)]].tolist()) - reached
            reached |= fresh
            pending += fresh
    return reached
