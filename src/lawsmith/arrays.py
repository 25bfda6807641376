"""Names for array types, and the one operation on them that every layer needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Mask = NDArray[Any]
# In kernels, a literal is passed as np.int64 so that Numba does not compile the callee again for it.
Index = Any


def finite_or_zero(values: Floats) -> Floats:
    """A root's slope at zero is infinite, and says nothing."""
    return np.where(np.isfinite(values), values, 0.0)
