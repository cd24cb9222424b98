"""The matrix kernels, in float64. Rows of their inputs are padded to a multiple of 16 bytes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def matvec(a: Floats, x: Floats, k: int) -> dict[str, Floats]:
    return {"y": np.einsum("ij,j", a[:, :k], x, dtype=np.float64)}


def matmul(a: Floats, b: Floats, n: int, k: int) -> dict[str, Floats]:
    return {"c": a[:, :k].astype(np.float64) @ b[:, :n].astype(np.float64)}


def matmul_reduce(total: Floats, a: Floats, bt: Floats, k: int) -> dict[str, Floats]:
    product = a[:, :k].astype(np.float64) @ bt[:, :k].T.astype(np.float64)
    return {"total": total + product.sum()}
