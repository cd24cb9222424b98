import numpy as np
import pytest

from acta_ray.measure import closeness
from acta_ray.measure.closeness import DEFAULT_RTOL, Target
from acta_ray.measure.memory import as_bytes
from tests.descriptions import X, Y, planned, twice

NAN, INF = float("nan"), float("inf")


def compare(dtype, got, expected, own=None, **changes):
    buffer = planned(twice(args=[Y | {"dtype": dtype, "tolerance": own}], **changes)).buffers[0]
    actual = np.array(got).astype(buffer.dtype)
    target = Target(buffer, np.array(expected), actual.shape)
    return target.compare(np, as_bytes(actual), target.values)


@pytest.mark.parametrize("dtype", DEFAULT_RTOL)
def test_rounding_passes_and_a_few_tolerances_do_not(dtype):
    exact = np.random.default_rng(0).standard_normal(2000)
    assert compare(dtype, exact, exact).mismatch is None
    assert compare(dtype, exact * (1 + 4 * DEFAULT_RTOL[dtype]), exact).mismatch


def test_the_default_follows_the_scale_of_the_output():
    assert compare("float32", [0, 0, 0], [1e-20, 2e-20, 3e-20]).mismatch
    assert compare("float32", [1e6, 2e6, 1], [1e6, 2e6, 0]).mismatch is None


def test_a_narrow_type_may_overflow_and_underflow():
    assert compare("float16", [INF, -INF], [1e5, -1e5]).mismatch is None
    assert compare("float16", [0, 0], [1e-9, 2e-9]).mismatch is None


def test_no_tolerance_means_correctly_rounded():
    assert compare("bfloat16", [0.1], [0.1], {"rtol": 0}).mismatch is None
    assert compare("bfloat16", [0.1005], [0.1], {"rtol": 0}).mismatch


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "e5m2"])
def test_nan_and_infinity_match_only_themselves(dtype):
    values = [NAN, INF, -INF, 1]
    for got in range(4):
        for wanted in range(4):
            result = compare(dtype, [values[got]], [values[wanted]], {"rtol": 10, "atol": 10})
            assert (result.mismatch is None, result.max_error) == (got == wanted, 0)


def test_whole_numbers_are_exact_at_any_size():
    result = compare("int64", [2**60 + 1], [2**60], tolerance={"rtol": 0.5})
    assert f"is {2**60 + 1}, not {2**60}" in result.mismatch
    assert compare("uint8", [0], [1], {"atol": 1}).mismatch is None
    assert compare("uint8", [255], [0], {"atol": 1}).mismatch
    assert compare("int32", [3], [2.9999999]).mismatch is None
    assert "y[1] is 0, not 1" in compare("bool", [True, False], [True, True]).mismatch


def test_an_arguments_tolerance_comes_before_its_types_and_that_before_the_general():
    tolerance = {"rtol": 0.1, "half": {"rtol": 0.2}}
    own = X | {"name": "own", "dtype": "f16", "tolerance": {"rtol": 0.3}}
    kernel = twice(args=[Y, X | {"dtype": "f16"}, own], tolerance=tolerance)
    assert [buffer.rtol for buffer in planned(kernel).buffers] == [0.1, 0.2, 0.3]


def test_the_error_and_the_first_mismatch_span_chunks(monkeypatch):
    monkeypatch.setattr(closeness, "CHUNK_ELEMENTS", 2)
    result = compare("float32", [[1, 2, 3], [5, 5, -8]], [[1, 2, 3], [4, 5, -10]])
    assert result.mismatch == "2 of 6 values of y differ: y[1, 0] is 5, not 4"
    assert result.max_error == pytest.approx(0.2)
