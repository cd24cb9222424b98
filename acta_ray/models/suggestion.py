"""A model's choice."""

from dataclasses import dataclass

from acta_ray.records.config import Config


@dataclass(frozen=True)
class Suggestion:
    params: Config
    predicted_ms: float | None
    reasons: tuple[str, ...]
