import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acta_ray.measure.cohort import Cohort
from acta_ray.measure.finals import run_finals
from acta_ray.measure.podium import interval_ms, podium
from acta_ray.measure.racing import can_win, rungs
from acta_ray.measure.runner import ReplayRunner
from acta_ray.records.config import Config
from acta_ray.records.outcome import Outcome, Status


def recorded(name, samples):
    return Outcome(Config(A=name), Status.OK, launch_samples_ms=tuple((s,) for s in samples))


def race(jobs, best_ms=None, **options):
    cohort, finished = Cohort(ReplayRunner(), jobs, 32, best_ms, **options), []
    while len(finished) < len(jobs):
        finished += cohort.step().finished
    return {o.params["A"]: (o.status, len(o.samples_ms)) for o in finished}


@given(st.integers(1, 4096))
def test_rungs_double_up_to_the_last(most):
    totals = rungs(most)
    assert (totals[0], totals[-1]) == (1, most)
    assert all(low < high <= 2 * low for low, high in pairwise(totals))


def test_a_slow_first_sample_does_not_drop_the_winner():
    assert can_win([1.2 * 0.99], 1.0)
    assert race([recorded(1, [1.19] + [0.99] * 31)], best_ms=1.0) == {1: ("ok", 32)}


def test_the_further_behind_the_sooner_it_stops():
    jobs = [recorded(n, [1 + gap] * 32) for n, gap in enumerate([0.005, 0.03, 0.06, 0.2, 1])]
    assert race(jobs, best_ms=1.0) == {
        0: ("ok", 32),
        1: ("stopped", 8),
        2: ("stopped", 4),
        3: ("stopped", 2),
        4: ("stopped", 1),
    }
    assert set(race(jobs, best_ms=1.0, drops=False).values()) == {("ok", 32)}


def test_a_cohort_races_its_own_leader_when_the_cluster_has_no_best():
    assert race([recorded(1, [5] * 32), recorded(2, [1] * 32)]) == {
        1: ("stopped", 1),
        2: ("ok", 32),
    }


def test_replay_invents_no_samples():
    assert race([recorded(1, [1] * 10)]) == {1: ("ok", 10)}


def test_each_round_of_the_finals_starts_with_another_entrant():
    class Watched(ReplayRunner):
        def sample(self, job, outcome, total):
            order.append(job.params["A"])
            return super().sample(job, outcome, total)

    order = []
    run_finals(Watched(), [recorded(name, [1] * 3) for name in "abc"], rounds=3)
    assert "".join(order) == "abcbcacab"


@pytest.mark.parametrize(("count", "ranks"), [(1, (1, 1)), (10, (2, 9)), (32, (10, 23))])
def test_the_interval_has_the_tabulated_ranks(count, ranks):
    assert interval_ms(range(1, count + 1)) == ranks


def test_the_interval_covers_the_median_of_a_skewed_distribution():
    rng = random.Random(0)
    intervals = [interval_ms([rng.lognormvariate(0, 1) for _ in range(32)]) for _ in range(1000)]
    assert sum(low <= 1 <= high for low, high in intervals) >= 950


def test_a_real_difference_is_no_tie_and_a_wide_tie_does_not_win():
    spread = [0.9 + step / 160 for step in range(32)]
    clear = [recorded(1, [1.01] * 32), recorded(2, [1.0] * 32)]
    noisy = [recorded(1, [s * 1.02 for s in spread]), recorded(2, spread)]
    assert [o.params["A"] for o in podium(clear)] == [2]
    assert [o.params["A"] for o in podium(noisy)] == [2, 1]
