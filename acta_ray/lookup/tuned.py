"""What one sweep contributes to a lookup."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from acta_ray.compiler.binary import Binary
from acta_ray.errors import UsageError
from acta_ray.hardware.gpu import Gpu
from acta_ray.records.config import Config
from acta_ray.records.journal import read_journal
from acta_ray.records.outcome import Status, Timing
from acta_ray.results.freeze import DESCRIPTION, KERNEL_FOLDER, thaw_kernel
from acta_ray.results.standings import Standings
from acta_ray.spec.kernel import Kernel
from acta_ray.spec.plan import Plan, Unit


class Entrant(NamedTuple):
    params: Config
    is_verified: bool


@dataclass(frozen=True, eq=False)
class Tuned:
    folder: Path  # holds the frozen kernel's folder
    kernel: Kernel
    gpu: Gpu
    timing: Timing
    selector: str
    toolchain: str
    usable: tuple[Entrant, ...]  # the best first
    failed: frozenset[Config]
    # A bundle's: the winner's plan, and its binaries for `gpu`.
    plan: Plan | None = None
    binaries: Mapping[Unit, Binary] = field(default_factory=dict)


def read_tuned(folder: Path) -> Tuned:
    standings = Standings(read_journal(folder))
    header, starts = standings.header, standings.history.starts
    if not (folder / KERNEL_FOLDER / DESCRIPTION).is_file() or not standings.gpu:
        mend = "name a sweep of the kernel itself"
        if header.timing is not Timing.REPLAYED:
            mend = "run its `acta tune` again, which writes that and repeats nothing"
        raise UsageError(f"{folder}: has no {KERNEL_FOLDER}/ to launch; {mend}")
    kernel = thaw_kernel(folder / KERNEL_FOLDER)
    if header.identity.get("source") != f"sha256:{kernel.files.content_digest}":
        warnings.warn(
            f"{folder}: the frozen source, or a header of acta's that it includes, has changed "
            "since the sweep. What launches is not what was verified; tune again.",
            stacklevel=2,
        )
    # Where nothing has a time, the baseline is the author's own guess at a good configuration.
    baseline, outcomes = starts[-1].baseline if starts else None, standings.outcomes.values()
    unranked = [o for o in outcomes if o.status.usable and o.score_ms is None]
    unranked.sort(key=lambda o: (o.status is Status.UNVERIFIED, o.params != baseline))
    usable = (*standings.ranked, *unranked)
    return Tuned(
        folder,
        kernel,
        standings.gpu,
        header.timing,
        starts[-1].settings.get("selector", "calibrated") if starts else "calibrated",
        header.identity.get("toolchain", ""),
        tuple(Entrant(o.params, o.status is not Status.UNVERIFIED) for o in usable),
        frozenset(outcome.params for outcome in outcomes if not outcome.status.usable),
    )
