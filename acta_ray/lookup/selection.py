"""Which configurations to try for a GPU and a problem, and how well each matches."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from acta_ray.errors import UsageError
from acta_ray.hardware.gpu import Gpu
from acta_ray.lookup.tuned import Tuned
from acta_ray.models.model import load_model
from acta_ray.records.config import Config
from acta_ray.records.outcome import Timing
from acta_ray.spec.expression import Expr
from acta_ray.spec.kernel import Kernel, Problem
from acta_ray.spec.rules import kernel_space

UNLIKE = 1e6
"""The factor between sizes that have no ratio, as in the exported header."""


class Kind(StrEnum):
    EXACT = "exact"
    NEAREST = "nearest size"
    MODEL = "the model's pick"
    OTHER_GPU = "another GPU's"


@dataclass(frozen=True)
class Match:
    kind: Kind
    params: Config
    problem: Config
    """The call's."""
    tuned_problem: Config | None
    timing: Timing
    """What ranked it."""
    is_verified: bool
    """Whether a sweep checked its results, on that sweep's problem."""
    rank: int = 1
    """Its place in its sweep. Those ahead of it do not suit this call."""

    def __str__(self) -> str:
        notes = [self.kind.value, "not timed" if self.timing is Timing.NONE else self.timing.value]
        if self.tuned_problem and self.tuned_problem != self.problem:
            notes.append(f"tuned on {self.tuned_problem.label()}")
        notes += [f"rank {self.rank}"] * (self.rank > 1) + ["unverified"] * (not self.is_verified)
        return f"{self.params.label()} ({', '.join(notes)})"


def candidates(
    sweeps: Sequence[Tuned], gpu: Gpu, problem: Config, refusals: list[str]
) -> Iterator[tuple[Tuned, Match]]:
    """The legal ones, best first: this GPU's sweeps, then the model's pick, then other GPUs'.

    Among sweeps, times go before predictions, then the nearest problem. What failed in any sweep
    is offered only by one that ran it on this very GPU and problem. `refusals` collects reasons.
    """
    far = {tuned: _distance(tuned.kernel.problem, problem) for tuned in sweeps}
    ordered = sorted(sweeps, key=lambda tuned: (list(Timing).index(tuned.timing), far[tuned]))
    alike = [tuned for tuned in ordered if tuned.usable and far[tuned] < math.inf]
    if not alike:
        refusals.append("every sweep that has a usable one is of another type or mode")

    def has_failed(config: Config) -> bool:
        return any(config in tuned.failed for tuned in sweeps)

    def tried(tuned: Tuned, kind: Kind) -> Iterator[tuple[Tuned, Match]]:
        space = kernel_space(_widened(tuned, problem), gpu)
        for rank, (config, is_verified) in enumerate(tuned.usable, 1):
            if broken := space.rejection(config):
                refusals.append(f"{config.label()} breaks `{broken}`")
            elif kind is not Kind.EXACT and has_failed(config):
                refusals.append(f"{config.label()} failed in another sweep")
            else:
                tuned_on = Config(tuned.kernel.problem)
                yield tuned, Match(kind, config, problem, tuned_on, tuned.timing, is_verified, rank)

    for tuned in (tuned for tuned in alike if tuned.gpu.name == gpu.name):
        yield from tried(tuned, Kind.NEAREST if far[tuned] > 1 else Kind.EXACT)
    pick = _pick(ordered[0], gpu, problem)
    if pick and not has_failed(pick):
        yield ordered[0], Match(Kind.MODEL, pick, problem, None, Timing.PREDICTED, False)
    for tuned in (tuned for tuned in alike if tuned.gpu.name != gpu.name):
        yield from tried(tuned, Kind.OTHER_GPU)


def _distance(tuned: Problem, wanted: Problem) -> float:
    """The product of the sizes' ratios. Problems that differ in a text are infinitely far."""
    factor = 1.0
    for a, b in ((tuned[key], value) for key, value in wanted.items() if tuned[key] != value):
        if isinstance(a, str) or isinstance(b, str):
            return math.inf
        factor *= max(a / b, b / a) if min(a, b) > 0 else UNLIKE
    return factor


def _on_problem(kernel: Kernel, problem: Problem) -> Kernel:
    return kernel.with_problem({key: Expr(repr(value)) for key, value in problem.items()})


def _widened(tuned: Tuned, problem: Problem) -> Kernel:
    """With each value that was tried, since a resumed sweep may have narrowed its lists."""
    kernel = _on_problem(tuned.kernel, problem)
    params = {
        name: tuple(dict.fromkeys(entrant.params[name] for entrant in tuned.usable))
        for name in kernel.description.params
    }
    return replace(kernel, description=kernel.description.model_copy(update={"params": params}))


def _pick(tuned: Tuned, gpu: Gpu, problem: Problem) -> Config | None:
    kernel = _on_problem(tuned.kernel, problem)
    if not (model := load_model(kernel, gpu, tuned.selector)):
        return None
    space = kernel_space(kernel, gpu)
    try:
        space.require_some()
    except UsageError:  # the sweeps' own refusals name the rule
        return None
    pick = model.suggest(space).params
    return pick if pick in space else None
