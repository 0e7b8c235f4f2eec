"""What a shader can be given. Each `upload` returns a descriptor, and a function that reads the resource back."""

from dataclasses import dataclass

import numpy as np

from .lavapipe import binding

_FORMAT_SUFFIXES = {"f": "SFLOAT", "i": "SINT", "u": "UINT"}


def constant(name):
    return getattr(binding(), f"VK_{name}")


def format_of(array):
    """The format whose texel is the last axis of `array`. uint8 means UNORM."""
    channels = "".join(f"{channel}{8 * array.itemsize}" for channel in "RGBA"[: array.shape[-1]])
    return f"{channels}_{'UNORM' if array.dtype == np.uint8 else _FORMAT_SUFFIXES[array.dtype.kind]}"


@dataclass
class Storage:
    """A storage buffer. The descriptor covers the first `size` bytes; the rest is slack that can hold canaries."""

    data: np.ndarray
    size: int | None = None
    kind = "STORAGE_BUFFER"

    def upload(self, job):
        from examples.vulkan_device import ADDRESSABLE_BUFFER

        data = np.frombuffer(self.data, np.uint8) if isinstance(self.data, bytes) else np.asarray(self.data)
        usage = constant(f"BUFFER_USAGE_{self.kind}_BIT") | ADDRESSABLE_BUFFER
        self.buffer, view = job.buffer(data, usage)
        info = binding().VkDescriptorBufferInfo(buffer=self.buffer, range=self.size or data.nbytes)
        return info, lambda: np.frombuffer(bytearray(view.data), view.dtype).reshape(view.shape)

    def address(self, job):
        vk = binding()
        info = vk.VkBufferDeviceAddressInfo(buffer=self.buffer)
        return vk.lib.vkGetBufferDeviceAddress(job.device.handle, vk.ffi.addressof(info))


class Uniform(Storage):
    kind = "UNIFORM_BUFFER"


@dataclass
class TexelBuffer:
    """`data` is (texels, channels)."""

    data: np.ndarray
    storage: bool = False

    @property
    def kind(self):
        return "STORAGE_TEXEL_BUFFER" if self.storage else "UNIFORM_TEXEL_BUFFER"

    def upload(self, job):
        buffer, view = job.buffer(self.data, constant(f"BUFFER_USAGE_{self.kind}_BIT"))
        texel = constant(f"FORMAT_{format_of(self.data)}")
        return job.create("BufferView", buffer=buffer, format=texel, range=self.data.nbytes), view.copy


@dataclass
class Sampler:
    filter: str = "NEAREST"
    address: str = "CLAMP_TO_EDGE"
    compare: str | None = None
    kind = "SAMPLER"

    def create(self, job):
        filtering, address = constant(f"FILTER_{self.filter}"), constant(f"SAMPLER_ADDRESS_MODE_{self.address}")
        return job.create(
            "Sampler",
            magFilter=filtering,
            minFilter=filtering,
            **{f"addressMode{axis}": address for axis in "UVW"},
            compareEnable=self.compare is not None,
            compareOp=constant(f"COMPARE_OP_{self.compare or 'NEVER'}"),
            maxLod=16.0,
        )

    def upload(self, job):
        return binding().VkDescriptorImageInfo(sampler=self.create(job)), lambda: None


@dataclass
class Texture:
    """A sampled image; with a `sampler`, a combined image-sampler.

    `data` is ([layers or depth,] [height,] width, channels), or a list of such arrays, one for each mip level.
    `view` and `format` are Vulkan's names, such as "2D_ARRAY" and "D32_SFLOAT".
    """

    data: np.ndarray | list
    sampler: Sampler | None = None
    view: str = "2D"
    format: str | None = None
    usage = ("SAMPLED",)

    @property
    def kind(self):
        return "COMBINED_IMAGE_SAMPLER" if self.sampler else "SAMPLED_IMAGE"

    def upload(self, job):
        vk, general = binding(), constant("IMAGE_LAYOUT_GENERAL")
        levels = self.data if isinstance(self.data, list) else [self.data]
        texel = self.format or format_of(levels[0])
        aspect = constant("IMAGE_ASPECT_DEPTH_BIT" if texel.startswith("D") else "IMAGE_ASPECT_COLOR_BIT")
        regions = [self._region(level, number, aspect) for number, level in enumerate(levels)]
        layers = regions[0].imageSubresource.layerCount
        whole = vk.VkImageSubresourceRange(aspectMask=aspect, levelCount=len(levels), layerCount=layers)
        image = self._image(job, texel, regions[0].imageExtent, whole)
        transfer = constant("BUFFER_USAGE_TRANSFER_SRC_BIT") | constant("BUFFER_USAGE_TRANSFER_DST_BIT")
        staging = [job.buffer(level, transfer) for level in levels]
        with job.commands() as commands:
            written = constant("ACCESS_TRANSFER_WRITE_BIT")
            barrier = vk.VkImageMemoryBarrier(
                dstAccessMask=written, newLayout=general, image=image, subresourceRange=whole
            )
            stages = constant("PIPELINE_STAGE_ALL_COMMANDS_BIT")
            vk.vkCmdPipelineBarrier(commands, stages, stages, 0, 0, None, 0, None, 1, [barrier])
            for (buffer, _), region in zip(staging, regions, strict=True):
                vk.vkCmdCopyBufferToImage(commands, buffer, image, general, 1, [region])

        def read():
            buffer, texels = staging[0]
            if self.usage != Texture.usage:
                with job.commands() as commands:
                    vk.vkCmdCopyImageToBuffer(commands, image, general, buffer, 1, regions[:1])
            return texels.copy()

        view = job.create(
            "ImageView",
            image=image,
            viewType=constant(f"IMAGE_VIEW_TYPE_{self.view}"),
            format=constant(f"FORMAT_{texel}"),
            subresourceRange=whole,
        )
        sampler = self.sampler.create(job) if self.sampler else None
        return vk.VkDescriptorImageInfo(sampler=sampler, imageView=view, imageLayout=general), read

    def _region(self, level, number, aspect):
        vk, extent = binding(), list(reversed(level.shape[:-1]))
        layers = extent.pop() if "ARRAY" in self.view or "CUBE" in self.view else 1
        return vk.VkBufferImageCopy(
            imageSubresource=vk.VkImageSubresourceLayers(aspectMask=aspect, mipLevel=number, layerCount=layers),
            imageExtent=vk.VkExtent3D(*[*extent, 1, 1][:3]),
        )

    def _image(self, job, texel, extent, whole):
        vk, cube = binding(), "CUBE" in self.view
        image = job.create(
            "Image",
            flags=constant("IMAGE_CREATE_CUBE_COMPATIBLE_BIT") if cube else 0,
            imageType=constant(f"IMAGE_TYPE_{'2D' if cube else self.view[:2]}"),
            format=constant(f"FORMAT_{texel}"),
            extent=extent,
            mipLevels=whole.levelCount,
            arrayLayers=whole.layerCount,
            samples=1,
            usage=sum(constant(f"IMAGE_USAGE_{use}_BIT") for use in ("TRANSFER_SRC", "TRANSFER_DST", *self.usage)),
        )
        memory = job.allocate(vk.vkGetImageMemoryRequirements(job.device.handle, image))
        vk.vkBindImageMemory(job.device.handle, image, memory, 0)
        return image


class StorageImage(Texture):
    kind = "STORAGE_IMAGE"
    usage = ("STORAGE",)


class ColorTarget(Texture):
    usage = ("COLOR_ATTACHMENT",)


class DepthTarget(Texture):
    usage = ("DEPTH_STENCIL_ATTACHMENT",)
