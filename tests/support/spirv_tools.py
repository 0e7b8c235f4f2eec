"""SPIRV-Tools in this process, through its C API. Modules go in and come out as bytes."""

import ctypes
import faulthandler
import os
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_bool, c_char_p, c_int, c_size_t, c_uint16, c_uint32, c_void_p
from functools import cache

from .recording import recorded
from .tools import installed

# spv_binary_to_text_options_t
COLOR, INDENT, SHOW_BYTE_OFFSET, NO_HEADER, FRIENDLY_NAMES = 1 << 2, 1 << 3, 1 << 4, 1 << 5, 1 << 6
COMMENT, NESTED_INDENT = 1 << 7, 1 << 8
# spv_operand_type_t: id, type id, result id, memory semantics id, scope id
ID_OPERAND_TYPES = range(1, 6)
PRESERVE_NUMERIC_IDS = 1 << 1


class Rejected(Exception):
    """The judge refuses its input."""


class Words(Structure):
    _fields_ = (("start", c_void_p), ("count", c_size_t))


class Diagnostic(Structure):
    _fields_ = (("position", c_size_t * 3), ("message", c_char_p))


class ParsedOperand(Structure):
    _fields_ = (("offset", c_uint16), ("count", c_uint16), ("type", c_int), ("number_format", c_int * 3))


class ParsedInstruction(Structure):
    _fields_ = (
        ("words", POINTER(c_uint32)),
        ("count", c_uint16),
        ("opcode", c_uint16),
        ("set", c_int),
        ("type_id", c_uint32),
        ("result_id", c_uint32),
        ("operands", POINTER(ParsedOperand)),
        ("operand_count", c_uint16),
    )


InstructionCallback = CFUNCTYPE(c_int, c_void_p, POINTER(ParsedInstruction))
MessageCallback = CFUNCTYPE(None, c_int, c_char_p, c_void_p, c_char_p)
_ignore_message = MessageCallback(lambda *_: None)

_SIGNATURES = {
    "spvParseTargetEnv": (c_bool, c_char_p, c_void_p),
    "spvContextCreate": (c_void_p, c_int),
    "spvBinaryParse": (c_int, c_void_p, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p, c_void_p),
    "spvBinaryToText": (c_int, c_void_p, c_char_p, c_size_t, c_uint32, c_void_p, c_void_p),
    "spvTextToBinaryWithOptions": (c_int, c_void_p, c_char_p, c_size_t, c_uint32, c_void_p, c_void_p),
    "spvValidatorOptionsCreate": (c_void_p,),
    "spvValidatorOptionsSetScalarBlockLayout": (None, c_void_p, c_bool),
    "spvValidatorOptionsSetFriendlyNames": (None, c_void_p, c_bool),
    "spvValidateWithOptions": (c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "spvOptimizerCreate": (c_void_p, c_int),
    "spvOptimizerSetMessageConsumer": (None, c_void_p, MessageCallback),
    "spvOptimizerRegisterPassFromFlag": (c_bool, c_void_p, c_char_p),
    "spvOptimizerOptionsCreate": (c_void_p,),
    "spvOptimizerOptionsSetRunValidator": (None, c_void_p, c_bool),
    "spvOptimizerRun": (c_int, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p),
    "spvOptimizerDestroy": (None, c_void_p),
    "spvBinaryDestroy": (None, c_void_p),
    "spvTextDestroy": (None, c_void_p),
    "spvDiagnosticDestroy": (None, c_void_p),
}


@cache
def library():
    loaded = ctypes.CDLL(str(installed("lib/libSPIRV-Tools-opt.so")))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
    return loaded


@cache
def _environment(name):
    number = c_int()
    assert library().spvParseTargetEnv(name.encode(), byref(number)), name
    return number.value


@cache
def context(environment="spv1.6"):
    return library().spvContextCreate(_environment(environment))


def _call(function, *arguments):
    """Call a function whose last parameter receives a diagnostic."""
    diagnostic = POINTER(Diagnostic)()
    status = function(*arguments, byref(diagnostic))
    message = diagnostic.contents.message.decode(errors="replace") if diagnostic else f"status {status}"
    library().spvDiagnosticDestroy(diagnostic)
    if status != 0:
        raise Rejected(message)


def _take(result, item_size, destroy):
    data = ctypes.string_at(result.contents.start, result.contents.count * item_size)
    destroy(result)
    return data


@recorded
def id_mask(data):
    """Per word, whether spvBinaryParse calls it an id."""
    mask = [False] * 5

    @InstructionCallback
    def visit(_, pointer):
        instruction, start = pointer.contents, len(mask)
        mask.extend([False] * instruction.count)
        for operand in instruction.operands[: instruction.operand_count]:
            mask[start + operand.offset] = operand.type in ID_OPERAND_TYPES
        return 0

    _call(library().spvBinaryParse, context(), None, data, len(data) // 4, None, visit)
    return mask


@recorded
def assemble(text, environment="spv1.6", preserve_ids=False):
    source = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    result = POINTER(Words)()
    options = PRESERVE_NUMERIC_IDS if preserve_ids else 0
    _call(library().spvTextToBinaryWithOptions, context(environment), source, len(source), options, byref(result))
    return _take(result, 4, library().spvBinaryDestroy)


@recorded
def disassemble(data, options=NO_HEADER):
    data, result = bytes(data), POINTER(Words)()
    _call(library().spvBinaryToText, context(), data, len(data) // 4, options, byref(result))
    return _take(result, 1, library().spvTextDestroy).decode(errors="surrogateescape")


@cache
def _validator_options(scalar_layout, friendly_names=True):
    options = library().spvValidatorOptionsCreate()
    library().spvValidatorOptionsSetScalarBlockLayout(options, scalar_layout)
    library().spvValidatorOptionsSetFriendlyNames(options, friendly_names)
    return options


@recorded
def validation_error(data, environment="spv1.6", scalar_layout=False):
    """What spirv-val says against a module, or None if it is valid."""
    data = bytes(data)
    words = Words(ctypes.cast(data, c_void_p), len(data) // 4)
    try:
        _call(library().spvValidateWithOptions, context(environment), _validator_options(scalar_layout), byref(words))
    except Rejected as error:
        return str(error)
    return None


def accepts(data, environment):
    """Only the verdict, as fast as spirv-val can give it."""
    words = Words(ctypes.cast(data, c_void_p), len(data) // 4)
    return (
        library().spvValidateWithOptions(context(environment), _validator_options(False, False), byref(words), None)
        == 0
    )


def _accepts_with(data, environment, switches):
    options = library().spvValidatorOptionsCreate()
    library().spvValidatorOptionsSetFriendlyNames(options, False)
    for name, value in switches.items():
        spelling = "AllowLocalSizeId" if name == "allow_localsizeid" else name.title().replace("_", "")
        getattr(library(), f"spvValidatorOptionsSet{spelling}")(c_void_p(options), c_bool(value))
    words = Words(ctypes.cast(data, c_void_p), len(data) // 4)
    return library().spvValidateWithOptions(context(environment), options, byref(words), None) == 0


def verdicts_in_a_child(trials, judge=_accepts_with):
    """For each tuple of arguments: the judge's verdict, or None if it crashes.

    The usual judge is spirv-val, which takes bytes, an environment and options.
    """
    library()  # A missing judge skips the test, which only the parent can do.
    verdicts = []
    while len(verdicts) < len(trials):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                faulthandler.disable()
                for trial in trials[len(verdicts) :]:
                    os.write(writing, bytes([judge(*trial)]))
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, "rb") as answers:
            verdicts += [*map(bool, answers.read()), None]
        os.waitpid(child, 0)
    return verdicts[: len(trials)]


def validate(data, environment="spv1.6", scalar_layout=False):
    error = validation_error(data, environment, scalar_layout)
    assert error is None, error


@cache
def _optimizer_options():
    options = library().spvOptimizerOptionsCreate()
    library().spvOptimizerOptionsSetRunValidator(options, False)
    return options


@recorded
def optimize(data, *flags):
    """What spirv-opt makes of a module, with its validator off. An optimizer's passes run only once."""
    tools, data, result = library(), bytes(data), POINTER(Words)()
    optimizer = tools.spvOptimizerCreate(_environment("spv1.6"))
    try:
        tools.spvOptimizerSetMessageConsumer(optimizer, _ignore_message)
        for flag in flags:
            assert tools.spvOptimizerRegisterPassFromFlag(optimizer, flag.encode()), flag
        if tools.spvOptimizerRun(optimizer, data, len(data) // 4, byref(result), _optimizer_options()) != 0:
            raise Rejected(f"spirv-opt {' '.join(flags)} failed")
    finally:
        tools.spvOptimizerDestroy(optimizer)
    return _take(result, 4, tools.spvBinaryDestroy)
