"""Ask and tell: the bookkeeping that every strategy shares."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from acta_ray.errors import UsageError, spelling_hint
from acta_ray.records.config import Config
from acta_ray.search.exhaustive import Exhaustive
from acta_ray.search.random import Random
from acta_ray.search.shortlist import Shortlist
from acta_ray.search.strategy import Brief, History, Prior, Result, Strategy
from acta_ray.spec.checks import Point
from acta_ray.spec.space import Space

_WHOLE = (int, np.integer)
_REAL = (*_WHOLE, float, np.floating)


def _surrogate(brief: Brief) -> Strategy:
    from acta_ray.search.surrogate import Surrogate  # SciPy takes a while to import.

    return Surrogate(brief)


STRATEGIES: Mapping[str, Callable[[Brief], Strategy]] = {
    "surrogate": _surrogate,
    "exhaustive": Exhaustive,
    "random": Random,
    "shortlist": Shortlist,
}


class Search:
    """Proposes distinct legal configurations: the same ones for the same seed and calls.

    `first` are proposed first, in order, if they are legal. `prior` is a model's predicted time
    in ms, or None where it has none. `warm` are the results of another sweep, on any scale.
    Neither is trusted further than the results told bear it out.
    """

    def __init__(
        self,
        space: Space,
        seed: int = 0,
        *,
        strategy: str = "surrogate",
        first: Sequence[Mapping[str, Any]] = (),
        prior: Prior | None = None,
        warm: Sequence[Result] = (),
        margin: float = Brief.margin,
    ) -> None:
        if not isinstance(space, Space):
            raise UsageError(f"a {type(space).__name__} is not a space; wrap it in acta_ray.Space")
        if strategy not in STRATEGIES:
            hint = spelling_hint(str(strategy), STRATEGIES)
            raise UsageError(f"there is no strategy `{strategy}`; {hint}")
        if not isinstance(seed, _WHOLE):
            raise UsageError(f"the seed is {seed!r}; make it a whole number")
        space.require_some()
        self._space = space
        self._history = History()
        self._first = deque(p for p in map(space.point, first) if p is not None)
        rng = np.random.default_rng(int(seed) % 2**64)
        self._strategy = STRATEGIES[strategy](Brief(space, rng, prior, warm, margin))
        self.learns = self._strategy.learns
        self.scope: list[Config] | None = None
        """All that it will ever propose, where that is less than the space."""
        if isinstance(self._strategy, Shortlist):
            points = dict.fromkeys([*self._first, *self._strategy.points])
            self.scope = [space.config(point) for point in points]

    def ask(self, count: int = 1) -> list[Config]:
        """Configurations never asked or told before; fewer only when the space has run out."""
        if not isinstance(count, _WHOLE) or count < 0:
            raise UsageError(f"cannot ask for {count!r} configurations; give a count of 0 or more")
        points: list[Point] = []
        while self._first and len(points) < count:
            if (point := self._first.popleft()) not in self._history.taken:
                points += self._hand_out([point])
        if len(points) < count:
            points += self._hand_out(self._strategy.propose(self._history, count - len(points)))
        return [self._space.config(point) for point in points]

    def tell(self, config: Mapping[str, Any], time_ms: float | None) -> None:
        """Records a time, or None for a failure, whether or not `config` was asked.

        A second result replaces the first. One from outside the space is ignored.
        """
        if time_ms is not None and not (isinstance(time_ms, _REAL) and 0 <= time_ms < math.inf):
            raise UsageError(
                f"the time told for {dict(config)} is {time_ms!r}; "
                "give a finite number of ms that is not negative, or None for a failure"
            )
        if (point := self._settle(config)) is not None:
            self._history.results.append((point, None if time_ms is None else float(time_ms)))

    def skip(self, config: Mapping[str, Any]) -> None:
        """Marks `config` as done, with nothing learnt about its speed."""
        self._settle(config)

    def _hand_out(self, points: list[Point]) -> list[Point]:
        self._history.taken.update(points)
        self._history.pending.update(dict.fromkeys(points))
        return points

    def _settle(self, config: Mapping[str, Any]) -> Point | None:
        if not isinstance(config, Mapping):
            kind = type(config).__name__
            raise UsageError(f"a {kind} is not a configuration; pass one item of ask()'s list")
        if mismatch := self._space.key_mismatch(config):
            raise UsageError(f"in {dict(config)}: {mismatch}")
        point = self._space.point(config)
        if point is not None:
            self._history.taken.add(point)
            self._history.pending.pop(point, None)
        return point
