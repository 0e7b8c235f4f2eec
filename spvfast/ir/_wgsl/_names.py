"""The words that WGSL keeps for itself, and a Namer that avoids them."""

from __future__ import annotations

import re

from .._namer import NameKey, Namer
from .._nodes.enums import StorageFormat
from .._nodes.module import Module
from .._wgsl_words import KEYWORDS, MATH_FUNCTIONS, RAY_QUERY_READS

# A declaration may hide these, but then the printed code could not use them.
_PREDECLARED = """
    bool array atomic ptr sampler sampler_comparison function private workgroup uniform storage immediate read write
    read_write bitcast all any select arrayLength dpdx dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine fwidth fwidthCoarse
    fwidthFine atomicLoad atomicStore atomicAdd atomicSub atomicMax atomicMin atomicAnd atomicOr atomicXor
    atomicExchange atomicCompareExchangeWeak storageBarrier textureBarrier workgroupBarrier workgroupUniformLoad
    textureDimensions textureGather textureGatherCompare textureLoad textureNumLayers textureNumLevels
    textureNumSamples textureSample textureSampleBias textureSampleCompare textureSampleCompareLevel textureSampleGrad
    textureSampleLevel textureSampleBaseClampToEdge textureStore textureAtomicAdd textureAtomicAnd textureAtomicMax
    textureAtomicMin textureAtomicOr textureAtomicXor subgroupAdd subgroupAll subgroupAnd subgroupAny subgroupBallot
    subgroupBarrier subgroupBroadcastFirst subgroupExclusiveAdd subgroupExclusiveMul subgroupInclusiveAdd
    subgroupInclusiveMul subgroupMax subgroupMin subgroupMul subgroupOr subgroupShuffle subgroupShuffleDown
    subgroupShuffleUp subgroupShuffleXor subgroupXor quadBroadcast quadSwapDiagonal quadSwapX quadSwapY coopLoad
    coopLoadT coopStore coopStoreT coopMultiplyAdd coop_mat8x8 coop_mat16x16 texture_1d texture_2d texture_2d_array
    texture_3d texture_cube texture_cube_array texture_multisampled_2d texture_depth_2d texture_depth_2d_array
    texture_depth_cube texture_depth_cube_array texture_depth_multisampled_2d texture_external texture_storage_1d
    texture_storage_2d texture_storage_2d_array texture_storage_3d binding_array task_payload
"""
_FOR_RAYS = """
    ray_query acceleration_structure vertex_return RayDesc RayIntersection rayQueryInitialize rayQueryProceed
    rayQueryGenerateIntersection rayQueryConfirmIntersection rayQueryTerminate
"""
RAY_NAMES = frozenset({*_FOR_RAYS.split(), *RAY_QUERY_READS.values()})
"""What is predeclared where ray queries are enabled."""


BUILT_INS = frozenset(
    {
        *_PREDECLARED.split(),
        *MATH_FUNCTIONS,
        *(texel_format.name.lower() for texel_format in StorageFormat),
        *(f"{kind}{bits}" for kind in "fiu" for bits in (16, 32, 64)),
        *(f"vec{size}" for size in "234"),
        *(f"mat{columns}x{rows}" for columns in "234" for rows in "234"),
    }
)


class WgslNamer(Namer):
    """Names a module. What a pipeline finds by name, entry points and overrides, keeps it wherever WGSL allows."""

    def __init__(self, module: Module, also_built_in: frozenset[str]) -> None:
        built_ins = BUILT_INS | also_built_in
        super().__init__(keywords=KEYWORDS, builtin_identifiers=built_ins)
        self._kept: set[str] = set()
        public: list[tuple[NameKey, str | None]] = [
            *((NameKey.EntryPoint(index), item.name) for index, item in enumerate(module.entry_points)),
            *((NameKey.Override(handle), item.name) for handle, item in module.overrides.items()),
        ]
        for key, name in public:
            is_free = name not in KEYWORDS and name not in built_ins and name not in self._kept
            if name and is_free and re.fullmatch(r"(?!_$|__|_e\d+$)[A-Za-z_]\w*", name, re.ASCII):
                self.names[key] = name
                self._kept.add(name)
        for handle, override in module.overrides.items():
            label = override.name or ("derived" if override.id is None else f"constant_{override.id}")
            self.assign(NameKey.Override(handle), label)
        self.name_module(module)

    def name(self, label: str) -> str:
        while (name := super().name(label)) in self._kept:
            pass
        return name
