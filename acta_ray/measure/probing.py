"""Times a few configurations outside any sweep, for a model to fit its costs to."""

from collections.abc import Sequence
from contextlib import closing

from acta_ray.measure.builder import Builder
from acta_ray.measure.job import Job, Setup
from acta_ray.measure.runner import DeviceRunner
from acta_ray.records.config import Config

SAMPLES = 5


def time_probes(setup: Setup, configs: Sequence[Config]) -> dict[Config, float]:
    """The median of each that runs. Their results are not checked, and never reach a journal."""
    times_ms = {}
    with closing(Builder()) as builder, closing(DeviceRunner(setup)) as runner:
        # All are built first, so that the GPU's clock does not fall between them.
        for job in [builder.build(setup, config) for config in configs]:
            if isinstance(job, Job) and (ms := runner.sample(job, job.outcome, SAMPLES).time_ms):
                times_ms[job.outcome.params] = ms
    return times_ms
