"""Compares an output with what it must hold, where the output lies: on the GPU, or the host."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from acta_ray.devices.device import DeviceArray
from acta_ray.spec.arguments import Array
from acta_ray.spec.dtypes import DType, is_float
from acta_ray.spec.plan import Buffer

DEFAULT_RTOL = {
    # Room for a long sum taken in another order.
    "float64": 1e-10,
    "complex128": 1e-10,
    "float32": 1e-4,
    "complex64": 1e-4,
    # A few roundings; for fp8, one step.
    "float16": 4e-3,
    "bfloat16": 2e-2,
    "float8_e4m3fn": 0.125,
    "float8_e5m2": 0.25,
}
CHUNK_ELEMENTS = 1 << 24
_TYPICAL_SAMPLE = 1 << 16


@dataclass(frozen=True)
class Closeness:
    max_error: float | None  # the largest finite difference, over the largest expected magnitude
    mismatch: str | None


def _is_narrow(dtype: DType) -> bool:
    return is_float(dtype) and dtype.itemsize <= 2


@cache
def _decoding(xp: Any, dtype: DType) -> DeviceArray:
    """Every value of a narrow type by its bits, since CuPy has no arithmetic on fp8."""
    bits = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        return xp.asarray(bits.view(dtype).astype(np.float32))


def _as_stored(expected: Array, dtype: DType, exact: bool) -> Array:
    """Narrow floats stay in float32, and unless `exact`, unrounded: the error includes rounding."""
    if not is_float(dtype) and expected.dtype.kind == "f":
        expected = np.rint(expected)
    with np.errstate(invalid="ignore", over="ignore"):
        if not _is_narrow(dtype):
            return expected.astype(dtype)
        wide = expected.astype(np.float32)
        rounded = wide.astype(dtype).astype(np.float32)
    return rounded if exact else np.where(np.isinf(rounded), rounded, wide)


def _shown(value: Any) -> str:
    number = value.item()
    return str(int(number)) if isinstance(number, int) else f"{number:.9g}"


class Target:
    """One output's expected values, flat, and how near the output must come."""

    def __init__(self, buffer: Buffer, expected: Array, shape: tuple[int, ...]) -> None:
        self.name, self.dtype, self.shape = buffer.name, buffer.dtype, shape
        self.rtol = DEFAULT_RTOL.get(self.dtype.name, 0.0) if buffer.rtol is None else buffer.rtol
        self.values = _as_stored(expected.ravel(), self.dtype, not (self.rtol or buffer.atol))
        sizes = np.abs(self.values if is_float(self.dtype) else self.values.astype(np.float64))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        self.largest = float(sizes.max()) if sizes.size else 1.0
        # Where terms cancel, the error follows the size of the terms, not of the result.
        typical = np.median(sizes[:: 1 + sizes.size // _TYPICAL_SAMPLE]) if sizes.size else 0.0
        self.atol = self.rtol * float(typical) if buffer.atol is None else buffer.atol
        if buffer.atol is None and self.rtol and _is_narrow(self.dtype):  # rounding near zero
            self.atol = max(self.atol, float(ml_dtypes.finfo(self.dtype).smallest_subnormal) / 2)

    def compare(self, xp: Any, raw: DeviceArray, expected: DeviceArray) -> Closeness:
        """`raw` holds the output's bytes, and `expected` is `values` on the same device."""
        wrong_count, largest, first = 0, None, ""
        for start in range(0, self.values.size, CHUNK_ELEMENTS):
            wanted = expected[start : start + CHUNK_ELEMENTS]
            size = self.dtype.itemsize
            got = self._decode(xp, raw[start * size : (start + CHUNK_ELEMENTS) * size])
            with np.errstate(invalid="ignore", over="ignore"):
                wrong, gaps = self._judge(xp, got, wanted)
            largest = max(largest or 0.0, float(xp.where(xp.isfinite(gaps), gaps, 0).max()))
            count = int(xp.count_nonzero(wrong))
            if count and not wrong_count:
                at = int(wrong.argmax())
                index = ", ".join(map(str, np.unravel_index(start + at, self.shape)))
                first = f"{self.name}[{index}] is {_shown(got[at])}, not {_shown(wanted[at])}"
            wrong_count += count
        mismatch = f"{wrong_count} of {self.values.size} values of {self.name} differ: {first}"
        error = None if largest is None else largest / self.largest
        return Closeness(error, mismatch if wrong_count else None)

    def _decode(self, xp: Any, raw: DeviceArray) -> DeviceArray:
        if _is_narrow(self.dtype):
            return _decoding(xp, self.dtype)[raw.view(f"u{self.dtype.itemsize}").astype(np.int32)]
        return raw if self.dtype.kind == "b" else raw.view(self.dtype)

    def _judge(self, xp: Any, got: DeviceArray, wanted: DeviceArray) -> tuple[Any, Any]:
        same = got == wanted
        if is_float(self.dtype):
            same |= xp.isnan(got) & xp.isnan(wanted)
        else:
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
        gaps = xp.abs(got - wanted)
        if self.atol or self.rtol:
            same |= xp.isfinite(gaps) & (gaps <= self.atol + self.rtol * xp.abs(wanted))
        return ~same, gaps
