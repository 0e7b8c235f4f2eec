"""An acceleration structure, as a resource for `run_compute`."""

from dataclasses import dataclass

import numpy as np

from .lavapipe import binding
from .vulkan_resources import Storage, constant

_NO_INDICES = 1000165000  # The binding has a wrong value for it.
_ALLOW_DATA_ACCESS = 0x800


@dataclass
class Scene:
    """One instance of `triangles`, an array of (count, 3, 3), and one of `boxes`, of (count, 2, 3), if there are any.

    Nothing is opaque unless a ray says so. The instances have the custom data 7 and 8, and are moved by `offset`.
    """

    triangles: np.ndarray
    boxes: np.ndarray | None = None
    offset: tuple = (0, 0, 0)
    kind = "ACCELERATION_STRUCTURE_KHR"

    def upload(self, job):
        vk, corners = binding(), np.float32(self.triangles)
        triangles = vk.VkAccelerationStructureGeometryTrianglesDataKHR(
            vertexFormat=constant("FORMAT_R32G32B32_SFLOAT"),
            vertexData=_input(job, corners),
            vertexStride=12,
            maxVertex=3 * len(corners) - 1,
            indexType=_NO_INDICES,
        )
        bottoms = [_build(job, "BOTTOM", "TRIANGLES", triangles, len(corners))]
        if self.boxes is not None:
            boxes = vk.VkAccelerationStructureGeometryAabbsDataKHR(data=_input(job, np.float32(self.boxes)), stride=24)
            bottoms.append(_build(job, "BOTTOM", "AABBS", boxes, len(self.boxes)))
        records = np.zeros(len(bottoms), [("matrix", "f4", (3, 4)), ("data", "u4"), ("flags", "u4"), ("bottom", "u8")])
        records["matrix"] = np.c_[np.eye(3), self.offset]
        records["data"] = 0xFF << 24 | 7 + np.arange(len(bottoms))
        records["bottom"] = [_address_of(job, bottom) for bottom in bottoms]
        instances = vk.VkAccelerationStructureGeometryInstancesDataKHR(data=_input(job, records.view(np.uint8)))
        top = _build(job, "TOP", "INSTANCES", instances, len(records))
        return vk.VkWriteDescriptorSetAccelerationStructureKHR(pAccelerationStructures=[top]), lambda: None


def _command(job, name):
    return binding().vkGetDeviceProcAddr(job.device.handle, f"vk{name}KHR")


def _buffer(job, data, usage):
    from examples.vulkan_device import ADDRESSABLE_BUFFER

    storage = Storage(data)
    storage.buffer, _ = job.buffer(data, constant(f"BUFFER_USAGE_{usage}") | ADDRESSABLE_BUFFER)
    return storage


def _input(job, data):
    address = _buffer(job, data, "ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR").address(job)
    return {"deviceAddress": address}


def _address_of(job, structure):
    info = binding().VkAccelerationStructureDeviceAddressInfoKHR(accelerationStructure=structure)
    return _raw(job, "GetAccelerationStructureDeviceAddress")(job.device.handle, binding().ffi.addressof(info))


def _raw(job, name):
    """A command without the binding's wrapper, which drops some results and cannot pass pointers to pointers."""
    vk = binding()
    return vk.ffi.cast(f"PFN_vk{name}KHR", vk.lib.vkGetDeviceProcAddr(job.device.handle, f"vk{name}KHR".encode()))


def _build(job, level, kind, data, count):
    vk, device = binding(), job.device.handle
    level = constant(f"ACCELERATION_STRUCTURE_TYPE_{level}_LEVEL_KHR")
    geometry = vk.VkAccelerationStructureGeometryKHR(
        geometryType=constant(f"GEOMETRY_TYPE_{kind}_KHR"), geometry={kind.lower(): data}
    )
    info = vk.VkAccelerationStructureBuildGeometryInfoKHR(
        type=level, flags=_ALLOW_DATA_ACCESS, geometryCount=1, pGeometries=[geometry]
    )
    sizes, on_device = (
        vk.VkAccelerationStructureBuildSizesInfoKHR(),
        constant("ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR"),
    )
    address = vk.ffi.addressof
    _raw(job, "GetAccelerationStructureBuildSizes")(device, on_device, address(info), [count], address(sizes))
    memory = _buffer(job, np.zeros(sizes.accelerationStructureSize, np.uint8), "ACCELERATION_STRUCTURE_STORAGE_BIT_KHR")
    wanted = vk.VkAccelerationStructureCreateInfoKHR(buffer=memory.buffer, size=memory.data.nbytes, type=level)
    structure = info.dstAccelerationStructure = _command(job, "CreateAccelerationStructure")(device, wanted, None)
    job.callback(_command(job, "DestroyAccelerationStructure"), device, structure, None)
    scratch = _buffer(job, np.zeros(sizes.buildScratchSize + 256, np.uint8), "STORAGE_BUFFER_BIT")
    info.scratchData.deviceAddress = scratch.address(job) + 255 & ~255
    extent = vk.VkAccelerationStructureBuildRangeInfoKHR(primitiveCount=count)
    with job.commands() as commands:
        _raw(job, "CmdBuildAccelerationStructures")(commands, 1, address(info), [address(extent)])
    return structure
