"""Expected improvement under a Gaussian process."""

from itertools import islice
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from acta_ray.search.strategy import Brief, History
from acta_ray.spec.checks import Point


class Surrogate:
    learns: ClassVar[bool] = True

    def __init__(self, brief: Brief) -> None:
        self._stream = brief.space.points.shuffled(brief.rng)
        self._sizes = np.array([len(values) for values in brief.space.params.values()])
        self._pool: list[Point] = []

    def propose(self, history: History, count: int) -> list[Point]:
        pool = [point for point in self._pool if point not in history.taken]
        pool += islice((p for p in self._stream if p not in history.taken), count + 999 - len(pool))
        self._pool = pool
        results = history.results[-200:]
        if len(results) < 8 or not pool:
            return pool[:count]
        seen = np.array([point for point, _ in results]) / self._sizes
        speed = np.array([0.0 if time is None else 1 / (time + 1e-9) for _, time in results])
        speed = (speed - speed.mean()) / (speed.std() or 1)
        cross = _kernel(np.array(pool) / self._sizes, seen)
        solved = np.linalg.solve(_kernel(seen, seen) + 0.01 * np.eye(len(seen)), cross.T)
        spread = np.sqrt(np.maximum(1 - np.einsum("ij,ji->i", cross, solved), 1e-9))
        z = (speed @ solved - speed.max()) / spread
        gain = spread * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
        return [pool[i] for i in np.argsort(-gain, kind="stable")[:count]]


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distance = np.sqrt(3 * ((a[:, None] - b[None]) ** 2).sum(axis=2))
    return np.asarray((1 + distance) * np.exp(-distance))
