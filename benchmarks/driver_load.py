"""How busy one driver keeps its workers, on paced replays. Usage: driver_load.py DATA

Both figures leave out the first results, while workers start and cohorts are still small.
"""

import argparse
import sys
import tempfile
import threading
import time
from contextlib import redirect_stdout
from pathlib import Path

import acta_ray
from acta_ray.cluster.session import private_ray
from acta_ray.records.journal import JOURNAL, read_journal

SPACE = "gemm_RTX3090"
WARM_UP = 500
CASES = (("exhaustive", 0.05, 17956), ("surrogate", 0.5, 2000))


def watch_cpu(journal, marks, done):
    """Notes the driver's CPU time, over all its threads, as the journal grows."""
    lines, offset = 0, 0
    while not done.wait(0.25):
        if journal.exists():
            with journal.open("rb") as file:
                file.seek(offset)
                data = file.read()
            lines, offset = lines + data.count(b"\n"), offset + len(data)
            marks.append((lines, time.process_time()))


def row(path, workers, search, pace_s, budget):
    marks, done = [], threading.Event()
    with tempfile.TemporaryDirectory() as out, redirect_stdout(sys.stderr):
        threading.Thread(target=watch_cpu, args=(Path(out) / JOURNAL, marks, done)).start()
        settings = {"search": search, "search.budget": budget, "measure.replay_pace_s": pace_s}
        settings |= {"replay": path, "out": out, "tracking": "off", "cluster.workers": workers}
        try:
            acta_ray.tune(None, settings)
        finally:
            done.set()
        log = read_journal(Path(out)).log
    names = [outcome.worker for outcome in log]
    all_up = max(WARM_UP, *map(names.index, set(names)))

    def busy_after(count):
        span_s = log[-1].elapsed_s - log[count].elapsed_s
        return f"{(len(log) - count - 1) * pace_s / (workers * span_s):.1%}"

    busy = f"{busy_after(WARM_UP)} | {busy_after(all_up)}"
    (first, cpu_first), *_, (last, cpu_last) = (m for m in marks if WARM_UP <= m[0] < budget)
    cpu_s = (cpu_last - cpu_first) / (last - first)
    cost = f"{cpu_s * 1e3:.2f} ms | {pace_s / cpu_s:.0f}"
    return f"| `{search}` | {pace_s * 1e3:.0f} ms | {budget:,} | {busy} | {cost} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds spaces/")
    parser.add_argument("--workers", type=int, default=16)
    args = parser.parse_args()
    busy = f"Busy after {WARM_UP} results | Once all have started"
    print(f"| Search | Pace | Configurations | {busy} | Driver CPU each | GPUs it can feed |")
    print("|---|---|---|---|---|---|---|")
    with private_ray():
        for case in CASES:
            print(row(args.data / "spaces" / f"{SPACE}.json.gz", args.workers, *case), flush=True)


if __name__ == "__main__":
    main()
