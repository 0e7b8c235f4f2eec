"""Modules that load but are invalid give views and edits, or one of our errors."""

import contextlib
import random

import numpy as np
import pytest

import spvfast
from spvfast import Id, Op
from tests.support import corpus


def mutants(module, rng, count):
    """Each has a few words changed, mostly to other ids of the module, or a few instructions swapped."""
    for _ in range(count):
        instructions = [instruction.words.tolist() for instruction in module]
        for _ in range(rng.randint(1, 4)):
            first, second = rng.randrange(len(module)), rng.randrange(len(module))
            if len(instructions[first]) == 1 or rng.random() < 0.3:
                instructions[first], instructions[second] = instructions[second], instructions[first]
            else:
                word = rng.choice([rng.randrange(1, module.bound)] * 4 + [0, 4_000_000, 0xFFFFFFFF])
                instructions[first][rng.randrange(1, len(instructions[first]))] = word
        with contextlib.suppress(spvfast.ParseError):
            yield spvfast.loads(np.concatenate([module.words[:5], *instructions]).astype(np.uint32))


def look_at(module):
    assert sum(map(len, module.sections)) == len(module)
    for function in module.functions:
        repr((function, function.parameters, function.variables))
        for block in function.blocks:
            assert all(block in successor.predecessors for successor in block.successors)
            repr((block.phis, block.merge, block.function))
    for instruction in module:
        if id := instruction.result_id:
            repr((module.name_of(id), module.name_of(id, 0), module.decorations_of(id), module.decorations_of(id, 0)))
    repr([(entry, entry.interface, entry.execution_modes) for entry in module.entry_points])


def edit_at_random(editor, rng):
    module = editor.module
    target, id = rng.choice(module), Id(rng.choice(module.words[module.id_mask]))
    match rng.randrange(7):
        case 0:
            editor.remove(rng.choice([target, module.block_of(target) or target, *module.entry_points]))
        case 1:
            editor.set_operand(target, rng.randrange(3), rng.choice([id, 1, "text"]))
        case 2:
            editor.replace_uses(target.result_id or id, id)
        case 3:
            with editor.replace(target) as result:
                editor.copy(rng.choice([target, rng.choice(module)]), id=result)
        case 4:
            editor.add_storage_buffer(editor.type_int(32, 0))
        case _:
            place = rng.choice([editor.before, editor.after])
            with place(target), editor.if_(editor.constant_true(editor.type_bool())):
                editor.emit(Op.Nop)


@pytest.mark.parametrize("name", corpus.case_names())
def test_views_and_edits_raise_only_our_errors(case, name):
    rng, finished = random.Random(name), 0
    for module in mutants(case(name), rng, 40):
        look_at(module)
        editor = module.edit()
        for _ in range(rng.randint(1, 6)):
            with contextlib.suppress(spvfast.Error):
                edit_at_random(editor, rng)
        with contextlib.suppress(spvfast.Error):
            result = editor.finish()
            finished += spvfast.loads(result.to_bytes()) == result
    assert finished
