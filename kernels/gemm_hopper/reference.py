"""A B^T. The rows of all three matrices are padded with zeros to a multiple of 16 bytes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def _padded(matrix: Floats) -> Floats:
    return np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % 8)))


def inputs(m: int, n: int, k: int, rng: np.random.Generator) -> dict[str, Floats]:
    a, b = (2 * rng.random((rows, k), np.float32) - 1 for rows in (m, n))
    return {"a": _padded(a), "b": _padded(b)}


def gemm_hopper(a: Floats, b: Floats) -> dict[str, Floats]:
    return {"c": _padded(a.astype(np.float32) @ b.astype(np.float32).T)}
