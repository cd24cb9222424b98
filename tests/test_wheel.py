import json
import os
import shutil
import subprocess
import sys
import zipfile

from tests.support import ROOT, acta

SHIPPED = ("acta_ray", "conf", "kernels", "slurm")


def test_the_wheel_holds_every_file_and_tunes_outside_the_checkout(in_tmp):
    for name in SHIPPED:
        shutil.copytree(ROOT / name, in_tmp / "source" / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd="source", check=True, capture_output=True)
    with zipfile.ZipFile(next(in_tmp.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    shutil.rmtree("source")

    files = [p for name in SHIPPED for p in (ROOT / name).rglob("*.*") if p.suffix != ".pyc"]
    places = [str(path.relative_to(ROOT)).removeprefix("acta_ray/") for path in files]
    assert [place for place in places if not (in_tmp / "site/acta_ray" / place).exists()] == []

    env = {**os.environ, "PYTHONPATH": f"{in_tmp}/site{os.pathsep}{os.environ['PYTHONPATH']}"}
    done = acta("tune", "search.budget=1", "tracking=off", env=env)
    assert done.returncode == 0, done.stderr
    assert json.loads((in_tmp / "sweeps/dot/summary.json").read_text())["counts"] == {"ok": 1}
    assert str(in_tmp / "site") in acta("suggest", "kernel.code=x", env=env).stderr
