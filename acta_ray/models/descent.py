"""A short walk to the legal configuration of least cost, which never lists the space.

It moves the parameters behind the tiles and slots, whatever their names, and those behind the
launch. All others keep the baseline's values, where the rules let them.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from acta_ray.records.config import Config, Value
from acta_ray.spec.expression import Expr
from acta_ray.spec.kernel import Kernel
from acta_ray.spec.queues import Queue
from acta_ray.spec.space import Space

MAX_COSTS = 40
"""Configurations that one walk may cost, for each `USUAL_PARAMS` parameters that it moves."""
USUAL_PARAMS = 8
MAX_REPAIRS = 200

Move = Mapping[str, int]
"""For each parameter that moves, a direction along its sorted values."""


def tile_params(kernel: Kernel, queues: Iterable[Queue]) -> tuple[str, ...]:
    sides: list[Expr | None] = []
    for queue in queues:
        spec = kernel.args[queue.of].tensor_map
        sides += spec.box if spec else [queue.tile]
    return _params(kernel, sides)


def slot_params(kernel: Kernel, queues: Iterable[Queue]) -> tuple[str, ...]:
    return _params(kernel, [queue.slots for queue in queues])


def launch_params(kernel: Kernel) -> tuple[str, ...]:
    steps = kernel.description.steps
    return _params(kernel, [e for s in steps for e in (*s.grid, *s.block, s.shared_bytes)])


def _params(kernel: Kernel, expressions: Iterable[Expr | None]) -> tuple[str, ...]:
    return kernel.params_behind(name for e in expressions if e for name in e.names)


def descend(
    kernel: Kernel,
    space: Space,
    cost: Callable[[Config], float],
    also_moving: Sequence[str] = (),
) -> Config:
    """UsageError if no configuration is legal."""
    queues = kernel.description.queues
    tiles, slots = tile_params(kernel, queues), slot_params(kernel, queues)
    moving = [n for n in dict.fromkeys((*slots, *tiles, *also_moving)) if len(space.params[n]) > 1]
    ladders, best = _ladders(space), legal_start(kernel, space)
    costs = {best: cost(best)}
    budget = MAX_COSTS * max(len(moving) / USUAL_PARAMS, 1)

    def improves(move: Move, stride: int) -> bool:
        nonlocal best
        # One step further gets over a value that a divisibility rule forbids.
        for length in (stride, stride + 1):
            trial = _moved(best, move, length, ladders)
            if trial in costs or len(costs) >= budget:
                break
            costs[trial] = _cost_or_infinity(cost, trial)
            if math.inf > costs[trial] >= costs[best]:
                break
            if costs[trial] < math.inf and trial in space:  # the rules cost more, so come second
                best = trial
                return True
        return False

    settled = None
    while settled is not best:
        settled = best
        for move in _moves(tiles, slots, moving):
            for stride in _strides(min(len(ladders[name]) for name in move)):
                for way in (move, _reversed(move)):
                    while improves(way, stride):
                        pass
    return best


def _cost_or_infinity(cost: Callable[[Config], float], config: Config) -> float:
    """A configuration that the rules would refuse may have no tile, or divide by zero."""
    try:
        return cost(config)
    except (ArithmeticError, ValueError):
        return math.inf


def _ladders(space: Space) -> dict[str, list[Value]]:
    return {n: sorted(vs, key=lambda v: (isinstance(v, str), v)) for n, vs in space.params.items()}


def _reversed(move: Move) -> Move:
    return {name: -direction for name, direction in move.items()}


def _moves(tiles: Sequence[str], slots: Sequence[str], moving: Sequence[str]) -> list[Move]:
    """Queues hold each other up, so they first move together; then each parameter alone."""
    larger = {name: 1 for name in tiles if name in moving}
    deeper = {name: 1 for name in slots if name in moving}
    others = [name for name in moving if name not in larger and name not in deeper]
    moves: list[Move] = [larger, deeper, *({name: 1} for name in others)]
    moves += [{**larger, name: -1} for name in others]
    moves += [{**larger, **_reversed(deeper)}, *({name: 1} for name in (*deeper, *larger))]
    return [move for move in moves if move]


def _strides(length: int) -> Iterator[int]:
    stride = length // 4
    while stride > 2:
        yield stride
        stride //= 4
    yield 1


def _moved(config: Config, move: Move, steps: int, ladders: Mapping[str, list[Value]]) -> Config:
    changed = dict(config)
    for name, direction in move.items():
        ladder = ladders[name]
        rung = ladder.index(config[name]) + direction * steps
        changed[name] = ladder[min(max(rung, 0), len(ladder) - 1)]
    return Config(changed)


def legal_start(kernel: Kernel, space: Space) -> Config:
    """Near the baseline, with the middle value for each tile or slot count that it leaves open."""
    queues, ladders = kernel.description.queues, _ladders(space)
    sizes = (*tile_params(kernel, queues), *slot_params(kernel, queues))
    declared, start = kernel.description.baseline or {}, dict[str, Value]()
    for name, ladder in ladders.items():
        usual = ladder[len(ladder) // 2] if name in sizes else space.params[name][0]
        start[name] = declared[name] if declared.get(name) in ladder else usual
    for config in islice(_repairs(Config(start), ladders, sizes), MAX_REPAIRS):
        if config in space:
            return config
    space.require_some()
    return space.config(next(space.points.shuffled(np.random.default_rng(0))))


def _repairs(
    start: Config, ladders: Mapping[str, list[Value]], sizes: Sequence[str]
) -> Iterator[Config]:
    """`start`, then configurations further and further from it along one line."""
    yield start
    lines = [dict.fromkeys(sizes, 1), *({name: 1} for name in ladders)]
    for steps in range(1, max(map(len, ladders.values()))):
        for line in lines:
            if any(steps < len(ladders[name]) for name in line):
                yield _moved(start, line, -steps, ladders)
                yield _moved(start, line, steps, ladders)
