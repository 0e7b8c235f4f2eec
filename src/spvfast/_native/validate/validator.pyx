"""The validator, as a pass and as a list of findings. spvfast/_validation puts the findings into words."""

from libc.stdint cimport uint16_t, uint32_t

from spvfast._native.analysis.graph cimport NO_NODE
from spvfast._native.base.buffer cimport WordBuffer
from spvfast._native.base.scratch cimport Scratch
from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.rewrite cimport index_ids
from spvfast._native.binary.stream cimport Stream
from spvfast._native.grammar cimport enums as spv
from spvfast._native.grammar.tables cimport (
    EXTENSION_NAMES, Entry, NO_VERSION, REQUIREMENTS, TABLES, enumerant_name, find_entry,
)
from spvfast._native.objects.module cimport ModuleBase, module_from, open_held, public_module_class, snapshot
from spvfast._native.passes.chain cimport NativePass
from spvfast._native.validate.settings cimport STRICT, Settings
from spvfast._native.validate.state cimport Finding, Validator, finding_count
from spvfast._native.validate.walk cimport check_module

from spvfast._validation.settings import settings_for


cdef bint has_error(const Stream* stream, const Settings* settings, Scratch* scratch) except -1 nogil:
    cdef Validator validator
    check_module(&validator, stream, settings, scratch)
    return validator.error_count or (settings.options & STRICT and validator.findings.count)


cdef class Validate(NativePass):
    """Leave the module as it is, or raise `InvalidModuleError` if it is not valid for `env`.

    `env` is one of spirv-val's --target-env names, and the options are its flags as keywords. With `strict`, a module
    also fails if it has something for which there is no rule.
    """

    def __init__(self, env="spv1.6", **options):
        self.settings = settings_for(env, options)
        super().__init__(env=env, **options)

    cdef int run(self, Stream* stream, Scratch* scratch) except -1 nogil:
        return refuse(stream, self) if has_error(stream, &self.settings, scratch) else 0

    def __reduce__(self):
        if self.subject is None:
            return super().__reduce__()
        options = dict(self.options)
        return validation_of, (self.subject, options.pop("env"), options)


cdef int refuse(Stream* stream, Validate check) except -1 with gil:
    from spvfast._validation.findings import error_for

    raise error_for(module_from(public_module_class(), stream), check, check.options["env"], check.subject)


def validation_of(str subject, env, options):
    cdef Validate check = Validate(env, **options)
    check.subject = subject
    return check


def findings_of(ModuleBase module not None, Validate check not None):
    """The findings in words. A valid module has none, and then the code that makes the words is not even imported."""
    raw = raw_findings(module, check)
    if not raw[0]:
        return []
    from spvfast._validation.findings import put_into_words

    return put_into_words(module, check.options["env"], raw)


def raw_findings(ModuleBase module not None, Validate check not None):
    """A list of (index, is_error, text, arguments), the number of errors, and a table of ids or None.

    The index is None for the module as a whole. Where there is a table, the arguments that are ids are indices into it.
    """
    cdef Stream stream, held = snapshot(module)
    cdef Validator validator
    cdef Workspace* workspace = take_workspace()
    try:
        with nogil:
            open_held(&stream, &held, workspace)
            index_ids(&stream)
            check_module(&validator, &stream, &check.settings, &workspace.scratch)
        return listed_findings(&validator.findings), validator.error_count, own_ids_of(&stream, &validator)
    finally:
        return_workspace(workspace)


cdef list listed_findings(const WordBuffer* findings):
    cdef Finding* finding
    listed = []
    for number in range(finding_count(findings)):
        finding = <Finding*>findings.words + <size_t>number
        index = None if finding.index == NO_NODE else finding.index
        listed.append((index, finding.is_error != 0, finding.text.decode(), finding.arguments))
    return listed


cdef list own_ids_of(const Stream* stream, const Validator* validator):
    if stream.own_ids == NULL or validator.findings.count == 0:
        return None
    return [stream.own_ids[id] for id in range(stream.id_limit)]


def grammar_kinds():
    return [TABLES[kind].name.decode() for kind in range(<int>spv.Kind_Count)]


def grammar_entry(uint32_t kind, uint32_t value):
    """Its name, or "" if there is none, its capabilities, its extensions, and the minor version that made it core."""
    cdef const Entry* entry = find_entry(kind, value) if kind < spv.Kind_Count else NULL
    if entry == NULL:
        return "", [], [], None
    cdef const uint16_t* capabilities = REQUIREMENTS + entry.capabilities
    cdef const uint16_t* extensions = REQUIREMENTS + entry.extensions
    return (
        entry.name.decode(),
        [enumerant_name(spv.Kind_Capability, number) for number in capabilities[1:capabilities[0] + 1]],
        [EXTENSION_NAMES[number].decode() for number in extensions[1:extensions[0] + 1]],
        None if entry.first_version == NO_VERSION else entry.first_version,
    )
