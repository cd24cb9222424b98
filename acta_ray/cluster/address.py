"""This node's address, found without the socket toward a public address that Ray would open."""

import socket

from acta_ray.errors import UsageError

CONNECT_TIMEOUT_S = 10


def own_address(head: str) -> str | None:
    """The address from which this node reaches `head`. None for Ray's `auto`, and for a URL."""
    host, _, port = head.rpartition(":")
    if not port.isdecimal() or "://" in head:
        return None
    try:
        with socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_S) as link:
            return str(link.getsockname()[0])
    except (OSError, OverflowError) as error:
        raise UsageError(f"nothing answers there: {error}") from None
