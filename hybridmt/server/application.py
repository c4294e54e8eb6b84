"""Assembles the ASGI application from endpoints, and adds the health check and OpenAPI."""

from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from hybridmt.server.endpoints import Endpoint, RequestDispatcher
from hybridmt.server.openapi import describe_object, describe_operation
from hybridmt.server.settings import ServerSettings

_SECURITY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "The password is the API key."},
    "query": {"type": "apiKey", "in": "query", "name": "api_key"},
}


def create_application(
    endpoints: Sequence[Endpoint],
    settings: ServerSettings,
    get_model_status: Callable[[], Mapping[str, object]] = dict,
) -> Starlette:
    """Return the application that serves `endpoints` within `settings`.

    The health check includes the fields that `get_model_status` returns.
    """
    dispatcher = RequestDispatcher(settings)

    async def get_health(request: Request) -> Response:
        status = {"status": "ok", "queue_length": dispatcher.queue_length}
        return JSONResponse({**status, "limits": settings.limits, **get_model_status()})

    async def get_openapi_document(request: Request) -> Response:
        return JSONResponse(openapi_document)

    async def format_routing_error(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        message = f"{error.detail}; /openapi.json lists the paths and methods"
        return JSONResponse({"error": message}, error.status_code, error.headers)

    health_operations = {
        "get": describe_operation(
            "Get the status, the queue length and the limits.",
            describe_object(status="string", queue_length="integer", limits="object"),
        )
    }
    openapi_operations = {"get": describe_operation("Get this document.", {"type": "object"})}
    all_endpoints = [
        *endpoints,
        Endpoint("/health", get_health, health_operations, is_queued=False),
        Endpoint("/openapi.json", get_openapi_document, openapi_operations, is_queued=False),
    ]
    openapi_document = {
        "openapi": "3.1.0",
        "info": {"title": "hybridmt", "version": version("hybridmt")},
        "paths": {endpoint.path: endpoint.operations for endpoint in all_endpoints},
        "components": {"securitySchemes": _SECURITY_SCHEMES},
        "security": [{name: []} for name in _SECURITY_SCHEMES if settings.api_key],
    }
    return Starlette(
        routes=dispatcher.create_routes(all_endpoints),
        exception_handlers={HTTPException: format_routing_error},
    )
