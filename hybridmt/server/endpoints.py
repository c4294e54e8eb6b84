"""What all endpoints share: origin checks, limits, cancellation and error responses."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import PurePath
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Message

from hybridmt.errors import InputError
from hybridmt.server.access import require_trusted_origin
from hybridmt.server.logs import LOGGER, log_exception
from hybridmt.server.settings import ServerSettings

_Result = TypeVar("_Result")

RECEIVE_TIMEOUT_SECONDS = 30
"""The longest pause within a request's body."""

_RETRY_AFTER_SECONDS = 1
_RESPONSE_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

ErrorFormatter = Callable[[Request, int, str], Response]
"""Builds the response to a request from an HTTP status and an error message."""


def format_json_error(request: Request, status: int, message: str) -> Response:
    """Return a response with `status` whose JSON has `message`, as LibreTranslate's does."""
    return JSONResponse({"error": message}, status)


@dataclass(frozen=True)
class Endpoint:
    """A URL `path` with its `handler`, and the description of each method for OpenAPI."""

    path: str
    handler: Callable[[Request], Awaitable[Response]]
    operations: dict[str, dict[str, Any]]
    """The OpenAPI operation object of each lower-case HTTP method."""
    format_error: ErrorFormatter = format_json_error
    is_queued: bool = True
    """Whether a request counts toward `max_queue_length`."""
    accepts_file: bool = False


def require_text_size(texts: Iterable[str], settings: ServerSettings) -> None:
    """Raise a 413 if `texts`, joined by line feeds, exceed the character limit of `settings`."""
    character_count = sum(len(text) + 1 for text in texts) - 1
    if character_count > settings.max_characters:
        raise HTTPException(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            f"the request has {character_count:,} characters, but the limit is"
            f" {settings.max_characters:,} (--max-characters); split it",
        )


class RequestDispatcher:
    """Calls endpoints' handlers for the requests that `settings` permit."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self.queue_length = 0

    def create_routes(self, endpoints: Sequence[Endpoint]) -> list[Route]:
        """Return a Starlette route for each of `endpoints`."""
        return [self._create_route(endpoint) for endpoint in endpoints]

    def _create_route(self, endpoint: Endpoint) -> Route:
        async def handle_request(request: Request) -> Response:
            response = await self._create_response(endpoint, request)
            response.headers.update(_RESPONSE_HEADERS)
            return response

        return Route(endpoint.path, handle_request, methods=list(endpoint.operations))

    async def _create_response(self, endpoint: Endpoint, request: Request) -> Response:
        """Return the handler's response to `request`, or the endpoint's form of an error."""
        try:
            require_trusted_origin(request.headers, self._settings)
            if not endpoint.is_queued:
                return await endpoint.handler(request)
            return await self._call_queued_handler(endpoint, request)
        except ClientDisconnect:
            return Response(status_code=HTTPStatus.BAD_REQUEST)
        except HTTPException as error:
            status, message = HTTPStatus(error.status_code), error.detail
        except InputError as error:
            status, message = HTTPStatus.BAD_REQUEST, str(error)
        except Exception as error:
            log_exception(f"{endpoint.path} failed", error)
            status = HTTPStatus.INTERNAL_SERVER_ERROR
            message = f"the request failed with {_describe_error(error)}; see the server's log"
        LOGGER.warning("%s %s: %d %s", request.method, endpoint.path, status, status.phrase)
        response = endpoint.format_error(request, status, message.encode(errors="replace").decode())
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            response.headers["Retry-After"] = str(_RETRY_AFTER_SECONDS)
        return response

    async def _call_queued_handler(self, endpoint: Endpoint, request: Request) -> Response:
        if self.queue_length >= self._settings.max_queue_length:
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"the queue is full, with {self.queue_length:,} requests (--max-queue-length);"
                " try again later",
            )
        self.queue_length += 1
        try:
            return await endpoint.handler(self._limit_body(endpoint, request))
        finally:
            self.queue_length -= 1

    def _limit_body(self, endpoint: Endpoint, request: Request) -> Request:
        """Return a copy of `request` whose body raises if it is too large or stops arriving."""
        settings = self._settings
        if endpoint.accepts_file:
            max_bytes = settings.max_file_request_bytes
            limit = f"{settings.max_file_megabytes:,} MB (--max-file-megabytes)"
        else:
            max_bytes = settings.max_text_request_bytes
            limit = f"{settings.max_characters:,} characters (--max-characters)"
        received_bytes = 0

        def require_size(byte_count: int) -> None:
            if byte_count > max_bytes:
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                    f"the request exceeds the limit of {limit}; split it",
                )

        async def receive_message() -> Message:
            nonlocal received_bytes
            try:
                async with asyncio.timeout(RECEIVE_TIMEOUT_SECONDS):
                    message = await request.receive()
            except TimeoutError:
                raise HTTPException(
                    HTTPStatus.REQUEST_TIMEOUT,
                    f"no part of the body arrived for {RECEIVE_TIMEOUT_SECONDS} seconds",
                ) from None
            received_bytes += len(message.get("body", b""))
            require_size(received_bytes)
            return message

        require_size(int(request.headers.get("content-length", 0)))
        request.state.receive_without_timeout = request.receive
        return Request(request.scope, receive_message)


def _describe_error(error: Exception) -> str:
    """Return the type of `error`, and for a file's `OSError` also its name and the cause."""
    if isinstance(error, OSError) and error.filename:
        return f"{type(error).__name__} ({PurePath(str(error.filename)).name}: {error.strerror})"
    return type(error).__name__


async def cancel_on_disconnect(request: Request, work: Awaitable[_Result]) -> _Result:
    """Return the result of `work`, or cancel it if the client of `request` disconnects first.

    The body of `request` must have been read.
    """

    async def wait_for_disconnect() -> None:
        while (await request.state.receive_without_timeout())["type"] != "http.disconnect":
            pass
        work_task.cancel()

    work_task = asyncio.ensure_future(work)
    disconnect_task = asyncio.create_task(wait_for_disconnect())
    try:
        return await work_task
    except asyncio.CancelledError:
        if disconnect_task.done():
            raise ClientDisconnect from None
        raise
    finally:
        disconnect_task.cancel()
