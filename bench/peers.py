"""The peer's side of the races, with as little Python around each call as it allows."""

from tests.support import spirv_tools


def parse_all(binaries):
    """spvBinaryParse with no callbacks: it checks and classifies every operand, and keeps nothing."""
    parse, context = spirv_tools.library().spvBinaryParse, spirv_tools.context()

    def run():
        for data in binaries:
            assert parse(context, None, data, len(data) // 4, None, None, None) == 0

    return run


def optimize_all(binaries, *flags):
    def run():
        for data in binaries:
            spirv_tools.optimize(data, *flags)

    return run


def whole_job(data):
    """Validate, -O, strip, compact and validate. Returns whether it gets as far as the last step.

    That verdict does not count, since spirv-opt's --strip-debug breaks modules that have shader debug info.
    """
    if not spirv_tools.accepts(data, "vulkan1.3"):
        return False
    try:
        spirv_tools.accepts(spirv_tools.optimize(data, "-O", "--strip-debug", "--compact-ids"), "vulkan1.3")
    except spirv_tools.Rejected:
        return False
    return True


def validate_all(binaries, environment):
    """With friendly names off, which only its messages would use."""

    def run():
        for data in binaries:
            assert spirv_tools.accepts(data, environment)

    return run
