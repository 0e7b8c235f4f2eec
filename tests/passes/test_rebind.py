import pickle
import re

import pytest

import spvfast
from spvfast import ValidationError
from spvfast.passes import Rebind
from tests.support import spirv_tools, validity, words
from tests.support.tools import compile_glsl


def slots(module):
    """By name, as spirv-opt and spirv-dis see them."""
    text = validity.friendly_text(spirv_tools.optimize(module, "--flatten-decorations"))
    sets = dict(re.findall(r"OpDecorate %(\w+) DescriptorSet (\d+)", text))
    return {name: (int(sets[name]), int(n)) for name, n in re.findall(r"OpDecorate %(\w+) Binding (\d+)", text)}


@pytest.fixture(scope="module")
def shader():
    source = """#version 450
    layout(set = 0, binding = 0) uniform Camera { mat4 view; } camera;
    layout(set = 0, binding = 1) uniform texture2D albedo;
    layout(set = 1, binding = 0) uniform sampler linear;
    void main() {}"""
    return spvfast.loads(compile_glsl(source))


@pytest.mark.parametrize("factor", [1, 1000])
def test_aliases_move_together_out_of_a_group(case, factor):
    module = spvfast.loads(words.spread_ids(case("rebind-through-decoration-group"), factor))
    after = Rebind({(1, 0): (3, 7)})(module)
    assert slots(after) == {"as_uint": (3, 7), "as_float": (3, 7), "other": (1, 4)}
    validity.assert_still_valid(module, after)
    words.assert_fresh_index(after)


def test_a_name_splits_aliases(case):
    after = Rebind({"as_float": (1, 1), (1, 0): (1, 2)})(case("rebind-through-decoration-group"))
    assert slots(after) == {"as_uint": (1, 2), "as_float": (1, 1), "other": (1, 4)}


@pytest.mark.parametrize(
    ("moves", "camera", "albedo", "linear"),
    [
        ({(0, 0): (0, 1), (0, 1): (0, 0)}, (0, 1), (0, 0), (1, 0)),
        ({0: 1, 1: 0}, (1, 0), (1, 1), (0, 0)),
        ({0: 2, (0, 1): (5, 5)}, (2, 0), (5, 5), (1, 0)),
        ({"Camera": [4, 4]}, (4, 4), (0, 1), (1, 0)),
        ({"albedo": (0, 1), "linear": (0, 1)}, (0, 0), (0, 1), (0, 1)),
        (lambda d: (2, d.kind.value) if d.set == 0 else None, (2, 6), (2, 2), (1, 0)),
    ],
)
def test_moves_apply_at_once(shader, moves, camera, albedo, linear):
    assert slots(Rebind(moves)(shader)) == {"camera": camera, "albedo": albedo, "linear": linear}


@pytest.mark.parametrize("moves", [{(1, 0): (0, 0)}, {1: 0}, {0: 2, 1: 2}, lambda d: (0, d.binding)])
def test_a_collision_that_was_not_asked_for(shader, moves):
    with pytest.raises(ValidationError, match=r"'camera' at \(0, 0\), 'linear' at \(1, 0\) would collide"):
        Rebind(moves)(shader)


@pytest.mark.parametrize("moves", [{(0, 7): (0, 8)}, {7: 8}, {"normals": (0, 8)}])
def test_a_key_that_matches_nothing(shader, moves):
    with pytest.raises(ValidationError, match=r"no descriptor .* has 'camera' at \(0, 0\), 'albedo' at \(0, 1\)"):
        Rebind(moves)(shader)
    assert pickle.loads(pickle.dumps(Rebind(moves, missing="ignore")))(shader) == shader


@pytest.mark.parametrize("moves", [{(0, 1): 2}, {0: (1, 2)}, {"a": (0, -1)}, {(0, 1, 2): (0, 0)}, {1.5: 2}, {0: 2**32}])
def test_moves_are_checked_at_once(moves):
    with pytest.raises(ValidationError, match="must be"):
        Rebind(moves)


def test_a_binding_without_a_set_gains_one(assemble):
    module = assemble(
        """OpName %s "s"\nOpDecorate %s Binding 2
        %t = OpTypeSampler\n%p = OpTypePointer UniformConstant %t\n%s = OpVariable %p UniformConstant"""
    )
    assert slots(Rebind({0: 3})(module)) == {"s": (3, 2)}
