"""`TrimCapabilities`."""

from functools import cache

from .. import enums
from .._constants import Table
from .._native.chain import Pass
from .._native.vocabulary import vocabulary
from ..enums import Capability, Op
from ..grammar import describe
from ..module import Module
from ._capability_rules import TRIMMABLE, Word, needed_beyond_the_grammar
from ._options import require_module
from ._patch import Patch


class TrimCapabilities(Pass):
    """Remove the capabilities that are provably unused, and the extensions that only they needed.

    A capability stays if its uses cannot all be recognised, and all stay if the module has words that the grammar
    does not explain.
    """

    def __init__(self) -> None:
        super().__init__()

    def __call__(self, module: Module) -> Module:
        table = Table(require_module(module, self))
        declarations = module.find(Op.Capability)
        declared = {table.row(declaration)[1] for declaration in declarations}
        if not declared & TRIMMABLE or not all(map(Capability.from_u32, declared)):
            return module
        if (words := vocabulary(module)) is None:
            return module
        unused = _unused(declared, set(words), table)
        if not unused:
            return module
        patch = Patch(module)
        for declaration in declarations:
            if table.row(declaration)[1] in unused:
                patch.remove(declaration)
        needless = _extensions(_as_words(unused)) - _extensions({*words, *_as_words(declared - unused)})
        for extension in module.find(Op.Extension):
            if extension.operands[0] in needless:
                patch.remove(extension)
        return patch.finish()


def _unused(declared: set[int], words: set[Word], table: Table) -> set[int]:
    needed = needed_beyond_the_grammar(words, table).union(*(_requirements(word)[0] for word in words))
    staying = {capability for capability in declared if capability in needed or capability not in TRIMMABLE}
    provided = frozenset[int]().union(*map(_implied, staying))
    return {
        capability
        for capability in declared - staying
        if all(implied in TRIMMABLE and implied not in needed for implied in _implied(capability) - provided)
    }


def _as_words(capabilities: set[int]) -> set[Word]:
    return {("Capability", implied) for capability in capabilities for implied in _implied(capability)}


def _extensions(words: set[Word]) -> set[str]:
    return {extension for word in words for extension in _requirements(word)[1]}


@cache
def _requirements(word: Word) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The capabilities and the extensions, any one of which enables it."""
    enum, value = word
    if value is None:
        return (), ()
    description = describe(getattr(enums, enum)(value))
    return description.capabilities, description.extensions


@cache
def _implied(capability: int) -> frozenset[int]:
    """Itself too."""
    return frozenset([capability]).union(*map(_implied, _requirements(("Capability", capability))[0]))
