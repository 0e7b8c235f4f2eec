"""The walks over a whole module that reflection starts with."""

from spvfast._native.base.workspace cimport Workspace, return_workspace, take_workspace
from spvfast._native.binary.stream cimport Stream
from spvfast._native.objects.module cimport ModuleBase, open_densely
from spvfast._native.reflect.fingerprints cimport take_fingerprints
from spvfast._native.reflect.resources cimport DEEPEST, scan_declarations


MAX_TYPE_DEPTH = DEEPEST


def scan_resources(ModuleBase module not None):
    """Three collections, in the module's order.

    The first has ``(variable, set, binding, kind, count)`` for each descriptor; `kind` names a DescriptorType, or
    is None if the type makes none, and `count` is 0 if it is unbounded or the type is not plain. The second has the
    push-constant and shader-record variables. The third's keys are the interface's variables of types not plain.
    """
    cdef Workspace* workspace = take_workspace()
    cdef Stream stream
    try:
        open_densely(&stream, module, workspace)
        return scan_declarations(&stream, &workspace.scratch)
    finally:
        return_workspace(workspace)


def fingerprints(ModuleBase module not None):
    """One hash for the inputs, outputs and execution modes, and ``(slot, declaration, use)`` for each resource.

    `slot` is ``(set, binding)``, or None for push constants. The other two are hashes.
    """
    cdef Workspace* workspace = take_workspace()
    cdef Stream stream
    try:
        open_densely(&stream, module, workspace)
        return take_fingerprints(&stream, &workspace.scratch)
    finally:
        return_workspace(workspace)
