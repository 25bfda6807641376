"""Names for array types."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Mask = NDArray[Any]
# In kernels, a literal is passed as np.int64 so that Numba does not compile the callee again for it.
Index = Any
