"""The GPU table. Each entry is a file in conf/gpu, with the source of each figure."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import PositiveFloat, PositiveInt

from acta_ray.documents import read_yaml
from acta_ray.errors import UsageError, spelling_hint
from acta_ray.paths import CONF
from acta_ray.schema import Node

# CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
WARP_THREADS = 32
MAX_BLOCK_THREADS = 1024
MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_CLUSTER_BLOCKS = 8


class Gpu(Node):
    name: str
    compute_capability: PositiveInt  # 90 for 9.0
    sm_count: PositiveInt
    clock_mhz: PositiveFloat
    fp32_lanes_per_sm: PositiveInt
    l2_bytes: PositiveInt
    peak_gbytes_per_s: PositiveFloat
    shared_bytes_per_sm: PositiveInt
    shared_bytes_per_block: PositiveInt
    reserved_shared_bytes: int = 1024
    registers_per_sm: PositiveInt = 65536
    threads_per_sm: PositiveInt = 2048
    blocks_per_sm: PositiveInt = 32

    @property
    def architecture(self) -> str:
        """NVRTC's target. Hopper's own instructions need the `a` variant."""
        return f"sm_{self.compute_capability}{'a' if self.has_tma else ''}"

    @property
    def has_tma(self) -> bool:
        return self.compute_capability >= 90

    @property
    def peak_fp32_tflops(self) -> float:
        return 2 * self.fp32_lanes_per_sm * self.sm_count * self.clock_mhz / 1e6


def gpu_names() -> list[str]:
    return sorted(path.stem for path in (CONF / "gpu").glob("*.yaml"))


@cache
def table_gpu(name: str) -> Gpu:
    if name not in gpu_names():
        raise UsageError(f"gpu: no entry named {name}; {spelling_hint(name, gpu_names())}")
    path = CONF / "gpu" / f"{name}.yaml"
    return Gpu.parse(read_yaml(path), str(path))


def gpu_from_driver(figures: Mapping[str, Any]) -> Gpu:
    """The entry for a real device, from what its driver reports."""
    return table_gpu("h100_sxm").model_copy(update=figures)
