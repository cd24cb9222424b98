"""What a compilation must know to carry out the source's `#pragma acta` lines."""

from collections.abc import Mapping
from dataclasses import dataclass

from acta_ray.records.config import Value
from acta_ray.spec.kernel import Kernel
from acta_ray.spec.scope import Scope


@dataclass(frozen=True)
class Jam:
    factors: tuple[tuple[str, Value], ...]


def jam_request(
    kernel: Kernel,
    values: Mapping[str, Value],
    scope: Scope,
    function: str,
    block: tuple[int, int, int],
    shared_bytes: int,
) -> Jam | None:
    """None for a source with no pragma. `values` are the parameters and defines of one launch."""
    return None
