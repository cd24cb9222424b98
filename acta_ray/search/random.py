"""Legal configurations in random order, without replacement."""

from itertools import islice
from typing import ClassVar

from acta_ray.search.strategy import Brief, History
from acta_ray.spec.checks import Point


class Random:
    learns: ClassVar[bool] = False

    def __init__(self, brief: Brief) -> None:
        self._points = brief.space.points.shuffled(brief.rng)

    def propose(self, history: History, count: int) -> list[Point]:
        return list(islice((p for p in self._points if p not in history.taken), count))
