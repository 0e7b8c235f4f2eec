"""What the fuzzers drive. Whatever the bytes, each step must give a result that loads again, or a spvfast.Error."""

import contextlib
import json
from functools import cache

import spvfast
from spvfast import passes
from spvfast._native.objects.structure import control_flow, member_extents
from spvfast._native.optimize.optimizer import RoundTrip
from spvfast._native.reflect.scans import fingerprints
from spvfast._native.validate.validator import findings_of, raw_findings
from spvfast._validation.settings import SWITCHES

from . import corpus
from .tools import ROOT
from .words import assert_fresh_index, assert_same_by_shapes_and_by_grammar, spread_ids

MAGIC = b"\x03\x02\x23\x07"
ENVIRONMENTS = ("spv1.6", "vulkan1.3", "vulkan1.0", "opencl2.2")
OPTIMIZERS = [
    passes.Specialize({0: 1}, missing="ignore"),
    passes.Specialize({}, freeze="all"),
    passes.Optimize(),
    passes.Optimize("size", False, False, False),
    RoundTrip(),
]
PASSES = [
    passes.StripDebug(),
    passes.StripDebug(keep_names=True),
    passes.StripNonSemantic(),
    passes.CompactIds(),
    passes.RemapIds({1: 2, 2: 1, 9: 3_000_000, 40: 4}),
    passes.CanonicalizeIds(),
    passes.EliminateDead(),
    passes.EliminateDead(keep_interface=False, keep_bindings=False, keep_spec_constants=False),
    passes.Deduplicate(),
    passes.FlattenDecorations(),
    passes.TrimCapabilities(),
    passes.Rebind({(0, 0): (5, 5), 1: 7}, missing="ignore"),
    passes.Relocate(inputs={0: 9}, outputs={0: 9}, missing="ignore"),
    *OPTIMIZERS,
    spvfast.Pipeline(passes.StripDebug(), passes.Validate("vulkan1.3")),
    passes.ExtractEntryPoint("main", rename="other"),
    passes.RenameEntryPoint("main", "a_longer_name"),
    spvfast.Pipeline(passes.StripDebug(), passes.CompactIds()),
    spvfast.Pipeline(passes.CompactIds(), passes.StripDebug()),
    spvfast.Pipeline(passes.StripDebug(), passes.EliminateDead(), passes.Deduplicate(), passes.CompactIds()),
]
NEIGHBOURS = [spvfast.load(ROOT / "examples" / "shaders" / f"mesh.{stage}.spv") for stage in ("vert", "frag")]
refusals = contextlib.suppress(spvfast.Error)


def check(module):
    try:
        assert_fresh_index(module)
    except spvfast.Error as error:
        raise AssertionError("a result does not load again") from error


def run_text(module):
    spvfast.disassemble(module, handle_unknown_opcodes=True, comment=True, nested_indent=True)
    spvfast.disassemble(module, friendly_names=False)
    check(spvfast.assemble(spvfast.disassemble(module)))


def run_views(module):
    for instruction in module:
        module.uses(instruction.result_id or 0)
        repr(instruction)
    for function in module.functions:
        for block in function.blocks:
            list(block.successors), list(block.predecessors)
        control_flow(module, function.instruction.index)
    for struct in module.find(spvfast.Op.TypeStruct)[-3:]:
        member_extents(module, struct.result_id)


def run_reflection(module):
    facts = spvfast.reflect(module)
    json.dumps(facts.to_dict())
    for block in [*facts.descriptors, *facts.push_constants]:
        repr(block.dtype)


def run_trimming(module):
    fingerprints(module)
    for neighbour in NEIGHBOURS:
        with refusals:
            check(spvfast.trim_stages([module, neighbour], compact_locations=True)[0])


@cache
def validator_for(env, bits):
    """The targets take the bits from the high half of the generator's word."""
    return passes.Validate(env, **{name: True for bit, name in enumerate(SWITCHES) if bits >> bit & 1})


def run_validator(module):
    for env in ENVIRONMENTS:
        for finding in findings_of(module, validator_for(env, module.generator >> 16 & 0x7FF))[:5]:
            str(finding)


def run_edit(module):
    editor = module.edit()
    editor.constant(editor.type_int(32, 0), 7)
    for instruction in module[3::7]:
        editor.remove(instruction)
    check(editor.finish())


def binary(data):
    """The decoder, and behind it every pass, the disassembler, the views and reflection."""
    with refusals:
        module = spvfast.loads(data)
        assert_same_by_shapes_and_by_grammar(module.to_bytes())
        run_validator(module)
        for rewrite in PASSES:
            with refusals:
                check(rewrite(module))
        run_trimming(module)
        # These take longer, so each input gets one of them.
        [run_text, run_views, run_reflection, run_edit][module.generator % 4](module)


def validator(data):
    """Only the verdicts. That takes a fraction of the time of `binary`, and so gets further into the rules."""
    with refusals:
        module = spvfast.loads(data)
        for env in ENVIRONMENTS:
            raw_findings(module, validator_for(env, module.generator >> 16 & 0x7FF))


def optimizer(data):
    """Likewise for `body/`, the analyses of control flow, the optimiser and variants."""
    with refusals:
        module = spvfast.loads(data)
        for rewrite in OPTIMIZERS:
            with refusals:
                check(rewrite(module))
        check(*spvfast.variants(module, [{}], passes.Optimize(), workers=1))


def assembly(data):
    with refusals:
        module = spvfast.assemble(data.decode(errors="surrogateescape"), preserve_ids=len(data) % 2 == 1)
        check(module)
        spvfast.disassemble(module)


def linker(data):
    """The modules follow one another, each starting with the magic number."""
    with refusals:
        modules = [spvfast.loads(MAGIC + part) for part in data.split(MAGIC)[1:5]]
        choices = modules[0].generator if modules else 0
        options = {"create_library": bool(choices & 1), "allow_partial_linkage": bool(choices & 2)}
        check(spvfast.link(modules, use_highest_version=True, **options))


def seeds(target):
    """Our own fixtures, in the form that the target takes."""
    texts = [corpus.case_text(name) for name in corpus.case_names()]
    modules = [spvfast.assemble(text) for text in texts]
    modules += map(spvfast.load, sorted((ROOT / "examples" / "shaders").glob("*.spv")))
    if target is assembly:
        return [text.encode() for text in [*texts, *map(spvfast.disassemble, modules[len(texts) :])]]
    binaries = [module.to_bytes() for module in modules] + [spread_ids(module, 100_000) for module in modules[::3]]
    if target is linker:
        binaries = [first + second for first, second in zip(binaries, binaries[1:] + binaries[:1], strict=True)]
    return [data[:8] + bytes([choice]) + data[9:] for data in binaries for choice in range(4)]


def mutate_words(data, random):
    """Changes that mostly leave a module loadable, which byte-level ones seldom do."""
    words = memoryview(bytearray(data[: len(data) // 4 * 4])).cast("I").tolist()
    starts, at = [], 5
    while at < len(words) and words[at] >> 16:
        starts.append(at)
        at += 5 if words[at] == int.from_bytes(MAGIC, "little") else words[at] >> 16
    if not starts:
        return data
    start, other = random.choice(starts), random.choice(starts)
    length, other_length = words[start] >> 16, words[other] >> 16
    place = min(start + random.randrange(length), len(words) - 1)
    change = random.randrange(8)
    if change == 0:
        del words[start : start + length]
    elif change == 1:
        moved = words[start : start + length]
        words[start : start + length] = []
        where = other if other <= start else other - length
        words[where:where] = moved
    elif change == 2:
        words[start:start] = words[other : other + other_length]
    elif change == 3:
        words[start] = words[start] & 0xFFFF0000 | random.choice([words[other] & 0xFFFF, random.choice(OPCODES)])
    elif change == 4 and 1 < length < 0xFFFF:
        grow = random.randrange(2)
        words[start + length - 1 : start + length] = [words[place], random.randrange(1, 40)] if grow else []
        words[start] += 1 << 16 if grow else -1 << 16
    elif place != start:
        words[place] = random.choice([random.randrange(1, 60), random.choice(words), random.choice(EDGES)])
    return b"".join(word.to_bytes(4, "little") for word in words)


OPCODES = list(spvfast.Op)
EDGES = [0, 1, 31, 32, 33, 64, 0xFFFF, 0x10000, 4_000_000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF]
TARGETS = {target.__name__: target for target in (binary, validator, optimizer, assembly, linker)}
