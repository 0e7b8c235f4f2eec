"""The three ways in which an access chain gets its result type."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..enums import StorageClass
from ..errors import ValidationError


class AccessTypeAdjustment:
    """How the result type of an access chain follows from the IR type of its expression.

    - ``NONE``: the expression is a pointer, and the chain has its type.
    - ``IntroducePointer(storage_class)``: the expression is a value, and the chain points to one. It is an element
      of an array of images or samplers, or part of a value that was stored in a variable in order to index it.
    - ``UseStd140CompatType``: the expression is a uniform pointer, and the chain points to its pointee's std140 twin.

    All are hashable and can be patterns in a ``match``. ``storage_class`` is None except in ``IntroducePointer``.
    """

    __slots__ = ()

    NONE: ClassVar[AccessTypeAdjustment]
    IntroducePointer: ClassVar[type[IntroducePointer]]
    UseStd140CompatType: ClassVar[AccessTypeAdjustment]


@dataclass(frozen=True, slots=True)
class IntroducePointer(AccessTypeAdjustment):
    """The chain is a pointer in ``storage_class`` to the expression's type."""

    storage_class: StorageClass

    def __post_init__(self) -> None:
        if not isinstance(self.storage_class, StorageClass):
            raise ValidationError(f"the storage class is {self.storage_class!r}; it must be a StorageClass")

    def __repr__(self) -> str:
        return f"AccessTypeAdjustment.IntroducePointer(StorageClass.{self.storage_class})"


@dataclass(frozen=True, slots=True)
class _Singleton(AccessTypeAdjustment):
    name: str
    storage_class: ClassVar[None] = None

    def __repr__(self) -> str:
        return f"AccessTypeAdjustment.{self.name}"

    def __reduce__(self) -> str:
        return repr(self)


AccessTypeAdjustment.NONE = _Singleton("NONE")
AccessTypeAdjustment.IntroducePointer = IntroducePointer
AccessTypeAdjustment.UseStd140CompatType = _Singleton("UseStd140CompatType")
