"""Output arrives whole, or the exit code says that it did not."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

from spvfast import Op, __version__
from tests.support.tools import ROOT, run_spvfast
from tests.support.words import binary, instruction

SAMPLE = ROOT / "examples" / "shaders" / "blur.comp.spv"
LARGE = binary(*[instruction(Op.SourceExtension, b"x" * 1000)] * 300)


def start(*arguments, unbuffered="", program=("-m", "spvfast"), **streams):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": unbuffered}
    command = [sys.executable, *program, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **{"stderr": subprocess.PIPE} | streams)


def finish(process):
    try:
        message = process.communicate(timeout=60)[1] or b""
    finally:
        process.kill()
    assert b"Traceback" not in message and b"Exception" not in message
    return process.returncode, message


@pytest.mark.parametrize("unbuffered", ["", "1"], ids=["buffered", "unbuffered"])
def test_a_short_write_is_a_failure(tmp_path, unbuffered):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    with open(tmp_path / "out", "wb") as out:
        code, message = finish(start("opt", SAMPLE, stdout=out, unbuffered=unbuffered, preexec_fn=limit))
    assert (code, message) == (1, b"spvfast: <stdout>: File too large\n")


@pytest.mark.parametrize("arguments", [["opt", SAMPLE], ["info", SAMPLE.parent], ["opt", "--help"], ["--version"]])
def test_a_full_disk_is_a_failure(arguments):
    with open("/dev/full", "wb") as full:
        code, message = finish(start(*arguments, stdout=full))
    assert code == 1 and message.count(b"No space left") == 1


def test_a_full_standard_error_does_not_change_the_exit_code(tmp_path):
    with open("/dev/full", "wb") as full:
        assert finish(start("opt", SAMPLE.parent, "-o", tmp_path, stderr=full))[0] == 0
        assert finish(start("opt", "absent.spv", "-o", tmp_path, stderr=full))[0] == 1


def test_a_closed_standard_output_is_a_failure():
    assert finish(start("opt", SAMPLE, preexec_fn=lambda: os.close(1)))[0] == 1


@pytest.mark.parametrize("unbuffered", ["", "1"], ids=["buffered", "unbuffered"])
def test_pipes_that_do_not_block_lose_nothing(unbuffered):
    (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()
    for descriptor in their_input, their_output:
        os.set_blocking(descriptor, False)
    process = start("opt", stdin=their_input, stdout=their_output, unbuffered=unbuffered)
    for descriptor in their_input, their_output:
        os.close(descriptor)
    with open(our_output, "wb") as sent:
        sent.write(LARGE[:100_000])  # This is more than a pipe holds, so the command has begun to read.
        sent.flush()
        time.sleep(0.05)
        sent.write(LARGE[100_000:])
    with open(our_input, "rb") as received:
        assert received.read() == LARGE
    assert finish(process) == (0, b"")


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_a_name_for_standard_output_adds_to_the_log(tmp_path, name, mode):
    (tmp_path / "link").symlink_to("/dev/stdout")
    with open(tmp_path / "build.log", mode, buffering=0) as log:
        log.write(b"before")
        assert finish(start("opt", SAMPLE, "-o", name, "--if-changed", stdout=log, cwd=tmp_path))[0] == 0
        log.write(b"after")
    assert (tmp_path / "build.log").read_bytes() == b"before" + SAMPLE.read_bytes() + b"after"


SIGNAL_BEFORE_THE_RENAME = """
import signal, sys
from spvfast.cli import main
number = int(sys.argv[1])
signal.signal(number, signal.SIG_DFL)
sys.addaudithook(lambda name, _: name in ("os.rename", "os.remove") and signal.raise_signal(number))
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_file_and_still_ends_the_process(tmp_path, number):
    process = start(number.value, "opt", SAMPLE, "-o", tmp_path / "out.spv", program=("-c", SIGNAL_BEFORE_THE_RENAME))
    assert finish(process) == (-number, b"")
    assert list(tmp_path.iterdir()) == []


def take_ctrl_c():
    """A test run in the background would pass on that it ignores the signal."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("command", ["opt", "reflect"])
def test_one_ctrl_c_ends_a_batch_that_waits_on_a_pipe(tmp_path, command):
    (tmp_path / "a.spv").write_bytes(LARGE)
    os.mkfifo(tmp_path / "b.spv")
    process = start(command, tmp_path, "-j2", "-o", tmp_path / "out", preexec_fn=take_ctrl_c)
    with open(tmp_path / "b.spv", "wb"):  # This returns once the command has opened it too.
        process.send_signal(signal.SIGINT)
        assert finish(process)[0] == 130
    assert len(list((tmp_path / "out").iterdir())) == 1


ENDLESS_WORK = """
import os, sys, time
from spvfast.cli import _cfg, main

def make(self, source):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

_cfg._Draw.make = make
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        (lambda command, worker: os.killpg(command, signal.SIGINT), 130),
        (lambda command, worker: os.kill(command, signal.SIGTERM), -signal.SIGTERM),
        (lambda command, worker: os.kill(worker, signal.SIGKILL), 1),
    ],
    ids=["ctrl-c", "terminated", "a worker dies"],
)
def test_no_worker_process_outlives_the_command(tmp_path, stop, code):
    for number in range(8):
        (tmp_path / f"{number}.spv").write_bytes(LARGE)
    options = {"stdout": subprocess.PIPE, "preexec_fn": take_ctrl_c, "start_new_session": True}
    forking = f"import multiprocessing; multiprocessing.set_start_method('fork'){ENDLESS_WORK}"
    process = start("cfg", tmp_path, "-j2", program=("-c", forking), **options)
    workers = {int(process.stdout.readline()) for _ in range(2)}
    assert len(workers - {process.pid}) == 2
    stop(process.pid, min(workers))
    assert finish(process)[0] == code  # It waits for the end of the pipes, which the workers hold too.


@pytest.mark.parametrize("command", ["opt", "reflect", "dis"])
def test_each_command_tells_the_version(command):
    assert (
        run_spvfast(command, "--version").stdout
        == run_spvfast("--version").stdout
        == f"spvfast {__version__}\n".encode()
    )
