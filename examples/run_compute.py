"""Run the saxpy kernel on any Vulkan device, from numpy arrays to numpy arrays. Needs `pip install vulkan`."""

import numpy as np
import vulkan as vk
from ir import saxpy
from vulkan_device import Device, Job

from spvfast import backend

WORKGROUP_SIZE = 64


def run_saxpy(device: Device, a: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """a * x + y, computed on the device."""
    spirv = backend.write(saxpy.build(), backend.Options(version=(1, 3)))
    with Job(device) as job:
        descriptors, views = {}, []
        for binding, array in enumerate(np.broadcast_arrays(x, y)):
            buffer, view = job.buffer(np.asarray(array, np.float32), vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
            whole = vk.VkDescriptorBufferInfo(buffer=buffer, range=view.nbytes)
            descriptors[0, binding] = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, [whole]
            views.append(view)
        groups = -(-views[1].size // WORKGROUP_SIZE)
        job.dispatch(spirv.to_bytes(), descriptors, (groups, 1, 1), push_constants=np.float32(a).tobytes())
        return views[1].copy()


if __name__ == "__main__":
    x, y = np.random.default_rng(0).random((2, 100_000), np.float32)
    with Device() as device:
        result = run_saxpy(device, 2.5, x, y)
        np.testing.assert_allclose(result, 2.5 * x + y, rtol=1e-6)
        print(f"{device.name}: {len(result):,} results agree with numpy")
