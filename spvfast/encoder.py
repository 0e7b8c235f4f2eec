"""The raw encoder."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native.build.encoder import EncoderBase
from ._support.versions import version_word
from .errors import ValidationError
from .module import Module

__all__ = ["Encoder"]


class Encoder(EncoderBase):
    """Appends instructions to a growing word stream exactly as it is told to, without consulting the grammar."""

    def __init__(self, *, version: tuple[int, int] = (1, 0), generator: int = 0) -> None:
        super().__init__(version_word(version), int(_words(generator, "generator")))

    def instructions(self, opcodes: ArrayLike, operands: ArrayLike, *, counts: ArrayLike | None = None) -> None:
        """Append many instructions from arrays of words. `opcodes` holds one for each, or one for all.

        `operands` has a row per instruction; or it is flat, and `counts` says how many of its words each takes.
        """
        words = _words(operands, "operands")
        if words.ndim != (2 if counts is None else 1):
            raise ValidationError(f"operands has shape {words.shape}; give a row per instruction, or flat with counts")
        lengths = _words(np.full(len(words), words.shape[1]) if counts is None else counts, "counts").ravel()
        codes = _words(opcodes, "opcodes").ravel()
        if codes.size not in (1, lengths.size):
            raise ValidationError(f"there are {codes.size} opcodes for {lengths.size} instructions")
        self._append_packed(np.broadcast_to(codes, lengths.shape).tobytes(), lengths.tobytes(), words.tobytes())

    def to_bytes(self, *, bound: int) -> bytes:
        """The words so far, unchecked, behind a header with this id bound."""
        return self._bytes_with_bound(int(_words(bound, "bound")))

    def finish(self) -> Module:
        """The module so far, with a bound just above its highest id."""
        draft = Module(self._bytes_with_bound(0))
        return Module(self.to_bytes(bound=int(draft.words.max(where=draft.id_mask, initial=0)) + 1))


def _words(values: ArrayLike, name: str) -> NDArray[np.uint32]:
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iu" or int(array.min()) < -(2**31) or int(array.max()) >= 2**32):
        raise ValidationError(f"{name} must hold integers that fit one word each")
    return array.astype(np.uint32, copy=False)
