"""Just enough Vulkan to run a compute shader on numpy arrays. Needs `pip install vulkan` and a Vulkan 1.1 driver."""

from collections import Counter
from contextlib import ExitStack, contextmanager

import numpy as np
import vulkan as vk

MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
ADDRESSABLE_BUFFER, ADDRESSABLE_MEMORY = 0x20000, 0x2  # Two flags that the binding lacks.
VULKAN_1_1, VULKAN_1_2, VULKAN_1_3 = (vk.VK_MAKE_VERSION(1, minor, 0) for minor in (1, 2, 3))
CORE_FEATURES = (
    (VULKAN_1_2, vk.VkPhysicalDeviceVulkan11Features),
    (VULKAN_1_2, vk.VkPhysicalDeviceVulkan12Features),
    (VULKAN_1_3, vk.VkPhysicalDeviceVulkan13Features),
)
PREFERRED_TYPES = (vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)


def _names(extensions):
    return {extension.extensionName for extension in extensions}


def _compute_family(physical):
    families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
    return next((i for i, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT), None)


def _best_device(instance):
    """A discrete GPU before an integrated one, and that before anything else."""
    ranked = []
    for physical in vk.vkEnumeratePhysicalDevices(instance):
        properties = vk.vkGetPhysicalDeviceProperties(physical)
        if properties.apiVersion >= VULKAN_1_1 and _compute_family(physical) is not None:
            ranked.append(([properties.deviceType == kind for kind in reversed(PREFERRED_TYPES)], physical))
    if not ranked:
        raise RuntimeError("no device here has Vulkan 1.1 and a compute queue")
    return max(ranked, key=lambda entry: entry[0])[1]


class Device:
    """The best device of this machine, with every feature that it has switched on, except robust access.

    `extensions` maps an extension's name to its feature structure or None; those that the device lacks are left out.
    """

    def __init__(self, *, layers=(), instance_extensions=(), extensions=None):
        application = vk.VkApplicationInfo(apiVersion=VULKAN_1_3)
        # Drivers that are layered on another API, as on macOS, show themselves only to those who ask.
        portable = {"VK_KHR_portability_enumeration"} & _names(vk.vkEnumerateInstanceExtensionProperties(None))
        self.instance = vk.vkCreateInstance(
            vk.VkInstanceCreateInfo(
                flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if portable else 0,
                pApplicationInfo=application,
                ppEnabledLayerNames=list(layers),
                ppEnabledExtensionNames=[*instance_extensions, *portable],
            ),
            None,
        )
        self.physical = _best_device(self.instance)
        self.properties = vk.vkGetPhysicalDeviceProperties(self.physical)
        self.name = self.properties.deviceName
        self.family = _compute_family(self.physical)
        offered = _names(vk.vkEnumerateDeviceExtensionProperties(self.physical, None))
        wanted = {"VK_KHR_portability_subset": None, **(extensions or {})}
        self.extensions = {name: struct for name, struct in wanted.items() if name in offered}
        self._features = self._query_features()
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(
            pNext=self._features[-1], pQueueCreateInfos=[queue], ppEnabledExtensionNames=list(self.extensions)
        )
        self.handle = vk.vkCreateDevice(self.physical, info, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, self.family, 0)

    def _query_features(self):
        structs = [struct for version, struct in CORE_FEATURES if self.properties.apiVersion >= version]
        chain = []
        for struct in (*structs, *filter(None, self.extensions.values()), vk.VkPhysicalDeviceFeatures2):
            chain.append(struct(pNext=chain[-1] if chain else None))
        vk.vkGetPhysicalDeviceFeatures2(self.physical, vk.ffi.addressof(chain[-1]))
        chain[-1].features.robustBufferAccess = False
        for link in chain:
            if hasattr(link, "robustImageAccess"):
                link.robustImageAccess = False
        return chain

    def has(self, feature):
        """Whether a feature is on, by its Vulkan name, such as "shaderFloat64"."""
        return any(getattr(link, feature, False) for link in (*self._features, self._features[-1].features))

    def memory_type(self, allowed, needed):
        """The first of the types in the bit set `allowed` that has the `needed` properties."""
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        types = range(memory.memoryTypeCount)
        return next(i for i in types if allowed >> i & 1 and memory.memoryTypes[i].propertyFlags & needed == needed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        vk.vkDestroyDevice(self.handle, None)
        vk.vkDestroyInstance(self.instance, None)


class Job(ExitStack):
    """The Vulkan objects of one run, destroyed when its `with` block ends."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def create(self, kind, **fields):
        """Call vkCreate<kind> with a Vk<kind>CreateInfo of these fields."""
        info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        return self.own(kind, getattr(vk, f"vkCreate{kind}")(self.device.handle, info, None))

    def own(self, kind, handle):
        self.callback(getattr(vk, f"vkDestroy{kind}"), self.device.handle, handle, None)
        return handle

    def allocate(self, requirements, properties=0, flags=0):
        info = vk.VkMemoryAllocateInfo(
            pNext=vk.VkMemoryAllocateFlagsInfo(flags=flags),
            allocationSize=requirements.size,
            memoryTypeIndex=self.device.memory_type(requirements.memoryTypeBits, properties),
        )
        memory = vk.vkAllocateMemory(self.device.handle, info, None)
        self.callback(vk.vkFreeMemory, self.device.handle, memory, None)
        return memory

    def buffer(self, array, usage):
        """A buffer that holds a copy of `array`, and a view of its memory in the same shape."""
        device, array = self.device.handle, np.asarray(array)
        buffer = self.create("Buffer", size=array.nbytes, usage=usage)
        addressed = usage & ADDRESSABLE_BUFFER
        flags = ADDRESSABLE_MEMORY if addressed else 0
        memory = self.allocate(vk.vkGetBufferMemoryRequirements(device, buffer), MAPPABLE, flags)
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        mapped = vk.vkMapMemory(device, memory, 0, array.nbytes, 0)
        mapped[:] = array.tobytes()
        return buffer, np.frombuffer(mapped, array.dtype).reshape(array.shape)

    def stage(self, spirv, stage, entry_point, specialization=None):
        code = bytes(spirv)
        module = self.create("ShaderModule", codeSize=len(code), pCode=code)
        return vk.VkPipelineShaderStageCreateInfo(
            stage=stage, module=module, pName=entry_point, pSpecializationInfo=specialization
        )

    def bind(self, descriptors, push_constants=b""):
        """A pipeline layout, and a function that records the binding of all resources.

        `descriptors` maps (set, binding) to a descriptor type and a list of what VkWriteDescriptorSet points at.
        """
        count = 1 + max((group for group, _ in descriptors), default=0)
        layouts = [self._set_layout(descriptors, group) for group in range(count)]
        ranges = [vk.VkPushConstantRange(stageFlags=vk.VK_SHADER_STAGE_ALL, size=len(push_constants))]
        layout = self.create(
            "PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=ranges if push_constants else None
        )
        sets = self._write_sets(descriptors, layouts)

        def record(commands, bind_point):
            vk.vkCmdBindDescriptorSets(commands, bind_point, layout, 0, count, sets, 0, None)
            if push_constants:
                data = vk.ffi.from_buffer(push_constants)
                vk.vkCmdPushConstants(commands, layout, vk.VK_SHADER_STAGE_ALL, 0, len(push_constants), data)

        return layout, record

    def _set_layout(self, descriptors, wanted):
        bindings = [
            vk.VkDescriptorSetLayoutBinding(
                binding=binding, descriptorType=kind, descriptorCount=len(infos), stageFlags=vk.VK_SHADER_STAGE_ALL
            )
            for (group, binding), (kind, infos) in descriptors.items()
            if group == wanted
        ]
        return self.create("DescriptorSetLayout", pBindings=bindings)

    def _write_sets(self, descriptors, layouts):
        counts = Counter(kind for kind, infos in descriptors.values() for _ in infos)
        sizes = [vk.VkDescriptorPoolSize(type=kind, descriptorCount=count) for kind, count in counts.items()]
        pool = self.create("DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        sets = vk.vkAllocateDescriptorSets(self.device.handle, info)
        fields = {"VkDescriptorBufferInfo": "pBufferInfo", "VkDescriptorImageInfo": "pImageInfo"}
        for (group, binding), (kind, infos) in descriptors.items():
            field = fields.get(vk.ffi.typeof(infos[0]).cname.removeprefix("struct "), "pTexelBufferView")
            is_extension = hasattr(infos[0], "sType")  # As for acceleration structures: one for the whole binding.
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[group],
                dstBinding=binding,
                descriptorType=kind,
                descriptorCount=len(infos),
                **({"pNext": infos[0]} if is_extension else {field: infos}),
            )
            vk.vkUpdateDescriptorSets(self.device.handle, 1, [write], 0, None)
        return sets

    @contextmanager
    def commands(self):
        """Record commands; at the end they run, and what they wrote is visible to the host and to later commands."""
        pool = self.create("CommandPool", queueFamilyIndex=self.device.family)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device.handle, info)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        yield commands
        later = vk.VK_ACCESS_HOST_READ_BIT | vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
        barrier = vk.VkMemoryBarrier(srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT, dstAccessMask=later)
        stages = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        vk.vkCmdPipelineBarrier(
            commands, stages, stages | vk.VK_PIPELINE_STAGE_HOST_BIT, 0, 1, [barrier], 0, None, 0, None
        )
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self.device.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
        vk.vkQueueWaitIdle(self.device.queue)

    def dispatch(self, spirv, descriptors, groups, *, entry_point="main", push_constants=b"", specialization=None):
        """Run a compute shader on a grid of (x, y, z) workgroups, and wait for it."""
        layout, bind = self.bind(descriptors, push_constants)
        stage = self.stage(spirv, vk.VK_SHADER_STAGE_COMPUTE_BIT, entry_point, specialization)
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        pipeline = self.own("Pipeline", vk.vkCreateComputePipelines(self.device.handle, None, 1, [info], None)[0])
        with self.commands() as commands:
            vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
            bind(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE)
            vk.vkCmdDispatch(commands, *groups)
