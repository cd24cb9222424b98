"""Values kept on disk by key, shared by the processes of one machine."""

import hashlib
import os
import pickle
import random
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from acta_ray.paths import cache_dir

T = TypeVar("T")
MAX_BYTES = 4 << 30
"""Of each kind. Past it, the entries that were used longest ago go."""

_PRUNE_EVERY_BYTES = MAX_BYTES // 64


def cached(kind: str, key: object, compute: Callable[[], T]) -> T:
    """The stored value for `repr(key)`. One process computes it while the others wait."""
    path = cache_dir(kind) / f"{hashlib.sha256(repr(key).encode()).hexdigest()}.pickle"
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), path.open("rb") as file:
            os.utime(path)
            return pickle.load(file)  # type: ignore[no-any-return]
        value, draft = compute(), path.with_suffix(".draft")
        try:
            with draft.open("wb") as file:
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
            if random.random() < draft.stat().st_size / _PRUNE_EVERY_BYTES:
                _prune(path.parent)
            draft.rename(path)
        except OSError:  # a full cache costs time, and must not cost the result
            draft.unlink(missing_ok=True)
    return value


def _prune(folder: Path) -> None:
    entries = []
    for path in folder.glob("*.pickle"):
        with suppress(FileNotFoundError):
            entries.append((path.stat().st_mtime, path.stat().st_size, path))
    kept_bytes = 0
    for _, size, path in sorted(entries, reverse=True):
        kept_bytes += size
        if kept_bytes > MAX_BYTES:
            path.unlink(missing_ok=True)
            path.with_suffix(".lock").unlink(missing_ok=True)
