"""Opens a port, or says why it cannot."""

import socket

from sense_runtime.errors import SenseError


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SenseError(f"Cannot listen on {host}, port {port}: {cause}. Change --host or --port.") from None
    # Connections inherit it. Otherwise a reply's body can wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
