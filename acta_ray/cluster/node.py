"""One node of a job's Ray cluster. It lives until its standard input closes.

    python -m acta_ray.cluster.node head ADDRESS
    python -m acta_ray.cluster.node join HOST:PORT

It prints the cluster's `host:port` once it is up. Every port is chosen by the system, and the
token comes in ACTA_RAY_TOKEN.
"""

import os
import select
import signal
import sys

from acta_ray.cluster import hygiene
from acta_ray.devices.driver import probe

TOKEN_VARIABLE = "ACTA_RAY_TOKEN"
WATCH_INTERVAL_S = 1.0


def serve(role: str, address: str) -> None:
    is_head = role == "head"
    own, found = address if is_head else hygiene.address_toward(address), probe()
    with (
        hygiene.environment(hygiene.QUIET),
        hygiene.short_private_folder() as folder,
        hygiene.with_token(os.environ.pop(TOKEN_VARIABLE), folder),
        hygiene.at_address(own),
    ):
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        parameters = RayParams(
            node_ip_address=own,
            gcs_address=None if is_head else address,
            num_cpus=hygiene.usable_cpus(),
            num_gpus=len(found.names) if found else 0,
            object_store_memory=hygiene.OBJECT_STORE_BYTES,
            temp_dir=folder,
            include_dashboard=False,
            dashboard_agent_listen_port=0,
        )
        node = Node(parameters, head=is_head, shutdown_at_exit=False, spawn_reaper=True)
        try:
            # On preemption every process gets SIGTERM, and the driver needs Ray for its last words.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            print(node.gcs_address, flush=True)
            while not select.select([sys.stdin], [], [], WATCH_INTERVAL_S)[0]:
                if "raylet" in dict(node.dead_processes()):
                    break
        finally:
            node.kill_all_processes(check_alive=False, allow_graceful=True, wait=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
