"""Rebind, Relocate and RenameEntryPoint change nearly every module, so they share one run of spirv-val."""

import spvfast
from spvfast import Op
from spvfast.passes import Rebind, Relocate, RenameEntryPoint
from tests.support import corpus, spirv_tools, validity

REBIND = Rebind({0: 40, "absent": (0, 0)}, missing="ignore")
RELOCATE = Relocate({n: n + 1 for n in range(128)}, {n: n + 2 for n in range(128)}, missing="ignore")


def rename(module):
    for stage, _, name, *_ in (entry.operands for entry in module.find(Op.EntryPoint)[:1]):
        module = RenameEntryPoint(name, "renamed", stage)(module)
    return module


def test_every_module_stays_valid():
    changed = dict.fromkeys([REBIND, RELOCATE, rename], 0)
    for name, data in validity.modules().items():
        module = spvfast.loads(data)
        for step in changed:
            before, module = module, step(module)
            changed[step] += module != before
        validity.assert_still_valid(data, module, name)
    assert min(changed.values()) > 700


def test_a_set_moves_as_with_spirv_opt():
    for name, data in corpus.binaries().items():
        if len(data) < corpus.SMALL:
            expected = spirv_tools.optimize(data, "--flatten-decorations", "--switch-descriptorset=0:40")
            after = spirv_tools.optimize(REBIND(spvfast.loads(data)), "--flatten-decorations")
            assert after[20:] == expected[20:], name
