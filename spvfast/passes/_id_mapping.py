"""Check the mapping that `RemapIds` is given."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import ValidationError


def snapshot_mapping(mapping: Mapping[int, int] | ArrayLike) -> tuple[object, bytes, bytes]:
    """A copy that the caller cannot change, then its old ids and their new ids, as uint32 words."""
    if isinstance(mapping, Mapping):
        return dict(mapping), _words(list(mapping)).tobytes(), _words(list(mapping.values())).tobytes()
    new = _words(mapping)
    return new, np.arange(len(new), dtype=np.uint32).tobytes(), new.tobytes()


def _words(ids: ArrayLike) -> NDArray[np.uint32]:
    array = np.asarray(ids)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValidationError(f"RemapIds needs integers in a dict or a flat array, not {array.dtype} {array.shape}")
    words = array.astype(np.uint32)
    if (words != array).any():
        raise ValidationError(f"RemapIds was given {array[words != array][0]}, but ids range from 1 to 4294967294")
    return words
