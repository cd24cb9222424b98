"""Shortcuts that many tests share."""

import contextlib
import json
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

from acta_ray.documents import read_yaml
from acta_ray.hardware.gpu import table_gpu
from acta_ray.measure.builder import Builder
from acta_ray.measure.job import Setup
from acta_ray.measure.runner import DeviceRunner
from acta_ray.search.search import STRATEGIES
from acta_ray.spec.kernel import load_kernel
from acta_ray.spec.rules import kernel_space

ROOT = Path(__file__).parents[1]
FAULTY = ROOT / "tests" / "gpu_check" / "faults" / "faults.yaml"
MODEL_FREE_STRATEGIES = [name for name in STRATEGIES if name not in ("shortlist", "guided")]
"""Those that go on until the space runs out."""
H100 = table_gpu("h100_sxm")


def kernel_from(path, **changes):
    return load_kernel({**read_yaml(path), **changes}, path.parent, str(path))


def dry_setup(kernel, **options):
    return Setup(kernel, H100, "dry", uuid.uuid4().hex, **options)


def emulate(kernel, configs=None, **options):
    """The outcome of each configuration on the dry device, without Ray."""
    setup, builder = dry_setup(kernel, **options), Builder()
    runner = DeviceRunner(setup)
    try:
        configs = kernel_space(kernel, H100) if configs is None else configs
        return [runner.verify(builder.build(setup, config)) for config in configs]
    finally:
        builder.close()
        runner.close()


def acta(*arguments, **options):
    """Runs the command line in a process of its own."""
    command = [sys.executable, "-m", "acta_ray", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def write_cache(path, rows):
    """A Kernel Tuner cache of (configuration, its samples or a failure's name) pairs."""
    cache = {}
    for config, times in rows:
        timed = {"time": times} if isinstance(times, str) else {"time": times[0], "times": times}
        cache[",".join(map(str, config.values()))] = {**config, **timed}
    path.write_text(json.dumps({"tune_params_keys": list(rows[0][0]), "cache": cache}))
    return path


def wait_until(condition, limit_s=180):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline, pause_s = time.monotonic() + limit_s, 0.05
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause_s)
        pause_s = min(1.2 * pause_s, 0.5)  # a look can cost a process, or a query of MLflow
    return value


def bowl(side, samples=4):
    """Rows for `write_cache`: a side x side space whose only best is A=3, B=5."""
    configs = [{"A": a, "B": b} for a in range(side) for b in range(side)]
    return [(c, [1 + ((c["A"] - 3) ** 2 + (c["B"] - 5) ** 2) / 10] * samples) for c in configs]


def journalled(folder):
    """Every outcome line that the folder's journal holds so far, repeats included."""
    path = Path(folder) / "journal.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [record for record in map(json.loads, lines) if record["type"] == "outcome"]


def processes_marked(mark):
    """The living processes that inherited ACTA_TEST_MARK=`mark`."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("ACTA_TEST_MARK") == mark:
                found.append(process)
    return found
