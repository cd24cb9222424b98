import subprocess
import sys

import pytest

from tests.support import ROOT


def gpu_check(*arguments):
    command = [sys.executable, "-m", "tests.gpu_check.run", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_primitives_and_a_scenario_pass_in_the_emulator(tmp_path):
    done = gpu_check(
        "--device=dry", f"--out={tmp_path}", "--only", "primitive", "scenario/deadlock"
    )
    assert done.returncode == 0, done.stdout
    assert "unverified" not in done.stdout
    described = list((ROOT / "tests/gpu_check/primitives").glob("*.yaml"))
    assert len(list(tmp_path.glob("*/*/journal.jsonl"))) == len(described) + 1


@pytest.mark.gpu
def test_everything_passes_on_the_gpu(tmp_path):
    done = gpu_check(f"--out={tmp_path}")
    assert done.returncode == 0, done.stdout
