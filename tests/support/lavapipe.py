"""The lavapipe device, with the validation layer on and robust access off.

SPVFAST_VULKAN_DRIVER names the manifest of another driver, such as a graphics card's, to use in its place.
"""

import ctypes
import os
from contextlib import contextmanager
from functools import cache

import pytest

from .tools import TOOLS, installed

OTHER_DRIVER = os.environ.get("SPVFAST_VULKAN_DRIVER")
_complaints = []


def _own_driver():
    found = sorted((TOOLS / "share/vulkan/icd.d").glob("lvp_icd.*.json"))
    return found[0] if found else installed("share/vulkan/icd.d/lvp")


@cache
def binding():
    """The `vulkan` package, which looks for the loader as it is imported."""
    layers = installed("share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json").parent
    os.environ.update(
        VK_DRIVER_FILES=OTHER_DRIVER or str(_own_driver()),
        VK_LAYER_PATH=str(layers),
        VK_LOADER_LAYERS_DISABLE="~implicit~",
        VK_LAYER_CHECK_SHADERS_CACHING="0",
        VK_LAYER_ENABLE_MESSAGE_LIMIT="0",
        LP_NUM_THREADS="1",
        MESA_SHADER_CACHE_DISABLE="true",
    )
    for library in ("libvulkan.so.1", "libVkLayer_khronos_validation.so"):
        ctypes.CDLL(str(installed(f"lib/{library}")))
    return pytest.importorskip("vulkan")


def environment():
    """The variables that make a subprocess find lavapipe."""
    binding()
    return {**os.environ, "LD_LIBRARY_PATH": str(TOOLS / "lib")}


@cache
def device():
    vk = binding()
    from examples.vulkan_device import Device

    extensions = {
        "VK_KHR_cooperative_matrix": vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR,
        "VK_EXT_shader_atomic_float": vk.VkPhysicalDeviceShaderAtomicFloatFeaturesEXT,
        "VK_EXT_shader_image_atomic_int64": vk.VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT,
        "VK_KHR_deferred_host_operations": None,
        "VK_KHR_acceleration_structure": vk.VkPhysicalDeviceAccelerationStructureFeaturesKHR,
        "VK_KHR_ray_query": vk.VkPhysicalDeviceRayQueryFeaturesKHR,
        "VK_KHR_ray_tracing_position_fetch": vk.VkPhysicalDeviceRayTracingPositionFetchFeaturesKHR,
        "VK_EXT_mesh_shader": vk.VkPhysicalDeviceMeshShaderFeaturesEXT,
    }
    opened = Device(
        layers=["VK_LAYER_KHRONOS_validation"], instance_extensions=["VK_EXT_debug_utils"], extensions=extensions
    )

    def listen(_severity, _kind, data, _user):
        _complaints.append(vk.ffi.string(data.pMessage).decode(errors="replace"))
        return False

    info = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=listen,
    )
    vk.vkGetInstanceProcAddr(opened.instance, "vkCreateDebugUtilsMessengerEXT")(opened.instance, info, None)
    return opened


@contextmanager
def job():
    """A `Job` on the device, which fails the test if the validation layer complains."""
    opened = device()
    from examples.vulkan_device import Job

    _complaints.clear()
    try:
        with Job(opened) as started:
            yield started
    finally:
        assert not _complaints, "\n".join(_complaints)
