"""Fits a model to the GPU before a sweep, where the model has costs of the kernel's own."""

from contextlib import suppress

from acta_ray.cache import cached
from acta_ray.measure.job import Setup
from acta_ray.measure.probing import time_probes
from acta_ray.models.model import Fittable
from acta_ray.records.config import Config
from acta_ray.spec.space import Space
from acta_ray.sweep.identity import kernel_identity
from acta_ray.sweep.target import Target


class _NoProbeRan(Exception):
    """Leaves the cache without an entry, so that the next sweep tries again."""


def fit_model(model: Fittable, space: Space, setup: Setup, target: Target) -> str:
    """Says where the costs now come from. Times are kept, so a resumed sweep predicts alike."""
    if target.device != "cuda" or (on_gpu := target.on_gpu) is None:
        return "The model's costs for this kernel are estimated. On a GPU they are measured first."
    probes = model.probes(space)

    def measure() -> dict[Config, float]:
        if times_ms := on_gpu(time_probes, setup, probes):
            return dict(times_ms)
        raise _NoProbeRan

    key = kernel_identity(setup.kernel), probes, setup.gpu, target.driver, setup.toolchain
    with suppress(_NoProbeRan):
        model.fit(times_ms := cached("model-probes", (key, setup.cold), measure))
        return f"The model's costs for this kernel are fitted to {len(times_ms)} timed probes."
    return "None of the model's probes ran, so its costs for this kernel are estimated."
