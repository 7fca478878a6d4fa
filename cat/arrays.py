"""Names for the array types that kernels take."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.int32]
Bytes = NDArray[np.int8]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]

# Listed, since what `NDArray[...]` holds inside differs between NumPy's releases.
DTYPES: dict[Any, type[np.generic]] = {
    Floats: np.float64,
    Ints: np.int64,
    Indices: np.int32,
    Bytes: np.int8,
    Words: np.uint64,
    Flags: np.bool_,
}

Scalar = TypeVar("Scalar", bound=np.generic)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Lock an array that results or banks share with their callers."""
    array.flags.writeable = False
    return array
