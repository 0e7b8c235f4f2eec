"""Whether `Specialize` has made a module invalid, and which specialization constants a refusal should name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from .._constants import SpecConstants, Table
from .._support.wording import listing
from ..enums import Decoration, Op
from ..module import Id, Module
from ..validation import Finding, diagnose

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


def new_error(before: Module, after: Module, options: dict[str, Any]) -> Finding | None:
    """A module that broke Vulkan's own rules all along may not be meant for Vulkan, so those do not count for it."""
    old = Counter(each.rule for each in diagnose(before, **options) if each.severity == "error")
    errors = [each for each in diagnose(after, **options) if each.severity == "error"]
    gained = Counter(each.rule for each in errors) - old
    return next((each for each in errors if each.rule in gained and not (old and each.vuid)), None)


def suspects_for(module: Module, finding: Finding) -> Iterable[int]:
    """The finding's ids; or if no SpecId leads to those, the constants that decorations and execution modes use."""
    if _sources(module, finding.ids) & Table(module).spec_ids.keys():
        return finding.ids
    users = module.find(Op.ExecutionModeId, Op.DecorateId, Op.MemberDecorateIdEXT)
    sizes = (each.operands[0] for each in module.find(Op.Decorate) if each.operands[1] == Decoration.BuiltIn)
    return [*sizes, *(id for each in users for id in each.operands[1:] if isinstance(id, Id))]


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
