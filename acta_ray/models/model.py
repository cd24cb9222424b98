"""What a kernel's model offers, and how a description's `model` key finds one."""

from dataclasses import dataclass
from typing import Protocol

from acta_ray.hardware.gpu import Gpu
from acta_ray.records.config import Config
from acta_ray.spec.kernel import Kernel
from acta_ray.spec.space import Space


@dataclass(frozen=True)
class Suggestion:
    params: Config
    predicted_ms: float | None
    reasons: tuple[str, ...]


class Model(Protocol):
    def predict_ms(self, config: Config) -> float | None: ...

    def suggest(self, space: Space) -> Suggestion:
        """A legal configuration, chosen in one pass."""


def load_model(kernel: Kernel, gpu: Gpu, selector: str = "calibrated") -> Model | None:
    return None
