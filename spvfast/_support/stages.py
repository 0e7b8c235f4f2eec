"""The ways in which a caller can name a shader stage."""

from enum import Enum

from ..enums import ExecutionModel
from ..errors import ValidationError

_MODELS = {name.lower(): member for name, member in ExecutionModel.__members__.items()} | {
    "compute": ExecutionModel.GLCompute,
    "task": ExecutionModel.TaskEXT,
    "mesh": ExecutionModel.MeshEXT,
    "raygen": ExecutionModel.RayGenerationKHR,
    "intersection": ExecutionModel.IntersectionKHR,
    "anyhit": ExecutionModel.AnyHitKHR,
    "closesthit": ExecutionModel.ClosestHitKHR,
    "miss": ExecutionModel.MissKHR,
    "callable": ExecutionModel.CallableKHR,
}


def execution_model(stage: int | str | Enum) -> ExecutionModel:
    """The member with this number, or with this name in any case.

    Another enum's member goes by its name, since Vulkan's bit for the vertex stage is the number of another model.
    """
    if isinstance(stage, Enum):
        model = _MODELS.get(str(stage.name).replace("_", "").lower())
    else:
        model = _MODELS.get(stage.lower()) if isinstance(stage, str) else ExecutionModel.from_u32(stage)
    if model is None:
        raise ValidationError(f"{stage!r} is no stage; those are {', '.join(map(str, ExecutionModel))}")
    return model
