"""A connection to Ray: a private cluster on this machine, or one that already runs."""

import logging
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from acta_ray.devices.driver import Probe, probe
from acta_ray.errors import UsageError

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_memory_monitor_refresh_ms": "0",
}
"""For every Ray process. The memory monitor would kill workers for other jobs' memory."""
OBJECT_STORE_BYTES = 256 << 20
MAX_TEMP_CHARS = 24
"""Ray adds some 80 characters to its folder's path, and a socket's path holds 107."""
NODES_REFRESH_S = 1.0


@dataclass(frozen=True)
class Node:
    id: str
    cpus: int
    gpus: int


def usable_cpus() -> int:
    """The cores that this process may use: a batch job's share of the node, and no more."""
    granted = os.environ.get("SLURM_CPUS_ON_NODE", "")
    cores = len(os.sched_getaffinity(0))
    return min(cores, int(granted)) if granted.isdecimal() else cores


@contextmanager
def environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def short_private_folder() -> Iterator[str]:
    usual = tempfile.gettempdir()
    folder = tempfile.mkdtemp(prefix="acta", dir=usual if len(usual) <= MAX_TEMP_CHARS else "/tmp")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def without_api_server() -> Iterator[None]:
    """The head's API server probes cloud metadata addresses, and no setting stops it."""
    from ray._private.node import Node as RayNode

    with patch.object(RayNode, "start_api_server"):
        yield


@contextmanager
def private_ray(cpus: int, gpus: int) -> Iterator[None]:
    """Starts a Ray that listens and talks on loopback alone."""
    with (
        environment({**QUIET, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}),
        short_private_folder() as folder,
    ):
        import ray
        from ray._private import ray_constants

        try:
            # Ray reads the setting once, and the caller may have imported it already.
            with without_api_server(), patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    num_gpus=gpus,
                    object_store_memory=OBJECT_STORE_BYTES,
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    _node_ip_address="127.0.0.1",
                    _temp_dir=folder,
                )
            yield
        finally:
            ray.shutdown()


@contextmanager
def _joined_ray(address: str) -> Iterator[None]:
    with environment(QUIET):
        import ray

        from acta_ray.cluster.address import own_address

        try:
            ray.init(address, logging_level=logging.ERROR, _node_ip_address=own_address(address))
        except Exception as error:
            cause = (str(error).splitlines() or [type(error).__name__])[0]
            mend = "give the head's host:port, from a node of that cluster"
            raise UsageError(f"cluster.address: cannot join {address} ({cause}); {mend}") from None
        try:
            yield
        finally:
            ray.shutdown()


class Session(ExitStack):
    """Connects when first needed. A Ray that the caller started is used, and left running."""

    def __init__(self, address: str | None) -> None:
        super().__init__()
        self.address = address
        self._connected = self._is_private = False
        self._nodes: tuple[float, list[Node]] = (0.0, [])

    @property
    def is_shared(self) -> bool:
        """Whether the cluster is somebody else's to size, and may reach past this machine."""
        return bool(self.address) or (_caller_has_ray() and not self._is_private)

    def connect(self) -> None:
        if self._connected:
            return
        self.enter_context(environment(QUIET))
        if not _caller_has_ray():
            if self.address:
                self.enter_context(_joined_ray(self.address))
            else:
                found, self._is_private = probe(), True
                self.enter_context(private_ray(usable_cpus(), len(found.names) if found else 0))
        self._connected = True

    def nodes(self) -> list[Node]:
        import ray

        read_at, nodes = self._nodes
        if not nodes or time.monotonic() - read_at > NODES_REFRESH_S:
            nodes = [_node(entry) for entry in ray.nodes() if entry["Alive"]]
            self._nodes = time.monotonic(), nodes
        return nodes

    def slots(self, holds_gpu: bool, asked: int | None, usual: int) -> int:
        """How many workers there can be now. Without GPUs, a node has up to `usual`."""
        nodes = self.nodes()
        if holds_gpu:
            gpus = sum(node.gpus for node in nodes)
            return min(asked or gpus, gpus)
        return asked or sum(max(min(node.cpus // 2, usual), 1) for node in nodes)

    def probe(self) -> Probe | None:
        """The GPU that the sweep will measure on."""
        if not self.is_shared:
            return probe()
        import ray

        self.connect()
        if not any(node.gpus for node in self.nodes()):
            return None
        return ray.get(ray.remote(probe).options(num_cpus=0, num_gpus=1).remote())  # type: ignore[no-any-return]


def _caller_has_ray() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def _node(entry: Mapping[str, Any]) -> Node:
    resources = entry["Resources"]
    return Node(entry["NodeID"], int(resources.get("CPU", 0)), int(resources.get("GPU", 0)))
