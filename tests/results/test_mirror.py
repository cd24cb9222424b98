"""MLflow, kept up to date from journals, against real stores."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from acta_ray.errors import SweepError
from acta_ray.records.config import Config
from acta_ray.records.entries import FORMAT, Header, Start
from acta_ray.records.journal import open_journal
from acta_ray.records.outcome import Outcome, Status, Timing
from acta_ray.results import mirror, store
from acta_ray.results.mirror import Mirror
from acta_ray.results.tracker import Tracker
from acta_ray.settings.values import TrackingSettings
from tests.cluster.slurm_site import free_port
from tests.support import acta, wait_until


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    store.open_client(f"sqlite:///{path}")
    return path


@pytest.fixture
def uri(empty_store, in_tmp, monkeypatch):
    monkeypatch.setattr(mirror, "NICENESS", 0)
    return f"sqlite:///{shutil.copy(empty_store, in_tmp)}"


def extend(folder, values, planned=None, name="A", **identity):
    header = Header(FORMAT, folder, "k", Timing.MEASURED, (name,), {"n": 8}, identity)
    with open_journal(Path(folder), header) as journal:
        journal.append(Start("2026-01-01T00:00:00+00:00", "host", planned))
        for value in values:
            timed = {"launch_samples_ms": ((float(value),),), "bytes_moved": 1e9, "flops": 1e9}
            status = Status.OK if value else Status.CRASHED
            journal.append(Outcome(Config({name: value}), status, **(timed if value else {})))


def catch_up(folder, uri, max_children=2000):
    follower = Mirror(Path(folder), uri, "acta", max_children)
    while not follower.advance("FINISHED")[1]:
        pass


def runs(uri):
    client = store.open_client(uri)
    found = client.search_runs([client.get_experiment_by_name("acta").experiment_id])
    is_child = [("mlflow.parentRunId" in run.data.tags, run) for run in found]
    return [run for child, run in is_child if not child], [run for child, run in is_child if child]


def series(uri, run, key):
    points = store.open_client(uri).get_metric_history(run.info.run_id, key)
    return sorted((point.step, point.value) for point in points)


def test_a_sweep_is_a_parent_and_a_configuration_a_child_however_often_it_is_synced(uri):
    extend("sweep", [4, 0], planned=4)
    Mirror(Path("sweep"), uri, "acta", 2000).advance(None)  # then killed
    assert len(runs(uri)[1]) == 2
    extend("sweep", [2, 8])
    catch_up("sweep", uri)
    catch_up("sweep", uri)

    (parent,), children = runs(uri)
    by_value = {int(child.data.params["A"]): child for child in children}
    assert len(children) == len(by_value) == 4
    assert {child.data.tags["mlflow.parentRunId"] for child in children} == {parent.info.run_id}
    metrics = by_value[2].data.metrics
    assert (metrics["time_ms"], metrics["gbytes_per_s"], metrics["tflops"]) == (2, 500, 0.5)
    assert (by_value[0].info.status, by_value[0].data.tags["status"]) == ("FAILED", "crashed")
    assert (parent.info.status, parent.data.metrics["best_time_ms"]) == ("FINISHED", 2)
    assert series(uri, parent, "best_so_far_time_ms") == [(0, 4), (1, 4), (2, 2), (3, 2)]


def test_a_child_that_a_kill_left_half_written_is_completed(uri, monkeypatch):
    extend("sweep", [3], planned=1)
    with monkeypatch.context() as patch, pytest.raises(SweepError):
        patch.setattr(mirror, "_now", None)
        Mirror(Path("sweep"), uri, "acta", 2000).advance(None)
    catch_up("sweep", uri)
    (child,) = runs(uri)[1]
    assert (child.info.status, child.data.metrics["time_ms"]) == ("FINISHED", 3)


def test_past_the_limit_only_the_best_get_a_child_and_the_table_holds_all(uri):
    extend("sweep", range(1200, 0, -1), planned=1200)
    Mirror(Path("sweep"), uri, "acta", 3).advance(None)
    catch_up("sweep", uri, max_children=3)
    (parent,), children = runs(uri)
    assert sorted(child.data.params["A"] for child in children) == ["1", "2", "3"]
    assert len(series(uri, parent, "each_time_ms")) == 1200
    table = store.open_client(uri).download_artifacts(parent.info.run_id, "results.json")
    assert len(json.loads(Path(table).read_text())["data"]) == 1200


def test_long_values_and_refused_names_neither_fail_nor_are_cut_in_silence(uri):
    extend("sweep", [1], name="a<b>/../c", flags="-DX " * 2500)
    catch_up("sweep", uri)
    (parent,), (child,) = runs(uri)
    assert parent.data.params["flags"].endswith("[cut; config.yaml has it whole]")
    assert list(child.data.params.values()) == ["1"]


def tracker(folder, uri):
    settings = TrackingSettings(enabled=True, uri=uri, experiment="acta", max_children=2000)
    return Tracker(Path(folder), settings)


def test_two_sweeps_start_together_on_a_new_store(in_tmp):
    uri = f"sqlite:///{in_tmp}/new/mlflow.db"
    extend("one", [1, 2])
    extend("two", [3])
    trackers = [tracker(folder, uri) for folder in ("one", "two")]
    for each in trackers:
        each.end("FINISHED")
    for each in trackers:
        each.wait(None)
    assert [each.problem for each in trackers] == [None, None]
    assert [len(found) for found in runs(uri)] == [2, 3]
    assert json.loads(Path("one/summary.json").read_text())["mlflow_run_id"] == trackers[0].run_id


@contextmanager
def server(uri, port):
    command = [sys.executable, "-m", "acta_ray", "ui", f"tracking.uri={uri}", f"--port={port}"]

    def answers():
        try:
            return urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            wait_until(answers)
            yield
        finally:
            os.killpg(process.pid, 9)


def test_a_server_that_goes_down_halfway_is_caught_up_with_later(uri):
    port = free_port()
    store.experiment_id(store.open_client(uri), uri, "acta")
    extend("sweep", [1, 2], planned=4)
    with server(uri, port):
        following = tracker("sweep", f"http://me:secret@127.0.0.1:{port}")
        wait_until(lambda: following.run_id and len(runs(uri)[1]) == 2)
    extend("sweep", [3, 4], planned=4)
    following.end("FINISHED")
    following.wait(None)
    assert following.problem and "secret" not in following.problem
    assert "secret" not in Path("sweep/journal.jsonl").read_text()

    done = acta("sync", "sweep", f"tracking.uri={uri}")  # the store that was behind the server
    assert done.returncode == 0, done.stderr
    assert [len(found) for found in runs(uri)] == [1, 4]
