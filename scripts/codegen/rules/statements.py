"""Translate the statements under a signature, or in a `rules` block, to C."""

import ast
import json
import re
import zlib

from .expressions import Code, Function, Operands, Scope, Vocabulary, parse
from .phrases import Phrases, in_words
from .reading import RuleError, Statement, blaming

MOST_ARGUMENTS = 5
_IS_A = re.compile(r"([\w.()\[\] +*,-]+?) is an? (.+)")


class Translator:
    """The C code returns 0 if all is well, 1 after it has added a finding, and -1 if it has raised an error."""

    def __init__(self, vocabulary: Vocabulary, kinds: list[str]) -> None:
        self.vocabulary = vocabulary
        self.kinds = kinds
        self.phrases = Phrases(vocabulary)
        self.procedures: dict[str, Function] = {}

    def block(self, statements: list[Statement], scope: Scope) -> str:
        scope = dict(scope)
        lines = []
        for statement in statements:
            with blaming(statement):
                lines.append(self._statement(statement.text, statement.block, scope))
        return "{\n" + "\n".join(lines) + "\n}"

    def expect(self, phrase: str, subject: str, scope: Scope, message: str) -> str:
        """Check an id against a phrase, or against the `rules` of that name. `message` leads up to "but it must be"."""
        if procedure := self.procedures.get(phrase.replace(" ", "_")):
            return f"OBEY({procedure.c_name}(v, {subject}));"
        phrase = self.phrases.spelled_out(phrase)
        text = json.dumps(f"{message}, but it must be {in_words(phrase, scope)}")
        return f"if (!{self.phrases.translate(phrase, subject, scope)}) return fail1(v, {text}, {subject});"

    def c(self, expression: str, scope: Scope) -> str:
        return self.vocabulary.translate(parse(expression), scope).c

    def _statement(self, text: str, block: list[Statement], scope: Scope) -> str:
        if match := re.fullmatch(r"(?:(if|elif) (.+?)|else):(?: (.+))?", text):
            body = self.block(block if match[3] is None else [Statement(match[3], "its end", 0)], scope)
            test = f"if ({self.c(match[2], scope)}) " if match[1] else ""
            return f"{'' if match[1] == 'if' else 'else '}{test}{body}"
        if match := re.fullmatch(r"for (\w+) in (.+):", text):
            return self._loop(match[1], match[2], block, scope)
        if block:
            raise RuleError("nothing may be indented under this statement")
        if text.startswith("refuse "):
            return self._failure(text.removeprefix("refuse "), scope)
        condition, _, message = text.partition(" -- ")
        return self._check(condition, message, scope) if message else self._action(text, scope)

    def _action(self, text: str, scope: Scope) -> str:
        if text == "done":
            return "return 0;"
        if match := re.fullmatch(r"remember (.+) = (.+)", text):
            return f"if (remember(v, {self._keys(match[1], 3, scope)}, {self.c(match[2], scope)}) < 0) return -1;"
        if match := re.fullmatch(r"(let )?(\w+) = (.+)", text):
            return self._assignment(match[2], match[3], bool(match[1]), scope)
        if match := re.fullmatch(r"apply (\w+)\((.+)\)", text):
            return f"OBEY(apply_rules(v, {self.kinds.index(match[1])}, {self._keys(match[2], 2, scope)}));"
        if match := _IS_A.fullmatch(text):
            if not re.fullmatch(r"\w+", match[1]):
                raise RuleError("only a plain name goes without a message")
            is_result = match[1] == "R"
            lead = "result-type: the result type is {0:type}" if is_result else "operand-type: an operand is {0:what}"
            return self.expect(match[2], self.c(match[1], scope), scope, lead)
        if text.startswith("only in "):
            return self._check(text, "stage: the instruction", scope)
        call = parse(text.removeprefix("try "))
        if not isinstance(call, ast.Call) or not (procedure := self.procedures.get(ast.unparse(call.func))):
            raise RuleError("this is no call of rules, and a condition needs a message behind --")
        code = f"{procedure.c_name}(v{self.vocabulary.arguments(procedure, call.args, scope)})"
        return f"if ({code} < 0) return -1;" if text.startswith("try ") else f"OBEY({code});"

    def _assignment(self, name: str, expression: str, is_new: bool, scope: Scope) -> str:
        code = self.vocabulary.translate(parse(expression), scope)
        if is_new:
            scope[name] = Code(f"let_{name}", code.kind)
            return f"uint64_t let_{name} = {code.c};"
        if name in self.vocabulary.registers:
            return f"do_set_register(v, {self.vocabulary.registers[name][0]}, {code.c});"
        return f"{self.c(name, scope)} = {code.c};"

    def _keys(self, text: str, count: int, scope: Scope) -> str:
        keys = [self.vocabulary.translate(key, scope).c for key in self.vocabulary.members(parse(text))]
        if len(keys) > count:
            raise RuleError(f"at most {count} values may stand here")
        return ", ".join(keys + ["0"] * (count - len(keys)))

    def _check(self, condition: str, message: str, scope: Scope) -> str:
        if match := re.fullmatch(r"only in (.+)", condition):
            allowed = f"Stage({' | '.join(ast.unparse(name) for name in self.vocabulary.members(parse(match[1])))})"
            message += f" is allowed only in {{{allowed}}} shaders, but is used in a {{stages & ~{allowed}}} shader"
            condition = f"not stages & ~{allowed}"
        if match := re.fullmatch(r"unique (.+)", condition):
            seen = f"remember(v, {zlib.crc32(message.encode()) | 1 << 31}u, {self._keys(match[1], 2, scope)}, 1)"
            return f"switch ({seen}) {{ case 0: break; case -1: return -1; default: {self._failure(message, scope)} }}"
        if match := _IS_A.fullmatch(condition):
            phrase = self.phrases.spelled_out(match[2])
            message += f" is {{{match[1]}!what}}, but it must be {in_words(phrase, scope)}"
            test = self.phrases.translate(phrase, self.c(match[1], scope), scope)
            return f"if (!{test}) {self._failure(message, scope)}"
        return f"if (!({self.c(condition, scope)})) {self._failure(message, scope)}"

    def _failure(self, message: str, scope: Scope) -> str:
        arguments: list[str] = []

        def placeholder(match: re.Match[str]) -> str:
            expression, _, style = match[1].rpartition("!") if re.search(r"!\w+$", match[1]) else (match[1], "", "")
            code = self.vocabulary.translate(parse(expression), scope)
            if code.c not in arguments:
                arguments.append(code.c)
            return f"{{{arguments.index(code.c)}:{style or code.kind}}}"

        if not re.match(r"[a-z0-9-]+( \S+-(\d{5}|\S+!vuid}))?: ", message):
            raise RuleError("a message starts with its rule's name, any VUID, and a colon")
        text = json.dumps(re.sub(r"\{(.+?)\}", placeholder, message))
        if len(arguments) > MOST_ARGUMENTS:
            raise RuleError(f"a message shows at most {MOST_ARGUMENTS} values")
        return f"return fail{len(arguments)}({', '.join(['v', text, *arguments])});"

    def _loop(self, name: str, over: str, block: list[Statement], scope: Scope) -> str:
        """Within a loop over operands, `index` counts them from 0."""
        counter = f"{name}_index"
        inner: Scope = dict(scope)
        if isinstance(operands := scope.get(over), Operands):
            limit, inner[name] = self.c(f"len({over})", scope), Code(f"w[{operands.start} + {counter}]", "id")
            inner["index"] = Code(counter)
        else:
            limit, inner[name] = self.c(over.removeprefix("range"), scope), Code(counter)
        return f"for (uint64_t {counter} = 0; {counter} < {limit}; {counter}++) {self.block(block, inner)}"
