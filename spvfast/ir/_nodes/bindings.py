"""How an entry point's values and a module's resources meet the pipeline."""

from __future__ import annotations

from dataclasses import dataclass
from enum import auto
from typing import TypeAlias

from .enums import Choice
from .frozen import loads_older_pickles


class ShaderStage(Choice):
    """The stage that an entry point runs in."""

    Vertex = auto()
    Fragment = auto()
    Compute = auto()
    Task = auto()
    Mesh = auto()


WORKGROUP_STAGES = (ShaderStage.Compute, ShaderStage.Task, ShaderStage.Mesh)


class EarlyDepthTest(Choice):
    """``Force`` tests before the shader runs. The others promise how the depth written compares with the original."""

    Force = auto()
    GreaterEqual = auto()
    LessEqual = auto()
    Unchanged = auto()


class BuiltIn(Choice):
    """A value that the pipeline gives or takes. Those of type u32, or a vector of it, may be declared i32 instead.

    ``Position`` is the clip position as a vertex output and the window position as a fragment input.
    ``SampleMask`` is one integer. ``ClipDistances`` and ``CullDistances`` are arrays of f32.

    A task stage returns ``MeshTaskSize``. The last four bind the members of a mesh stage's output variable.
    """

    Position = auto()
    PointSize = auto()
    ClipDistances = auto()
    CullDistances = auto()
    VertexIndex = auto()
    InstanceIndex = auto()
    BaseVertex = auto()
    BaseInstance = auto()
    DrawIndex = auto()
    ViewIndex = auto()
    DeviceIndex = auto()
    Layer = auto()
    ViewportIndex = auto()
    PrimitiveShadingRate = auto()
    ShadingRate = auto()
    FragDepth = auto()
    FragStencilRef = auto()
    PointCoord = auto()
    FrontFacing = auto()
    HelperInvocation = auto()
    SampleIndex = auto()
    SampleMask = auto()
    SamplePosition = auto()
    PrimitiveIndex = auto()
    Barycentric = auto()
    BarycentricNoPerspective = auto()
    GlobalInvocationId = auto()
    LocalInvocationId = auto()
    LocalInvocationIndex = auto()
    WorkGroupId = auto()
    WorkGroupSize = auto()
    NumWorkGroups = auto()
    NumSubgroups = auto()
    SubgroupId = auto()
    SubgroupSize = auto()
    SubgroupInvocationId = auto()
    SubgroupEqMask = auto()
    SubgroupGeMask = auto()
    SubgroupGtMask = auto()
    SubgroupLeMask = auto()
    SubgroupLtMask = auto()
    CullPrimitive = auto()
    PointIndex = auto()
    LineIndices = auto()
    TriangleIndices = auto()
    MeshTaskSize = auto()
    Vertices = auto()
    Primitives = auto()
    VertexCount = auto()
    PrimitiveCount = auto()


class Interpolation(Choice):
    """How a varying is spread over a primitive. ``PerVertex`` gives a fragment an array of the vertices' values."""

    Perspective = auto()
    Linear = auto()
    Flat = auto()
    PerVertex = auto()


class Sampling(Choice):
    """Where in the pixel a varying is evaluated."""

    Center = auto()
    Centroid = auto()
    Sample = auto()


@loads_older_pickles
@dataclass(frozen=True, slots=True)
class Location:
    """A numbered input or output: numbers, or matrices, arrays and structs of them, which take further locations.

    ``interpolation`` and ``sampling`` count only between stages. A fragment input that holds integers or f64
    must be ``Flat``. ``blend_src`` is the index, 0 or 1, of a fragment output in dual-source blending.
    ``per_primitive`` marks what a mesh stage gives for each primitive, there and in the fragment stage.
    """

    location: int
    interpolation: Interpolation = Interpolation.Perspective
    sampling: Sampling = Sampling.Center
    component: int | None = None
    blend_src: int | None = None
    invariant: bool = False
    per_primitive: bool = False


Binding: TypeAlias = BuiltIn | Location


@dataclass(frozen=True, slots=True, order=True)
class ResourceBinding:
    """The descriptor set (``group``) and binding number of a buffer, image or sampler."""

    group: int
    binding: int
