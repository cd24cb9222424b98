"""Samples saved by racing, on exhaustive replays through Ray Tune. Usage: racing.py DATA"""

import argparse
import statistics
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import acta_ray
from acta_ray.cluster.session import private_ray
from acta_ray.records.config import Config
from acta_ray.records.recorded import read_recorded

SPACES = ("convolution_A100", "gemm_RTX3090", "dedispersion_MI250X", "dedispersion_A100")
FULL_SAMPLES = 32


def row(path, workers):
    with tempfile.TemporaryDirectory() as out, redirect_stdout(sys.stderr):
        settings = {"search": "exhaustive", "tracking": "off", "cluster.workers": workers}
        found = acta_ray.tune(None, {"replay": path, "out": out, **settings}).summary
    outcomes = read_recorded(path).outcomes
    means = {config: statistics.mean(o.samples_ms) for config, o in outcomes.items() if o.time_ms}
    gap = means[Config(found["best"]["params"])] / min(means.values()) - 1
    saving = FULL_SAMPLES * len(means) / found["samples"]
    cells = (
        f"{len(means):,} | {found['samples']:,} | {saving:.1f}x | {gap:.2%} | {len(found['ties'])}"
    )
    return f"| `{path.name.partition('.')[0]}` | {cells} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds spaces/")
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()
    print("| Space | Timed | Samples | Fewer than 32 each | Winner above the best mean | Ties |")
    print("|---|---|---|---|---|---|")
    with private_ray():
        for name in SPACES:
            print(row(args.data / "spaces" / f"{name}.json.gz", args.workers), flush=True)


if __name__ == "__main__":
    main()
