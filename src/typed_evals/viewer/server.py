"""Serves the viewer, on this machine alone."""

import socket
from contextlib import suppress

import uvicorn

from typed_evals.core.errors import SetupError
from typed_evals.store.runs import RunStore
from typed_evals.viewer.app import create_app

LOOPBACK = "127.0.0.1"
USUAL_PORT = 15600


class Viewer:
    """It listens from the moment it is made, so its address can be opened at once. Requests wait for `serve`."""

    def __init__(self, store: RunStore, port: int | None = None) -> None:
        self._socket = _listen(port)
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/"
        config = uvicorn.Config(
            create_app(store), lifespan="off", ws="none", proxy_headers=False, log_config=None, access_log=False
        )
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Until Ctrl-C, or `stop` from another thread."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, USUAL_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except (OSError, OverflowError) as error:
        raise SetupError(f"Cannot listen on port {port}: {error}. Name another, or leave out --port.") from None
