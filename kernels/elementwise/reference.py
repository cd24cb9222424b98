"""The element-by-element kernels."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def elementwise(x: Floats, y: Floats) -> dict[str, Floats]:
    return {"out": x * y}


def sum_vectors(x: Floats, y: Floats) -> dict[str, Floats]:
    return {"out": x + y}


def elementwise_k(x: Floats, degree: int) -> dict[str, Floats]:
    out = np.full(x.shape, 1 / (degree + 1))
    for power in reversed(range(degree)):
        out *= x
        out += 1 / (power + 1)
    return {"out": out}
