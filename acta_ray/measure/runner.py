"""Runners verify and sample configurations, and report their faults as outcomes."""

import time
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from acta_ray.child import Child, ChildLost
from acta_ray.errors import SweepError, UsageError
from acta_ray.measure.bench import Bench
from acta_ray.measure.job import Job, Setup
from acta_ray.records.outcome import Failure, Outcome, Status

J = TypeVar("J", contravariant=True)


class Runner(Protocol[J]):
    def verify(self, job: J) -> Outcome:
        """The outcome before any sample. Its status is `ok` if it may be timed."""

    def sample(self, job: J, outcome: Outcome, total: int) -> Outcome:
        """`outcome` with up to `total` samples, or with the failure that sampling met."""

    def close(self) -> None: ...


class DeviceRunner:
    """Runs jobs on a GPU or in the emulator, in a child that is replaced when one takes it down."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._child = Child(Bench, setup, passed=(Failure, UsageError))
        self._child.start()

    def verify(self, job: Job | Outcome) -> Outcome:
        if isinstance(job, Outcome):
            return job
        started = time.perf_counter()
        try:
            max_error, fault = self._call("verify", job)
            outcome = replace(job.outcome, max_error=max_error)
            outcome = Failure(Status.WRONG_RESULT, fault).of(outcome) if fault else outcome
        except Failure as failure:
            outcome = failure.of(job.outcome)
        return replace(outcome, verify_s=time.perf_counter() - started)

    def sample(self, job: Job | Outcome, outcome: Outcome, total: int) -> Outcome:
        if self._setup.device == "dry":
            return outcome
        started = time.perf_counter()
        try:
            samples, reading = self._call("sample", job, total - len(outcome.launch_samples_ms))
        except Failure as failure:
            return failure.of(outcome)
        return replace(
            outcome,
            launch_samples_ms=(*outcome.launch_samples_ms, *samples),
            readings=(*outcome.readings, *filter(None, [reading])),
            measure_s=outcome.measure_s + time.perf_counter() - started,
        )

    def close(self) -> None:
        self._child.close()

    def _call(self, method: str, *args: object, may_retry: bool = True) -> Any:
        try:
            return self._child.call(method, *args)
        except Failure as failure:
            # After a fault on the GPU, only a new process has a working context.
            if self._setup.device == "cuda" and failure.status is not Status.UNVERIFIED:
                self._child.close()
            raise
        except ChildLost as lost:
            if lost.timed_out:
                raise Failure(Status.TIMEOUT, f"{lost} (measure.timeout_s)") from None
            if lost.limited:
                raise Failure(Status.CRASHED, str(lost)) from None
            if may_retry:  # outside a launch, the configuration is not to blame
                return self._call(method, *args, may_retry=False)
            raise SweepError(
                f"the device's process ended twice outside a launch ({lost}); check the memory "
                "that the problem and its reference need"
            ) from None


class ReplayRunner:
    """A job is a recorded outcome. Samples come in the order recorded, and none is invented."""

    def __init__(self, pace_s: float = 0.0) -> None:
        self._pace_s = pace_s

    def verify(self, job: Outcome) -> Outcome:
        started = time.perf_counter()
        if self._pace_s:
            time.sleep(self._pace_s)
        spent_s = time.perf_counter() - started
        costs: dict[str, Any] = {"compile_s": 0.0, "verify_s": spent_s, "measure_s": 0.0}
        if job.status is Status.STOPPED:
            job = replace(job, status=Status.OK, reason="")
        return replace(job, launch_samples_ms=(), readings=(), **costs)

    def sample(self, job: Outcome, outcome: Outcome, total: int) -> Outcome:
        return replace(outcome, launch_samples_ms=job.launch_samples_ms[:total])

    def close(self) -> None:
        """It holds nothing."""
