"""BLAS's GEMM, in double precision. NumPy sees each column-major matrix as its transpose."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.inexact]


def _applied(matrix: Matrix, op: int) -> Matrix:
    wide = matrix.astype(np.result_type(matrix, np.float64))
    return (wide, wide.T, wide.T.conj())[op]


def gemm(
    c: Matrix, a: Matrix, b: Matrix, op_a: int, op_b: int, alpha: Matrix, beta: Matrix
) -> dict[str, Matrix]:
    product = _applied(b, op_b) @ _applied(a, op_a)
    scales = [complex(*s) if np.iscomplexobj(c) else float(s[0]) for s in (alpha, beta)]
    return {"c": scales[0] * product + (scales[1] * c if scales[1] else 0)}
