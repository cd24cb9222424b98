"""The parts of benchmarks/selector_quality.py that need no GPU."""

from functools import partial
from importlib import import_module

import numpy as np
import pytest

from tests.kernels.catalogue import QUEUED, builtin, sides_of
from tests.support import H100, ROOT


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module("selector_quality")


def test_a_dry_run_shows_each_rules_choice_and_scores_none(benchmark, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", "--device", "dry", "--kernels", "elementwise_k"])
    assert benchmark.main() == 0
    printed = capsys.readouterr().out
    assert printed.count("| Predicted ms |") == printed.count("| calibrated pick |") == 3
    assert "Measured" not in printed and "%" not in printed


def test_the_rules_of_thumb_choose_as_they_are_described(benchmark):
    field = benchmark.field_of(builtin("dot"), H100)
    assert all(c["TILE_X"] == c["TILE_Y"] and c["SLOTS_X"] == c["SLOTS_Y"] for c in field)
    chosen = {
        title: [(c["TILE_X"], c["SLOTS_X"], c["BLOCKS_PER_SM"]) for c in configs]
        for title, configs in benchmark.picks(builtin("dot"), H100, field).items()
    }
    assert chosen["TMA, untuned"] == [(64, 1, 1)] and len(chosen["TMA, informed"]) == 9
    assert chosen["CUB's rule"] == [(2048, 1, 4)]
    assert chosen["fill shared memory"] == [(4096, 6, 1)]


def test_targets_are_judged_on_measured_times(benchmark):
    def case(name, ours):
        times = {benchmark.OURS: ours, benchmark.BEST: 1.0, benchmark.COPY: 0.98, "CuPy": 0.9}
        results = {title: (time_ms, None) for title, time_ms in times.items()}
        return benchmark.Case(builtin(name), True, 2 * benchmark.COPY_BYTES, results)

    _, figures, met = zip(*benchmark.targets([case("dot", 1), case("matmul", 1.0609)]), strict=True)
    assert figures == pytest.approx([0.03, 0.0609, 0.98, 1 / 9])
    assert met == (False, False, True, False)


@pytest.mark.parametrize("name", QUEUED)
def test_the_libraries_do_the_kernels_own_work(benchmark, name):
    size = {**dict(zip(sorted(sides_of(name)), (2, 3, 4), strict=False)), "degree": 1}
    ones = partial(np.ones, dtype=np.float32)
    result = import_module("selector_rivals").operation(np, ones, name, size)()
    sums = {"elementwise_k": 3, "elementwise": 2, "sum_vectors": 4, "dot": 2, "matvec": 6}
    assert np.sum(result) == sums.get(name, 24)
