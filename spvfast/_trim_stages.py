"""`trim_stages`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from ._native.passes.interface import TrimStage
from ._native.passes.simple import EliminateDead
from .enums import ExecutionModel, Op
from .errors import ValidationError
from .module import Module
from .passes._relocate import Relocate

_MESH_STAGES = ExecutionModel.MeshEXT, ExecutionModel.MeshNV
_LAST_STAGES = ExecutionModel.Geometry, ExecutionModel.Fragment
# The graphics stages in a pipeline's order, each with those that can come right after it.
_SUCCESSORS: dict[int, tuple[ExecutionModel, ...]] = {
    ExecutionModel.TaskEXT: _MESH_STAGES,
    ExecutionModel.TaskNV: _MESH_STAGES,
    ExecutionModel.MeshEXT: (ExecutionModel.Fragment,),
    ExecutionModel.MeshNV: (ExecutionModel.Fragment,),
    ExecutionModel.Vertex: (ExecutionModel.TessellationControl, *_LAST_STAGES),
    ExecutionModel.TessellationControl: (ExecutionModel.TessellationEvaluation,),
    ExecutionModel.TessellationEvaluation: _LAST_STAGES,
    ExecutionModel.Geometry: (ExecutionModel.Fragment,),
    ExecutionModel.Fragment: (),
}
_RANKS = {stage: rank for rank, stage in enumerate(_SUCCESSORS)}
_CLEAN_UP = EliminateDead()

_Moves = tuple[int, ...]
"""Locations, of which the first moves to 0, the second to 1 and so on."""


def trim_stages(modules: Iterable[Module], compact_locations: bool = False) -> list[Module]:
    """Remove the outputs that the next stage does not read, and the code and inputs that only they needed.

    `modules` are the stages of one graphics pipeline, with one entry point each. They can be in any order, and the
    results are in the same one. Built-ins, transform feedback and the outputs of the last stage stay.
    `compact_locations` also closes the gaps among the locations between each two stages.
    """
    if isinstance(modules, Module):
        raise TypeError("trim_stages() takes a list of modules, such as [vertex, fragment]")
    results = list(modules)
    order = pipeline_order(results)
    steps: dict[int, TrimStage] = {}
    later = None
    for position in reversed(order):
        later = steps[position] = TrimStage(later, _CLEAN_UP)
        results[position] = later(results[position])
    if compact_locations:
        links = [_moves(steps[earlier], steps[later]) for earlier, later in pairwise(order)]
        for position, inputs, outputs in zip(order, [(), *links], [*links, ()], strict=False):
            if inputs or outputs:
                results[position] = _relocation(inputs, outputs)(results[position])
    return results


def pipeline_order(modules: list[Module]) -> list[int]:
    """The modules' positions, from the first stage to the last."""
    stages = [_stage_of(module, position) for position, module in enumerate(modules)]
    order = sorted(range(len(stages)), key=lambda position: _RANKS[stages[position]])
    for earlier, later in pairwise(order):
        if stages[later] not in _SUCCESSORS[stages[earlier]]:
            raise ValidationError(
                f"modules {earlier} and {later} are a {stages[earlier]} and a {stages[later]} stage, "
                "which do not follow each other in a pipeline"
            )
    return order


def _stage_of(module: Module, position: int) -> int:
    if not isinstance(module, Module):
        raise TypeError(f"trim_stages() takes modules, not {type(module).__name__}; load() or loads() makes one")
    entry_points = module.find(Op.EntryPoint)
    if len(entry_points) != 1:
        advice = "; passes.ExtractEntryPoint picks one" if entry_points else ""
        raise ValidationError(f"module {position} has {len(entry_points)} entry points, but a stage has one{advice}")
    stage: int = entry_points[0].operands[0]
    if stage not in _RANKS:
        raise ValidationError(f"module {position} is a {stage} shader, which is no stage of a graphics pipeline")
    return stage


def _moves(earlier: TrimStage, later: TrimStage) -> _Moves:
    locations = tuple(earlier.shared_locations()) if earlier.can_move and later.can_move else ()
    return locations if locations and locations[-1] >= len(locations) else ()


@lru_cache(256)
def _relocation(inputs: _Moves, outputs: _Moves) -> Relocate:
    new_inputs, new_outputs = ({old: new for new, old in enumerate(side)} for side in (inputs, outputs))
    return Relocate(new_inputs, new_outputs, missing="ignore")
