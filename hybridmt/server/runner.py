"""Runs the ASGI application on uvicorn until the process is signalled."""

import logging
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from hybridmt.errors import InputError
from hybridmt.server.logs import LOGGER
from hybridmt.server.settings import ServerSettings

_KEEP_ALIVE_SECONDS = 75


@contextmanager
def open_listener(settings: ServerSettings) -> Iterator[socket.socket]:
    """Yield a socket that is bound to the address of `settings`, but accepts no connection yet."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    # asyncio sets TCP_NODELAY only if the protocol is explicit. Without it, a response takes 40 ms.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((settings.host, settings.port))
        except OSError as error:
            raise InputError(
                f"cannot listen on {settings.host}, port {settings.port} ({error.strerror});"
                " specify another address or port"
            ) from None
        yield listener


def create_server(application: ASGIApp, settings: ServerSettings) -> uvicorn.Server:
    """Return a uvicorn server for `application`, with the request size limit of `settings`."""
    config = uvicorn.Config(
        application,
        http="h11",  # It limits the size of the URL and the headers; httptools does not.
        h11_max_incomplete_event_size=settings.max_text_request_bytes,
        ws="none",
        lifespan="off",
        access_log=False,  # The URL of an Apertium request contains the text and the key.
        log_config=None,
        log_level=logging.ERROR,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    return uvicorn.Server(config)


def run_server(
    application_context: AbstractContextManager[ASGIApp], settings: ServerSettings
) -> None:
    """Serve the application of `application_context` on the address of `settings`.

    On SIGTERM or SIGINT, this stops accepting connections, finishes the requests and returns.
    """
    # The port is bound first, so that one in use is reported before the model is loaded.
    with open_listener(settings) as listener, application_context as application:
        server = create_server(application, settings)
        listener.listen()
        host, port = listener.getsockname()[:2]
        with suppress(KeyboardInterrupt):  # uvicorn raises the signal again after its shutdown.
            LOGGER.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
            server.run([listener])
    LOGGER.info("Stopped.")
