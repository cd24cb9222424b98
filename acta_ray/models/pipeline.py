"""What the queue models know of a configuration. All of it is read from the description."""

import math
from typing import NamedTuple

from acta_ray.hardware.gpu import WARP_THREADS, Gpu
from acta_ray.records.config import Config
from acta_ray.spec.kernel import Kernel
from acta_ray.spec.planner import array_shape, dim3, queue_layout, uses_queues
from acta_ray.spec.queues import Ring
from acta_ray.spec.scope import Scope

ENDLESS_SMS = 2**40


class Flow(NamedTuple):
    """One queue's traffic over the whole grid."""

    ring: Ring
    tiles: float
    array_bytes: float

    @property
    def is_box(self) -> bool:
        return len(self.ring.operand.box or ()) > 1


class Pipeline(NamedTuple):
    flows: tuple[Flow, ...]
    consumer_warps: int
    blocks: int
    jobs: float  # the equal pieces that the blocks share out
    shared_bytes: int
    flops: float
    dram_bytes: float

    @property
    def intensity(self) -> float:
        return self.flops / max(self.dram_bytes, 1)


def describe(kernel: Kernel, gpu: Gpu, config: Config) -> Pipeline:
    """Of the first launch that uses the queues."""
    description, scope = kernel.description, kernel.scope(config, gpu)
    steps = description.steps
    launch = next((step for step in steps if uses_queues(kernel, step)), steps[0])
    layout = queue_layout(kernel, scope)
    flows = tuple([_flow(kernel, scope, ring) for ring in layout.rings])
    blocks = max(math.prod(dim3(launch.grid, scope)), 1)

    # A persistent grid is the lesser of its jobs and a multiple of the SMs. So on a GPU of
    # endless SMs, it is the jobs; where it is endless too, a job is taken to be a tile.
    jobs: float = math.prod(dim3(launch.grid, _on_endless_sms(kernel, gpu, config)))
    if jobs >= ENDLESS_SMS // gpu.sm_count:
        streams = [flow for flow in flows if flow.ring.queue.kind != "stationary"]
        jobs = min(flow.tiles for flow in streams or flows)
    work = description.work
    return Pipeline(
        flows,
        max(math.prod(dim3(launch.block, scope)) // WARP_THREADS - 1, 1),
        blocks,
        max(jobs, 1),
        layout.shared_bytes + (launch.shared_bytes.integer(scope) if launch.shared_bytes else 0),
        work.flops.number(scope) if work.flops else 0,
        work.bytes.number(scope) if work.bytes else sum(flow.array_bytes for flow in flows),
    )


def _on_endless_sms(kernel: Kernel, gpu: Gpu, config: Config) -> Scope:
    scope = kernel.scope(config, gpu)
    scope["sm_count"] = ENDLESS_SMS
    return scope


def _flow(kernel: Kernel, scope: Scope, ring: Ring) -> Flow:
    queue, box = ring.queue, ring.operand.box
    arg = kernel.args[queue.of]
    shape = array_shape(kernel, kernel.args[arg.tensor_map.of] if arg.tensor_map else arg, scope)
    # Only the `inputs` function knows a shape that is not declared; the problem hints at it.
    sizes = (value for value in kernel.problem.values() if isinstance(value, int))
    elements = max(sizes, default=1) if shape is None else math.prod(shape)
    if box and shape:
        tiles = math.prod([-(-whole // side) for whole, side in zip(shape, box, strict=True)])
    else:
        tiles = -(-elements // ring.tile)
    passes = queue.passes.number(scope) if queue.passes else 1
    array_bytes = elements * ring.operand.dtype.itemsize * min(passes, 1)
    return Flow(ring, max(tiles * passes, 1), array_bytes)
