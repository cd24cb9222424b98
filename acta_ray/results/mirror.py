"""Brings MLflow up to date with a journal. Each step can be repeated, or cut off, without harm."""

import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from acta_ray.errors import SweepError
from acta_ray.records.history import History
from acta_ray.records.journal import JOURNAL, parse_journal
from acta_ray.records.outcome import Outcome
from acta_ray.results import runs, store
from acta_ray.results.runs import CONFIG_TAG, STATE_TAG, SWEEP_TAG, RunContent
from acta_ray.results.standings import Standings

SLICE_S = 2.0
"""One call writes child runs for about so long, so that its caller stays in control."""
NICENESS = 3
MAX_BATCH = 900
MAX_BATCH_TAGS = 90
_PARENT_TAG = "mlflow.parentRunId"
_SERIES_TAG = "acta.series_length"


class Mirror:
    """Lives in a child process, so that MLflow can neither slow the driver nor stop it."""

    def __init__(self, folder: Path, uri: str, experiment: str, max_children: int) -> None:
        self._folder, self._uri, self._max_children = folder, uri, max_children
        self._experiment = experiment
        os.nice(NICENESS)
        self._standings: Standings | None = None
        self._unwritten: list[Outcome] | None = None  # of the last pass over the children
        self._offset = 0
        self._client: Any = None

    def advance(self, ending: str | None) -> tuple[str, bool]:
        """The parent run's id, and whether all is written. `ending` is the run's last status."""
        try:
            standings = self._read()
            if self._client is None:
                self._attach(standings)
            self._write_series(standings.history)
            caught_up = self._write_children(standings, is_final=ending is not None)
            if ending and caught_up:
                self._finish(standings, ending)
        except Exception as error:
            self._client = None  # what it knows of the store may be out of date
            raise SweepError(" ".join(str(error).split())[:300] or repr(error)) from None
        return self._parent, caught_up

    def _read(self) -> Standings:
        path = self._folder / JOURNAL
        with path.open("rb") as file:
            file.seek(self._offset)
            data = file.read()
        if whole := data[: data.rfind(b"\n") + 1]:
            history = parse_journal(
                whole, path, self._standings.history if self._standings else None
            )
            self._standings = Standings(history) if history else None
            self._offset += len(whole)
        assert self._standings
        return self._standings

    def _attach(self, standings: Standings) -> None:
        """Finds what the store holds already by its tags, since a kill can lose an id."""
        self._entities = store.mlflow().entities
        self._client = store.open_client(self._uri)
        self._experiment_id = store.experiment_id(self._client, self._uri, self._experiment)
        content, history = runs.parent(standings), standings.history
        began = datetime.fromisoformat(history.starts[0].time) if history.starts else datetime.now()
        self._began_ms = int(began.timestamp() * 1000)
        found = next(self._search(SWEEP_TAG, history.header.sweep_id), None)
        self._parent: str = found.info.run_id if found else self._create(content)
        self._series_length = int(found.data.tags.get(_SERIES_TAG, 0)) if found else 0
        self._children: dict[str, tuple[str, str | None]] = {
            run.data.tags[CONFIG_TAG]: (run.info.run_id, _state(run))
            for run in self._search(_PARENT_TAG, self._parent)
            if CONFIG_TAG in run.data.tags
        }
        self._log(self._parent, params=content.params.items(), tags=content.tags.items())
        self._client.update_run(self._parent, "RUNNING")
        self._unwritten = None

    def _search(self, tag: str, value: str) -> Iterator[Any]:
        token = None
        while True:
            page = self._client.search_runs(
                [self._experiment_id], f"tags.`{tag}` = '{value}'", page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def _create(self, content: RunContent, **tags: str) -> str:
        with store.exclusive(self._uri):
            run = self._client.create_run(
                self._experiment_id, tags={**content.tags, **tags}, run_name=content.name
            )
        return str(run.info.run_id)

    def _log(
        self,
        run_id: str,
        metrics: Iterable[tuple[str, float, int, int]] = (),
        params: Iterable[tuple[str, str]] = (),
        tags: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Tags go last, since they say what has been written."""
        kinds = self._entities
        points = [kinds.Metric(*metric) for metric in metrics]
        pairs = [kinds.Param(*pair) for pair in params]
        labels = [kinds.RunTag(*pair) for pair in tags]
        with store.exclusive(self._uri):
            while len(points) > MAX_BATCH - 2 * MAX_BATCH_TAGS or len(pairs) > MAX_BATCH_TAGS:
                self._client.log_batch(run_id, points[:MAX_BATCH], pairs[:MAX_BATCH_TAGS])
                points, pairs = points[MAX_BATCH:], pairs[MAX_BATCH_TAGS:]
            self._client.log_batch(run_id, points, pairs, labels)

    def _write_series(self, history: History) -> None:
        """One step for each configuration. The store drops a point that it holds already."""
        if self._series_length >= len(history.log):
            return
        points, best, failures = [], None, 0
        score = "predicted_ms" if history.header.timing == "predicted" else "time_ms"
        curve = runs.metric_name(score, "best_so_far")
        for step, outcome in enumerate(history.log):
            best = min(filter(None, (best, outcome.score_ms)), default=None)
            failures += not outcome.status.usable
            if step >= self._series_length:
                # MLflow's comparison page plots the first metric by default.
                figures = {curve: best} if best else {}
                figures |= {**runs.metrics(outcome, "each"), "failures": failures}
                at_ms = self._began_ms + int(outcome.elapsed_s * 1000)
                points += [(key, value, at_ms, step) for key, value in figures.items()]
        self._log(self._parent, points, tags=[(_SERIES_TAG, str(len(history.log)))])
        self._series_length = len(history.log)

    def _write_children(self, standings: Standings, is_final: bool) -> bool:
        deadline = time.monotonic() + SLICE_S
        if self._unwritten is None or not is_final:
            self._unwritten = self._due(standings, is_final)[::-1]
        due, self._unwritten = self._unwritten, self._unwritten if is_final else None
        while due and time.monotonic() < deadline:
            outcome = due.pop()
            content, key = runs.child(standings, outcome, is_final), runs.config_id(outcome)
            run_id, state = self._children.get(key, (None, None))
            if state != content.state:
                self._children[key] = self._write_child(content, run_id), content.state
        return not due

    def _due(self, standings: Standings, is_final: bool) -> list[Outcome]:
        outcomes, starts = standings.outcomes, standings.history.starts
        if is_final:
            by_rank = {**{outcome.params: outcome for outcome in standings.ranked}, **outcomes}
            return list(by_rank.values())[: self._max_children]
        planned = starts[-1].planned if starts else None
        if not planned or max(planned, len(outcomes)) > self._max_children:
            return []  # which are the best is known only at the end
        return [o for o in outcomes.values() if runs.config_id(o) not in self._children]

    def _write_child(self, content: RunContent, run_id: str | None) -> str:
        """A child is whole once it has ended, so that goes last."""
        state, tags = {STATE_TAG: content.state}, {}
        if run_id:
            tags = {"place": "", "reason": "", **content.tags, **state}
        run_id = run_id or self._create(content, **state, **{_PARENT_TAG: self._parent})
        self._log(run_id, _now(content.metrics.items()), content.params.items(), tags.items())
        with store.exclusive(self._uri):
            self._client.set_terminated(run_id, "FAILED" if content.failed else "FINISHED")
        return run_id

    def _finish(self, standings: Standings, ending: str) -> None:
        content, client = runs.parent(standings), self._client
        held = client.get_run(self._parent).data.metrics
        changed = [pair for pair in content.metrics.items() if held.get(pair[0]) != pair[1]]
        self._log(self._parent, _now(changed), tags=content.tags.items())
        with tempfile.TemporaryDirectory() as folder:
            rows = [[row[name] for name in standings.columns] for row in standings.rows()]
            table = Path(folder) / "results.json"
            table.write_text(json.dumps({"columns": standings.columns, "data": rows}))
            client.log_artifact(self._parent, str(table))
        listed = json.dumps([{"path": table.name, "type": "table"}])
        self._log(self._parent, tags=[("mlflow.loggedArtifacts", listed)])
        client.set_terminated(self._parent, ending)

    def upload(self, names: list[str]) -> None:
        try:
            for name in names:
                if (path := self._folder / name).exists():
                    inside = name.rpartition("/")[0] or None
                    self._client.log_artifact(self._parent, str(path), inside)
        except Exception as error:
            raise SweepError(" ".join(str(error).split())[:300]) from None


def _state(run: Any) -> str | None:
    return None if run.info.status == "RUNNING" else run.data.tags.get(STATE_TAG)


def _now(metrics: Iterable[tuple[str, float]]) -> list[tuple[str, float, int, int]]:
    return [(name, value, int(time.time() * 1000), 0) for name, value in metrics]
