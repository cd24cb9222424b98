from pathlib import Path

import numpy as np
import pytest

from acta_ray.errors import UsageError
from acta_ray.lookup.inference import infer_problem
from acta_ray.lookup.signature import Signature
from acta_ray.spec.kernel import load_kernel
from tests.lookup.kernels import SAXPY
from tests.support import H100


def infer(problem, shape, given, dtype="float32", **keywords):
    args = [{"name": "y", "dtype": dtype, "shape": shape, "role": "out"}]
    changes = {"problem": problem, "args": args, "defines": {"WIDE": "n + 6"}}
    kernel = load_kernel({**SAXPY, **changes}, Path.cwd(), "test")
    signature = Signature(kernel)
    call = signature.bind([np.empty(given, np.float32)], keywords)
    return infer_problem(kernel, signature, call, H100, [kernel.problem])


@pytest.mark.parametrize(
    ("problem", "shape", "given", "expected"),
    [
        ({"n": 1}, ["n + 2", "n + 2"], (7, 7), {"n": 5}),
        ({"n": 1}, ["n * n"], (49,), {"n": 7}),
        ({"n": 1}, ["WIDE"], (10,), {"n": 4}),
        ({"n": 1, "m": 1}, ["n * m", "m"], (12, 3), {"n": 4, "m": 3}),
        ({"n": 1, "m": "2 * n"}, ["n"], (4,), {"n": 4, "m": 8}),
        ({"n": 1, "m": "2 * n"}, ["m"], (6,), {"n": 3, "m": 6}),
        ({"n": 1, "steps": 9}, ["n * steps // steps", "steps"], (4, 2), {"n": 4, "steps": 2}),
        ({"n": 1, "steps": 9}, ["n"], (4,), {"n": 4, "steps": 9}),
    ],
)
def test_sizes_are_solved_from_shapes(problem, shape, given, expected):
    assert infer(problem, shape, given) == expected


def test_a_type_is_read_from_its_array():
    assert infer({"n": 1, "T": "half"}, ["n"], (4,), "T") == {"n": 4, "T": "float32"}
    assert infer({"n": 1, "T": "float"}, ["n"], (4,), "T") == {"n": 4, "T": "float"}


@pytest.mark.parametrize("side", ["round_up(n, 4)", "round_up(n, BLOCK)", "n * m"])
def test_what_a_shape_leaves_open_is_asked_for(side):
    with pytest.raises(UsageError, match=r"pass n=\.\.\."):
        infer({"n": 32, "m": 1}, [side], (32,))
    assert infer({"n": 1, "m": 1}, [side], (32,), n=32) == {"n": 32, "m": 1}


def test_shapes_must_agree():
    with pytest.raises(UsageError, match="side 1 of y is 8, where n=4 needs n = 4"):
        infer({"n": 1}, ["n", "n"], (4, 8))
    with pytest.raises(UsageError, match=r"reshape it to \(n, n\)"):
        infer({"n": 1}, ["n", "n"], (16,))
