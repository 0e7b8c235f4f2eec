"""`spvfast val`."""

from __future__ import annotations

import argparse

from .._native.validate.validator import Validate, findings_of
from ..errors import ParseError
from ..module import Module
from ._batch import Job, Product, Source, add_file_arguments, run_job
from ._io import read_input, text_of
from ._validator_flags import add_validator_flags, validator_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..validation import Finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A valid module prints nothing. The exit code is 1 if any module is invalid."
    add_file_arguments(parser, default="standard output")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each module, valid or not")
    add_validator_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_job(_Validate(arguments), arguments)


class _Validate(Job):
    can_join = True
    is_native = True

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._env, self._is_strict, self._as_json = arguments.target_env, arguments.strict, arguments.json
        self._check = Validate(self._env, **validator_options(arguments))
        self.suffix = ".json" if self._as_json else ".txt"

    def make(self, source: Source) -> Product:
        try:
            findings = findings_of(Module(read_input(source.path)), self._check)
        except ParseError as error:
            from ..validation import Finding

            findings = [Finding("error", "parse", error.offset, error.message)]
        is_valid = not any(finding.severity == "error" or self._is_strict for finding in findings)
        path = "<stdin>" if source.path == "-" else source.path
        return Product(
            self._json(path, is_valid, findings) if self._as_json else _text(path, findings), passed=is_valid
        )

    def _json(self, path: str, is_valid: bool, findings: list[Finding]) -> bytes:
        import json

        listed = [{**each._asdict(), "source": each.source and each.source._asdict()} for each in findings]
        return f"{json.dumps({'path': path, 'env': self._env, 'valid': is_valid, 'findings': listed})}\n".encode()


def _text(path: str, findings: list[Finding]) -> bytes:
    shown = [str(finding).split("\n") for finding in findings]
    return text_of(line for first, *rest in shown for line in [f"{path}: {first}", *rest])
