"""Recorded spaces: journals, Kernel Tuner caches and T4 files, gzipped or not."""

import gzip
import hashlib
import json
import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acta_ray.documents import read_bytes
from acta_ray.errors import UsageError
from acta_ray.records.config import Config, Value
from acta_ray.records.history import History
from acta_ray.records.journal import JOURNAL, parse_journal
from acta_ray.records.outcome import Outcome, Status

_KERNEL_TUNER_FAILURES = {
    "CompilationFailedConfig": Status.COMPILE_ERROR,
    "RuntimeFailedConfig": Status.LAUNCH_ERROR,
    "InvalidConfig": None,
}
_T4_FAILURES = {
    "compile": Status.COMPILE_ERROR,
    "runtime": Status.LAUNCH_ERROR,
    "correctness": Status.WRONG_RESULT,
    "timeout": Status.TIMEOUT,
    "constraints": None,
}
_MS_PER_UNIT = {
    **dict.fromkeys(("s", "seconds"), 1e3),
    **dict.fromkeys(("", "ms", "milliseconds", "miliseconds"), 1.0),  # as Kernel Tuner spells it
    **dict.fromkeys(("us", "microseconds"), 1e-3),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-6),
}


@dataclass(frozen=True)
class Recorded:
    name: str
    digest: str
    outcomes: Mapping[Config, Outcome]
    history: History | None = None  # a journal's
    gpu_name: str = ""


def read_recorded(path: Path | str) -> Recorded:
    """Reads a file, or a sweep's folder."""
    path = Path(path) / JOURNAL if Path(path).is_dir() else Path(path)
    data = read_bytes(path)
    try:
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{path}: a damaged gzip file ({error}); copy it again") from None
    digest = hashlib.sha256(data).hexdigest()
    if b'"sweep_id"' in data.partition(b"\n")[0] and (history := parse_journal(data, path)):
        header = history.header
        return Recorded(
            header.kernel, digest, history.outcomes, history, header.identity.get("gpu", "")
        )
    try:
        document = _json(data)
        if "cache" not in document and "results" not in document:
            raise ValueError("it has neither `cache` nor `results`")
        rows = _cache_rows(document) if "cache" in document else _t4_rows(document)
        outcomes = {outcome.params: outcome for outcome in rows if outcome}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise UsageError(f"{path}: not a journal, Kernel Tuner cache or T4 file: {cause}") from None
    if not outcomes:
        raise UsageError(f"{path}: holds no configurations")
    name = document.get("kernel_name") or path.name.partition(".")[0]
    return Recorded(name, digest, outcomes, gpu_name=str(document.get("device_name") or ""))


def _json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        # An interrupted Kernel Tuner leaves its cache open, perhaps within a row.
        text = error.doc.rstrip()
        for whole_rows in (text, text.rpartition("\n")[0]):
            try:
                return json.loads(whole_rows.rstrip().removesuffix(",") + "}}")
            except json.JSONDecodeError:
                continue
        raise


def _cache_rows(document: Mapping[str, Any]) -> Iterable[Outcome | None]:
    for row in document["cache"].values():
        config = _config({key: row[key] for key in document["tune_params_keys"]})
        failure = row.get("__error__", row.get("time"))
        if failure in _KERNEL_TUNER_FAILURES:
            yield _failed(config, _KERNEL_TUNER_FAILURES[failure], failure)
        else:
            yield _timed(config, row.get("times") or [row["time"]], 1.0)


def _t4_rows(document: Mapping[str, Any]) -> Iterable[Outcome | None]:
    file_unit = document.get("metadata", {}).get("timeunit", "")
    for row in document["results"]:
        config, invalidity = _config(row["configuration"]), row["invalidity"]
        if invalidity != "correct":
            yield _failed(config, _T4_FAILURES[invalidity], invalidity)
            continue
        times, unit = row["times"].get("runtimes"), file_unit
        if not times:
            measured = {entry["name"]: entry for entry in row["measurements"]}["time"]
            times, unit = [measured["value"]], measured.get("unit") or file_unit
        if unit.lower() not in _MS_PER_UNIT:
            raise ValueError(f"the time unit {unit!r} is unknown")
        yield _timed(config, times, _MS_PER_UNIT[unit.lower()])


def _config(values: Mapping[str, Any]) -> Config:
    return Config({k: v if isinstance(v, Value) else json.dumps(v) for k, v in values.items()})


def _failed(config: Config, status: Status | None, word: str) -> Outcome | None:
    """None for a configuration that the recording's constraints ruled out."""
    return Outcome(config, status, f"recorded as {word}") if status else None


def _timed(config: Config, times: Iterable[float], ms_per_unit: float) -> Outcome:
    samples = tuple((float(time) * ms_per_unit,) for time in times)
    if not all(0 < sample < math.inf for (sample,) in samples):
        raise ValueError(f"{config.label()} has a time that is not a positive number")
    return Outcome(config, Status.OK, launch_samples_ms=samples)
