"""Run SPIR-V on lavapipe, always after spirv-val. Without the driver, the test skips.

`resources` maps a binding of set 0, or (set, binding), to a resource or to a list of them for a binding array.
A bare numpy array is a storage buffer. Nothing given is changed: results come back as copies, under the same keys.
"""

import numpy as np

from . import lavapipe, spirv_tools
from .vulkan_resources import (
    ColorTarget,
    DepthTarget,
    Sampler,
    Storage,
    StorageImage,
    TexelBuffer,
    Texture,
    Uniform,
    constant,
    format_of,
)

__all__ = ["Sampler", "Storage", "StorageImage", "TexelBuffer", "Texture", "Uniform", "draw", "run_compute"]


def _checked(spirv):
    data = spirv if isinstance(spirv, bytes) else spirv.to_bytes()
    spirv_tools.validate(data, "vulkan1.3", scalar_layout=True)
    return data


class _Bound:
    """Resources on the device."""

    def __init__(self, job, resources):
        self.job, self.given = job, resources
        self.descriptors, self.readers, self.elements = {}, {}, {}
        for key, given in resources.items():
            items = given if isinstance(given, list) else [given]
            elements = self.elements[key] = [item if hasattr(item, "upload") else Storage(item) for item in items]
            infos, self.readers[key] = zip(*(element.upload(job) for element in elements), strict=True)
            kind = constant(f"DESCRIPTOR_TYPE_{elements[0].kind}")
            self.descriptors[key if isinstance(key, tuple) else (0, key)] = kind, list(infos)

    def push_constants(self, given):
        if callable(given):
            given = given(lambda key: self.elements[key][0].address(self.job))
        return given if isinstance(given, bytes) else np.asarray(given).tobytes()

    def read(self):
        results = {key: [read() for read in readers] for key, readers in self.readers.items()}
        return {key: value if isinstance(self.given[key], list) else value[0] for key, value in results.items()}


def _specialization(values):
    if not values:
        return None
    vk, data, entries = lavapipe.binding(), b"", []
    for spec_id, value in values.items():
        raw = (np.uint32(value) if isinstance(value, bool | np.bool_) else value).tobytes()
        entries.append(vk.VkSpecializationMapEntry(constantID=spec_id, offset=len(data), size=len(raw)))
        data += raw
    return vk.VkSpecializationInfo(pMapEntries=entries, dataSize=len(data), pData=vk.ffi.new("char[]", data))


def run_compute(spirv, resources, groups=1, *, entry_point="main", push_constants=b"", specialization=None):
    """Dispatch `groups` workgroups (a number, or x, y, z), and return every resource's contents.

    `push_constants` is bytes, an array, or a function that makes either from `address(key)`, a buffer's device address.
    `specialization` maps a SpecId to a numpy scalar or a bool.
    """
    data = _checked(spirv)
    with lavapipe.job() as job:
        bound = _Bound(job, resources)
        job.dispatch(
            data,
            bound.descriptors,
            (groups, 1, 1) if isinstance(groups, int) else groups,
            entry_point=entry_point,
            push_constants=bound.push_constants(push_constants),
            specialization=_specialization(specialization),
        )
        return bound.read()


def _vertex_input(attributes):
    vk = lavapipe.binding()
    return vk.VkPipelineVertexInputStateCreateInfo(
        pVertexBindingDescriptions=[
            vk.VkVertexInputBindingDescription(binding=location, stride=array[0].nbytes)
            for location, array in attributes.items()
        ],
        pVertexAttributeDescriptions=[
            vk.VkVertexInputAttributeDescription(location, location, constant(f"FORMAT_{format_of(array)}"))
            for location, array in attributes.items()
        ],
    )


def _graphics_pipeline(job, layout, stages, attributes, area, color):
    vk, always = lavapipe.binding(), constant("COMPARE_OP_ALWAYS")
    viewport = vk.VkViewport(width=area.extent.width, height=area.extent.height, maxDepth=1.0)
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(
            pColorAttachmentFormats=[constant(f"FORMAT_{format_of(color)}")],
            depthAttachmentFormat=constant("FORMAT_D32_SFLOAT"),
        ),
        pStages=stages,
        pVertexInputState=_vertex_input(attributes),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=constant("PRIMITIVE_TOPOLOGY_TRIANGLE_LIST")
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(pViewports=[viewport], pScissors=[area]),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1.0),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
            depthTestEnable=True, depthWriteEnable=True, depthCompareOp=always
        ),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
            pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0xF)]
        ),
        layout=layout,
    )
    return job.own("Pipeline", vk.vkCreateGraphicsPipelines(job.device.handle, None, 1, [info], None)[0])


def draw(
    vertex,
    fragment,
    resources=None,
    *,
    attributes=None,
    count=3,
    size=(16, 16),
    dtype=np.float32,
    entry_points=("main", "main"),
    push_constants=b"",
    task=None,
    is_mesh=False,
):
    """Draw `count` vertices as triangles on a zeroed target of (width, height), with no culling or blending.

    `attributes` maps a location to an array of (vertices, components). The result has the resources, and also
    "color", (height, width, 4) of `dtype`, and "depth", (height, width).
    If it `is_mesh`, the first shader is a mesh stage, and `count` workgroups of that or of its `task` stage run.
    """
    vk, attributes, (width, height) = lavapipe.binding(), attributes or {}, size
    names = "MESH_BIT_EXT" if is_mesh else "VERTEX_BIT", "FRAGMENT_BIT"
    shaders = list(zip((_checked(vertex), _checked(fragment)), names, entry_points, strict=True))
    shaders += [] if task is None else [(_checked(task), "TASK_BIT_EXT", "main")]
    area, blank = vk.VkRect2D(extent=vk.VkExtent2D(width, height)), np.zeros((height, width, 4), dtype)
    with lavapipe.job() as job:
        bound = _Bound(job, resources or {})
        layout, bind = job.bind(bound.descriptors, bound.push_constants(push_constants))
        stages = [job.stage(data, constant(f"SHADER_STAGE_{stage}"), name) for data, stage, name in shaders]
        pipeline = _graphics_pipeline(job, layout, stages, attributes, area, blank)
        color, read_color = ColorTarget(blank).upload(job)
        depth, read_depth = DepthTarget(np.zeros((height, width, 1), np.float32), format="D32_SFLOAT").upload(job)
        color, depth = (
            vk.VkRenderingAttachmentInfo(imageView=target.imageView, imageLayout=target.imageLayout)
            for target in (color, depth)
        )
        rendering = vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[color], pDepthAttachment=depth)
        with job.commands() as commands:
            vk.vkCmdBeginRendering(commands, rendering)
            vk.vkCmdBindPipeline(commands, constant("PIPELINE_BIND_POINT_GRAPHICS"), pipeline)
            bind(commands, constant("PIPELINE_BIND_POINT_GRAPHICS"))
            for location, array in attributes.items():
                buffer, _ = job.buffer(array, constant("BUFFER_USAGE_VERTEX_BUFFER_BIT"))
                vk.vkCmdBindVertexBuffers(commands, location, 1, [buffer], [0])
            if is_mesh:
                vk.vkGetDeviceProcAddr(job.device.handle, "vkCmdDrawMeshTasksEXT")(commands, count, 1, 1)
            else:
                vk.vkCmdDraw(commands, count, 1, 0, 0)
            vk.vkCmdEndRendering(commands)
        return {**bound.read(), "color": read_color(), "depth": read_depth()[..., 0]}
