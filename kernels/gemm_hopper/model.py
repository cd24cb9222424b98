"""Hands this kernel's parameters to the model of a tiled product."""

from typing import Any

from acta_ray.hardware.gpu import Gpu
from acta_ray.models.tiled_product import Tiling, product_ms


def time_ms(gpu: Gpu, BK: int, m: int, n: int, k: int, **params: Any) -> float:
    tiling = Tiling(
        tile=(params["BM"], params["BN"], BK),
        cluster=(params["CLUSTER_M"], params["CLUSTER_N"]),
        stages=params["STAGES"],
        consumers=params["CONSUMERS"],
        band=params["BAND"],
        store_slots=params["STORE_SLOTS"],
    )
    return product_ms(gpu, tiling, m, n, k)
