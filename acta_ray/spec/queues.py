"""Operand queues: their declaration, and their layout in shared memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from acta_ray.hardware.tma import COPY_ALIGNMENT
from acta_ray.schema import Node
from acta_ray.spec.dtypes import DType
from acta_ray.spec.fields import Formula, Name

TILE_ALIGNMENT = 128
BARRIER_BYTES = 8


class Queue(Node):
    """A ring of tiles of the array or tensor map named by `of`."""

    name: Name
    of: Name
    slots: Formula
    tile: Formula | None = None  # in elements; a tensor map's tile is its box
    kind: Literal["streaming", "stationary"] = "streaming"


@dataclass(frozen=True)
class Operand:
    """What a queue copies from. `box` is outermost first, and None for a plain array."""

    dtype: DType
    box: tuple[int, ...] | None = None
    swizzle_bytes: int = 0


@dataclass(frozen=True)
class QueueLayout:
    prelude: str
    shared_bytes: int
    violation: str | None


def lay_out(
    queues: Sequence[Queue], scope: Mapping[str, Any], operand: Callable[[str], Operand]
) -> QueueLayout:
    """Barriers come first in shared memory, then one block of tiles per queue."""
    offset = sum(2 * BARRIER_BYTES * queue.slots.integer(scope) for queue in queues)
    violation = None
    for queue in queues:
        tile_bytes = operand(queue.of).dtype.itemsize * (queue.tile or queue.slots).integer(scope)
        if tile_bytes % COPY_ALIGNMENT:
            violation = f"a tile of queue {queue.name} must be a multiple of 16 bytes"
        offset += -offset % TILE_ALIGNMENT + queue.slots.integer(scope) * tile_bytes
    return QueueLayout("", offset, violation)
