"""The dot product, summed in float64."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def dot(total: Floats, x: Floats, y: Floats) -> dict[str, Floats]:
    return {"total": total + np.einsum("i,i", x, y, dtype=np.float64)}
