"""Whole commands, through Ray and MLflow, on what goes wrong for people who tune."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

FAULTS = Path(__file__).with_name("faults")
FAULT_STATUSES = (
    *("ok", "compile_error", "wrong_result", "crashed", "timeout"),
    *("wrong_result", "wrong_result", "wrong_result"),
)
MAX_TINY_KERNEL_MS = 0.008
"""A launch from Python takes longer than this, and a kernel of one block a few microseconds."""


def acta(deadline, *arguments):
    command = [sys.executable, "-m", "acta_ray", *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=deadline - time.monotonic()
    )
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr[-250:]}"


def tune(folder, device, deadline, *settings):
    acta(deadline, "tune", "tracking=off", f"out={folder}", f"device={device}", *settings)
    with (folder / "results.csv").open() as file:
        rows = [
            {**row, "status": row["status"].replace("stopped", "ok")}
            for row in csv.DictReader(file)
        ]
    return json.loads((folder / "summary.json").read_text()), rows


def faults(*where):
    """The correct configurations with the larger block run after every fault, crash and hang."""
    settings = f"kernel={FAULTS}/faults.yaml", "search=exhaustive", "measure.timeout_s=2"
    _, rows = tune(*where, *settings)
    wrong = [row for row in rows if row["status"] != FAULT_STATUSES[int(row["FAULT"])]]
    assert len(rows) == 16 and not wrong, f"{len(rows)} rows; unexpected: {wrong}"
    return "each of 7 faults has its status, twice"


def deadlock(*where):
    _, rows = tune(
        *where, f"kernel={FAULTS}/deadlock.yaml", "search=exhaustive", "measure.timeout_s=2"
    )
    statuses = {row["STUCK"]: row["status"] for row in rows}
    assert statuses == {"1": "timeout", "0": "ok"}, statuses
    return "a timeout, and the next configuration is unharmed"


def default_sweep(folder, device, deadline):
    store = f"tracking.uri=sqlite:///{folder.absolute()}/mlflow.db"
    summary, _ = tune(folder, device, deadline, "search.budget=16", "tracking=mlflow", store)
    assert set(summary["counts"]) <= {"ok", "stopped"}, summary["counts"]
    assert summary["mlflow_run_id"], "MLflow has no run"
    assert not any("peak" in warning for warning in summary["warnings"]), summary["warnings"]
    rate = summary["best"].get("gbytes_per_s") or summary["best"]["predicted_gbytes_per_s"]
    return "; ".join((f"{rate:,.0f} GB/s {summary['timing']}", *summary["warnings"]))


def launch_latency(*where):
    summary, _ = tune(*where, f"kernel={FAULTS}/deadlock.yaml", "kernel.params.STUCK=[0]")
    time_ms = summary["best"]["time_ms"]
    assert time_ms < MAX_TINY_KERNEL_MS, f"one block takes {time_ms * 1e3:.1f} us"
    return f"one block takes {time_ms * 1e3:.1f} us"


def cold_l2(folder, device, deadline):
    """Inputs of 16 MiB fit in L2, so they must be faster warm than cold."""
    times = {}
    for cache in ("cold", "warm"):
        settings = "kernel.problem.n=2**21", "search.budget=1", f"measure.cache={cache}"
        times[cache] = tune(folder / cache, device, deadline, *settings)[0]["best"]["time_ms"]
    assert times["warm"] < times["cold"], times
    return ", ".join(f"{time_ms * 1e3:.1f} us {cache}" for cache, time_ms in times.items())


def checks(device):
    on_any = (faults, deadlock, default_sweep)
    timed = (launch_latency, cold_l2) if device == "cuda" else ()
    return [(f"scenario/{check.__name__}", check) for check in (*on_any, *timed)]
