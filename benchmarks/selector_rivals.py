"""The libraries' own operations for selector_quality.py, ready to queue on the default stream."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any

COPY = "device copy"
COPY_BYTES = 1 << 29
"""Read, and as many written."""

Operation = Callable[[], Any]


def operation(xp: Any, ones: Callable[..., Any], name: str, size: Mapping[str, Any]) -> Operation:
    """`xp` is CuPy, PyTorch or NumPy, and `ones` makes its float32 arrays."""
    if name in ("matvec", "matmul", "matmul_reduce"):
        m, k, columns = size["m"], size["k"], [size["n"]] if "n" in size else []
        a, b, c = ones((m, k)), ones((k, *columns)), ones((m, *columns))
        product = partial(xp.matmul, a, b, out=c)
        return (lambda: product().sum()) if name == "matmul_reduce" else product
    x, y, out = (ones((size["n"],)) for _ in range(3))

    def series(value: Any) -> Any:
        total = 1 / (size["degree"] + 1)
        for power in reversed(range(size["degree"])):
            total = total * value + 1 / (power + 1)
        return total

    return {
        "dot": partial(xp.dot, x, y),
        "elementwise": partial(xp.multiply, x, y, out=out),
        "sum_vectors": partial(xp.add, x, y, out=out),
        "elementwise_k": partial(xp.fuse()(series) if hasattr(xp, "fuse") else series, x),
    }[name]


def _cupy(name: str, size: Mapping[str, Any]) -> Operation:
    cupy = import_module("cupy")
    return operation(cupy, partial(cupy.ones, dtype="f"), name, size)


def _torch(name: str, size: Mapping[str, Any]) -> Operation:
    torch = import_module("torch")
    torch.backends.cuda.matmul.allow_tf32 = False
    return operation(torch, partial(torch.ones, device="cuda"), name, size)


def _cublas(name: str, size: Mapping[str, Any]) -> Operation | None:
    cupy, cublas = import_module("cupy"), import_module("cupy.cublas")
    ones = partial(cupy.ones, dtype="f")
    if name in ("dot", "sum_vectors"):
        x, y = ones(size["n"]), ones(size["n"])
        dot = partial(cublas.dot, x, y, out=ones(()))
        return dot if name == "dot" else partial(cublas.axpy, 1.0, x, y)
    if name not in ("matvec", "matmul"):
        return None
    m, k = size["m"], size["k"]
    if name == "matvec":
        return partial(cublas.gemv, "N", 1.0, ones((m, k)), ones(k), 0.0, ones(m))
    n = size["n"]
    return partial(cublas.gemm, "N", "N", ones((m, k)), ones((k, n)), out=ones((m, n)))


def _copy(name: str, size: Mapping[str, Any]) -> Operation:
    cupy = import_module("cupy")
    source, target = cupy.ones(COPY_BYTES, "u1"), cupy.ones(COPY_BYTES, "u1")
    return lambda: target.data.copy_from_device_async(source.data, COPY_BYTES)


def rivals(name: str, size: Mapping[str, Any]) -> dict[str, Operation]:
    """Those that run here. Each has run once, so that none compiles or allocates when timed."""
    ready = {}
    for title, make in {"CuPy": _cupy, "PyTorch": _torch, "cuBLAS": _cublas, COPY: _copy}.items():
        try:
            if made := make(name, size):
                made()
                ready[title] = made
        except Exception as error:  # each library has its own way to say that a part is missing
            print(f"{title} is left out of {name}: {error!r}", file=sys.stderr)
    return ready
