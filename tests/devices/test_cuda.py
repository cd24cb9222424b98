"""The cuda device. Without a GPU, CuPy's calls are recorded, and only their order is checked."""

import ctypes
import struct
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import create_autospec

import cupy
import numpy as np
import pynvml
import pytest

from acta_ray.devices import cuda, monitor
from acta_ray.devices.driver import probe
from acta_ray.hardware.gpu import gpu_from_driver
from acta_ray.measure.bench import Bench
from acta_ray.measure.builder import Builder
from acta_ray.measure.job import Setup
from acta_ray.records.config import Config
from acta_ray.records.outcome import Failure, Reading
from acta_ray.spec.plan import PlannedLaunch
from tests.support import FAULTY, H100, kernel_from


@pytest.fixture
def recorded(monkeypatch):
    """A CudaDevice whose CuPy calls go to `calls`. Each must exist in the real CuPy."""
    calls, flag = [], ctypes.c_uint32()

    def note(name):
        calls.append((name, "open" if flag.value else "shut"))

    def launch(function, *rest):
        note(function)
        calls.append(rest[:7]) if function == "faults" else None
        seen.first_argument = ctypes.c_uint64.from_address(
            ctypes.c_void_p.from_address(rest[8]).value
        ).value

    class Event:
        def record(self):
            note("event")

        def synchronize(self):
            note("wait")

    seen, runtime, driver = SimpleNamespace(limits=[]), cupy.cuda.runtime, cupy.cuda.driver
    module = create_autospec(cupy.cuda.Module, instance=True)
    module.get_function.side_effect = lambda name: SimpleNamespace(ptr=name)
    for owner, name, stand_in in [
        (runtime, "memGetInfo", lambda: (1 << 30, 1 << 30)),
        (runtime, "deviceGetPCIBusId", lambda device: "0000:00:00.0"),
        (runtime, "hostAlloc", lambda size, flags: ctypes.addressof(flag)),
        (driver, "launchKernel", launch),
        (driver, "funcGetAttribute", lambda attribute, function: 48 << 10),
        (driver, "funcSetAttribute", lambda *call: seen.limits.append(call)),
        (cupy.cuda, "Module", lambda: module),
        (cupy.cuda, "Event", Event),
        (cupy.cuda, "get_elapsed_time", lambda start, end: 0.25),
        (cupy, "zeros", lambda size, _: SimpleNamespace(size=size, data=SimpleNamespace(ptr=256))),
    ]:
        monkeypatch.setattr(owner, name, stand_in)
    return SimpleNamespace(device=cuda.CudaDevice(H100), calls=calls, seen=seen, module=module)


@pytest.fixture(scope="module")
def job(private_cache):
    with closing(Builder()) as builder:
        return builder.build(
            Setup(kernel_from(FAULTY), H100, "cuda", "id"), Config(BLOCK=64, FAULT=0)
        )


def launcher(device, job, shared_bytes=0):
    (unit,) = job.stages[-1].plan.units
    launch = PlannedLaunch(unit, "faults", (5, 1, 1), (64, 1, 1), None, shared_bytes, ())
    return device.load(job.binaries[unit]).launcher(launch, [struct.pack("Q", 2**40 + 8)])


def test_a_gpu_checks_the_small_problem_and_then_the_one_it_times(job):
    assert [stage.plan.problem["n"] for stage in job.stages] == [1003, 1000003]


def test_a_cold_sample_is_queued_behind_the_gate_after_the_flush(recorded, job):
    start = launcher(recorded.device, job)
    assert recorded.device.time([start, start], cold=True) == (0.25, 0.25)
    run = [("faults", "shut"), (5, 1, 1, 64, 1, 1, 0), ("event", "shut")]
    queued = [("gate", "shut"), ("event", "shut"), *run, *run, ("wait", "open")]
    assert recorded.calls == [("flush_l2", "shut"), *queued]
    assert recorded.seen.first_argument == 2**40 + 8
    assert recorded.module.load.call_args.args[0].startswith(b"\x7fELF")

    recorded.calls.clear()
    recorded.device.time([start, start], cold=False)
    assert recorded.calls == queued


def test_large_shared_memory_is_asked_for(recorded, job):
    launcher(recorded.device, job, 48 << 10)
    launcher(recorded.device, job, 200 << 10)
    assert recorded.seen.limits == [("faults", 8, 200 << 10)]


def test_a_fault_is_a_crash_and_opens_the_gate(recorded):
    def faulting():
        raise cupy.cuda.runtime.CUDARuntimeError(700)

    with pytest.raises(Failure, match="crashed: cudaErrorIllegalAddress"):
        recorded.device.time([faulting], cold=False)
    assert recorded.device._gate_is_open.value == 1


def test_nvml_readings(monkeypatch):
    def unsupported(*_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    reasons = pynvml.nvmlClocksEventReasonGpuIdle | pynvml.nvmlClocksEventReasonSwPowerCap
    for name, answer in {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetHandleByPciBusId": lambda bus: "handle",
        "nvmlDeviceGetPowerUsage": lambda _: 650_000,
        "nvmlDeviceGetCurrentClocksEventReasons": lambda _: reasons,
        "nvmlDeviceGetComputeRunningProcesses": lambda _: ["ours", "theirs"],
        "nvmlDeviceGetClockInfo": lambda _, kind: 1500 if kind == pynvml.NVML_CLOCK_SM else 2619,
        "nvmlDeviceGetTemperature": unsupported,
    }.items():
        monkeypatch.setattr(pynvml, name, answer)
    assert monitor.Monitor("bus").read() == Reading(1500, 2619, 650.0, None, ("power cap",), 1)


@pytest.mark.gpu
def test_a_real_gpu_verifies_and_times():
    setup = Setup(kernel_from(FAULTY), gpu_from_driver(probe().figures), "cuda", "real")
    with closing(Builder()) as builder:
        good, half = (builder.build(setup, Config(BLOCK=64, FAULT=fault)) for fault in (0, 2))
    bench = Bench(setup)
    assert bench.verify(good) == (0.0, None)
    assert "values of y differ" in bench.verify(half)[1]
    samples, reading = bench.sample(good, 4)
    assert np.shape(samples) == (4, 1) and np.min(samples) > 0
    assert reading.sm_clock_mhz > 0
