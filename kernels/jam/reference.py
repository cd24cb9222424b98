"""The unroll-and-jam kernels, in float64."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
BODIES_AT_ONCE = 64


def matvec(a: Floats, x: Floats) -> dict[str, Floats]:
    return {"y": np.einsum("ij,j", a, x, dtype=np.float64)}


def matmul(a: Floats, b: Floats) -> dict[str, Floats]:
    return {"c": a.astype(np.float64) @ b.astype(np.float64)}


def conv2d(image: Floats, weights: Floats, height: int, width: int) -> dict[str, Floats]:
    out = np.zeros((height, width))
    for (dy, dx), weight in np.ndenumerate(weights.astype(np.float64)):
        out += weight * image[dy : dy + height, dx : dx + width]
    return {"out": out}


def nbody(bodies: Floats, softening: float) -> dict[str, Floats]:
    places, masses = bodies[:, :3].astype(np.float64), bodies[:, 3].astype(np.float64)
    # |p - q|^2 + softening as one product, so that the n^2 pairs go through BLAS.
    squares, ones = (places**2).sum(axis=1), np.ones(len(places))
    left = np.column_stack([-2 * places, squares + softening, ones])
    right = np.vstack([places.T, ones, squares])
    moments = np.column_stack([places, ones]) * masses[:, None]
    accelerations = np.zeros((len(places), 4))
    for start in range(0, len(places), BODIES_AT_ONCE):
        some = slice(start, start + BODIES_AT_ONCE)
        distances = left[some] @ right
        sums = (1 / (distances * np.sqrt(distances))) @ moments
        accelerations[some, :3] = sums[:, :3] - places[some] * sums[:, 3:]
    return {"accelerations": accelerations}
