"""The journal: a sweep's only record, appended to by one writer."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from acta_ray.documents import read_bytes
from acta_ray.errors import SweepError, UsageError
from acta_ray.records.config import Config
from acta_ray.records.entries import FORMAT, Entry, Finals, Header, Start, Tracked
from acta_ray.records.outcome import Outcome

JOURNAL = "journal.jsonl"
_KINDS: dict[str, type[Entry]] = {
    kind.__name__.lower(): kind for kind in (Header, Start, Outcome, Finals, Tracked)
}


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[kind])


@dataclass
class History:
    """What a journal's records add up to."""

    header: Header
    starts: list[Start] = field(default_factory=list)
    outcomes: dict[Config, Outcome] = field(default_factory=dict)
    finals: list[Finals] = field(default_factory=list)
    finals_are_current: bool = False
    run_ids: dict[str, str] = field(default_factory=dict)
    torn_bytes: int = 0  # of an unfinished last line

    def add(self, entry: Entry) -> None:
        match entry:
            case Start():
                self.starts.append(entry)
            case Outcome():
                self.outcomes[entry.params] = entry
                self.finals_are_current = False
            case Finals():
                self.finals.append(entry)
                self.finals_are_current = True
            case Tracked():
                self.run_ids.pop(entry.uri, None)
                self.run_ids[entry.uri] = entry.run_id

    @property
    def elapsed_s(self) -> float:
        return max((outcome.elapsed_s for outcome in self.outcomes.values()), default=0.0)


def parse_journal(data: bytes, path: Path) -> History | None:
    """None when not even the header is whole."""
    history = None
    lines = data.split(b"\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError as error:
            if number < len(lines):
                raise _damaged(path, number, error) from None
            if history:
                history.torn_bytes = len(line)
            break
        try:
            if history is None and record["format"] > FORMAT:
                raise UsageError(f"{path}: format {record['format']} is too new; upgrade acta")
            entry = _adapter(record["type"]).validate_python(record)
        except UsageError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(path, number, error) from None
        history = history or History(entry)
        history.add(entry)
    return history


def _damaged(path: Path, number: int, error: Exception) -> UsageError:
    cause = str(error).splitlines()[0]
    return UsageError(f"{path}: line {number} is no journal record ({cause}); mend or delete it")


def read_journal(folder: Path) -> History:
    path = folder if folder.is_file() else folder / JOURNAL
    history = parse_journal(read_bytes(path), path)
    if history is None:
        raise UsageError(f"{path}: holds no records yet")
    return history


class Journal:
    """Appends each record with one write, so that a kill can tear only the last line."""

    def __init__(self, path: Path, history: History) -> None:
        self.path = path
        self.history = history

    def append(self, entry: Entry) -> None:
        kind = type(entry).__name__.lower()
        fields = _adapter(kind).dump_python(entry, mode="json", exclude_defaults=True)
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"type": kind, **fields}, separators=(",", ":")) + "\n")
        except OSError as error:
            mend = "mend that, then run the same command to resume"
            raise SweepError(f"{self.path}: {error.strerror}; {mend}") from None
        self.history.add(entry)


@contextmanager
def open_journal(folder: Path, header: Header) -> Iterator[Journal]:
    """The folder's journal, locked: continued if it has `header`'s identity, begun if absent."""
    path, lock = folder / JOURNAL, FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(f"out: another sweep is writing to {folder}; choose another") from None
    except OSError as error:
        raise UsageError(f"out: {folder}: {error.strerror}; choose another folder") from None
    try:
        data = read_bytes(path) if path.exists() else b""
        history = parse_journal(data, path)
        if history is None:
            path.write_bytes(b"")
            journal = Journal(path, History(header))
            journal.append(header)
        else:
            _require_identity(folder, history.header, header)
            _end_with_newline(path, data, history.torn_bytes)
            journal = Journal(path, history)
        yield journal
    finally:
        lock.release()


def _end_with_newline(path: Path, data: bytes, torn_bytes: int) -> None:
    if torn_bytes:
        os.truncate(path, len(data) - torn_bytes)
    elif not data.endswith(b"\n"):
        with path.open("ab") as file:
            file.write(b"\n")


def _require_identity(folder: Path, stored: Header, wanted: Header) -> None:
    changes = []
    for key in {**stored.identity, **wanted.identity}:
        before, now = stored.identity.get(key, "none"), wanted.identity.get(key, "none")
        if before != now:
            readable = len(before + now) < 160 and not (before + now).count("sha256:")
            changes.append(f"{key} ({before} -> {now})" if readable else key)
    if changes:
        raise UsageError(
            f"out: {folder} holds results for a different {', '.join(changes)}. They are kept; "
            f"choose another out=, and add search.from={folder} to time their leaders first"
        )
