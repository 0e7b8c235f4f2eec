"""Blocks, branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from .._nodes import statements as s
from .._nodes.types import u32
from ._scope import Scope
from ._text import Level, unary

Body: TypeAlias = Sequence[s.Statement]
_JUMPS = (s.Break, s.Continue, s.Return, s.Kill)


def _acts(body: Body) -> list[s.Statement]:
    return [statement for statement in body if not isinstance(statement, s.Emit | s.SourceLine)]


class Flow:
    def __init__(self, scope: Scope, write_block: Callable[[Body], None]) -> None:
        self._scope, self._write = scope, write_block
        self.in_continuing = False

    def block(self, node: s.Block) -> None:
        with self._scope.braces(""):
            self._write(node.body)

    def branch(self, node: s.If) -> None:
        scope, condition, accept, reject = self._scope, self._scope.term(node.condition), node.accept, node.reject
        if not _acts(accept):
            condition, accept, reject = unary("!", condition), reject, accept
        with scope.braces(f"if {condition}"):
            self._write(accept)
        if _acts(reject):
            self._otherwise(reject)

    def _otherwise(self, body: Body) -> None:
        scope, lines = self._scope, self._scope.lines
        lines[-1] += " else {"
        start, acts = len(lines), _acts(body)
        is_chain = len(acts) == 1 and isinstance(acts[0], s.If) and acts[0] is body[-1]
        with scope.indented():
            self._write(body[:-1] if is_chain else body)
            if is_chain and len(lines) > start:
                self._write(acts)
        if is_chain and len(lines) == start:
            self._write(acts)
            lines[start - 1] = lines[start - 1].removesuffix("{") + lines[start].lstrip()
            lines[start] = ""
        else:
            scope.line("}")

    def loop(self, node: s.Loop) -> None:
        scope = self._scope
        with scope.braces("loop"):
            self._write(node.body)
            if _acts(node.continuing) or node.break_if is not None:
                outer, self.in_continuing = self.in_continuing, True
                with scope.braces("continuing"):
                    self._write(node.continuing)
                    if node.break_if is not None:
                        scope.line(f"break if {scope.term(node.break_if)};")
                self.in_continuing = outer

    def switch(self, node: s.Switch) -> None:
        scope, suffix = self._scope, "u" if self._scope.types[node.selector] is u32 else ""
        arms: list[tuple[str, s.SwitchCase]] = []
        labels = []
        for case in node.cases:
            labels.append("default" if case.value is None else f"{case.value}{suffix}")
            if _acts(case.body) or not case.fall_through:
                arms.append(("default" if labels == ["default"] else f"case {', '.join(labels)}", case))
                labels = []
        head = f"switch {scope.term(node.selector).within(Level.SUM)}"
        if any(_runs_on(case) for _, case in arms):
            self._switch_with_fall_through(head, arms)
            return
        with scope.braces(head):
            for label, case in arms:
                with scope.braces(label):
                    self._write(case.body[:-1] if case.body and isinstance(case.body[-1], s.Break) else case.body)

    def _switch_with_fall_through(self, head: str, arms: list[tuple[str, s.SwitchCase]]) -> None:
        """Find the first case to run, and then run those from there on, in a switch that a ``break`` can leave."""
        scope, first = self._scope, self._scope.temporary()
        scope.line(f"var {first}: i32;")
        with scope.braces(head):
            for index, (label, _) in enumerate(arms):
                scope.line(f"{label} {{ {first} = {index}; }}")
        with scope.braces(f"switch {first}"), scope.braces("default"):
            for index, (_, case) in enumerate(arms):
                with scope.braces(f"if {first} <= {index}"):
                    self._write(case.body if case.fall_through else (*case.body, s.Break()))


def _runs_on(case: s.SwitchCase) -> bool:
    return case.fall_through and not any(isinstance(statement, _JUMPS) for statement in case.body)
