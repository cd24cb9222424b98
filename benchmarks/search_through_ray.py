"""The surrogate's quality through Ray Tune, beside plain ask and tell on the same seeds.

Usage: search_through_ray.py DATA. Scores are as in search_quality.py.
"""

import argparse
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from search_quality import BUDGETS, SCORED, one_at_a_time, recorded

import acta_ray
from acta_ray.cluster.session import private_ray
from acta_ray.records.journal import read_journal

PACE_S = 0.02
"""Long enough that every worker has started before the sweep is half done."""


def through_ray(path, problem, seed, workers):
    settings = {"search.budget": BUDGETS[-1], "measure.replay_pace_s": PACE_S, "seed": seed}
    settings |= {"replay": path, "tracking": "off", "cluster.workers": workers}
    with tempfile.TemporaryDirectory() as out, redirect_stdout(sys.stderr):
        acta_ray.tune(None, {**settings, "out": out})
        return problem.scores(read_journal(Path(out)).outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds spaces/")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()
    problems = {name: recorded(args.data, name) for name in SCORED}
    at, alone, together = np.array(BUDGETS) - 1, [], []
    with private_ray():
        for seed in range(args.seeds):
            for name, problem in problems.items():
                path = args.data / "spaces" / f"{name}.json.gz"
                alone.append(problem.scores(one_at_a_time(problem, seed))[at])
                together.append(through_ray(path, problem, seed, args.workers)[at])
    gaps = np.array(together) - alone
    print(f"| {args.seeds} seeds | {' | '.join(map(str, BUDGETS))} |\n|---|---|---|---|")
    for label, figures in {
        "One at a time": np.mean(alone, axis=0),
        f"Ray Tune, {args.workers} workers": np.mean(together, axis=0),
        "Standard error of the difference": gaps.std(axis=0, ddof=1) / len(gaps) ** 0.5,
    }.items():
        print(f"| {label} | {' | '.join(f'{figure:.3f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
