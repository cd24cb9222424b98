"""What a worker is made of. A rig travels to each worker when that starts."""

import os
import socket
from dataclasses import dataclass, field
from typing import Any, Protocol

from acta_ray.cluster.orders import Ticket
from acta_ray.devices.driver import probe
from acta_ray.errors import SweepError
from acta_ray.measure.job import Setup
from acta_ray.measure.runner import DeviceRunner, ReplayRunner, Runner


class Rig(Protocol):
    @property
    def holds_gpu(self) -> bool: ...

    @property
    def workers_differ(self) -> bool:
        """Whether one worker can be slower than another, or broken."""

    def name(self) -> str: ...

    def runner(self) -> Runner[Any]:
        """Raises SweepError if this worker cannot serve the sweep."""

    def job(self, ticket: Ticket) -> Any: ...


def process_name() -> str:
    return f"{socket.gethostname()}:pid{os.getpid()}"


@dataclass(frozen=True)
class ReplayRig:
    pace_s: float = 0.0
    holds_gpu = False
    workers_differ = False

    def name(self) -> str:
        return process_name()

    def runner(self) -> ReplayRunner:
        return ReplayRunner(self.pace_s)

    def job(self, ticket: Ticket) -> Any:
        return ticket.source


@dataclass(frozen=True)
class DeviceRig:
    setup: Setup
    folder: str = field(default_factory=os.getcwd)  # a user's function may open relative paths
    workers_differ = True

    @property
    def holds_gpu(self) -> bool:
        return self.setup.device == "cuda"

    def name(self) -> str:
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
        return f"{socket.gethostname()}:gpu{gpu}" if self.holds_gpu else process_name()

    def runner(self) -> DeviceRunner:
        if self.holds_gpu:
            found, wanted = probe(), self.setup.gpu.name
            if found is None or found.names[0] != wanted:
                raise SweepError(f"its GPU is {found.names[0] if found else 'gone'}, not {wanted}")
        if os.access(self.folder, os.X_OK):
            os.chdir(self.folder)
        return DeviceRunner(self.setup)

    def job(self, ticket: Ticket) -> Any:
        from acta_ray.cluster.builders import collect

        return collect(ticket, self.setup)
