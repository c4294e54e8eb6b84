"""The endpoint /RPC2, which decodes XML-RPC calls and passes them to a `MosesBackend`."""

import re
from asyncio import wrap_future
from http import HTTPStatus
from typing import Any
from xml.parsers.expat import ExpatError
from xmlrpc.client import Error, Fault, Unmarshaller, dumps

from defusedxml.xmlrpc import DefusedExpatParser
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from hybridmt.errors import InputError
from hybridmt.server.access import require_api_key
from hybridmt.server.endpoints import Endpoint, cancel_on_disconnect, require_text_size
from hybridmt.server.moses.messages import (
    MAX_NBEST_WORDS,
    MosesBackend,
    TranslateParameters,
    UpdateParameters,
    format_translate_response,
    split_sentence,
)
from hybridmt.server.parameters import validate_parameters
from hybridmt.server.settings import ServerSettings

_METHOD_NAMES = ["close_session", "system.listMethods", "translate", "updater"]
# These change a result or request more of it, so ignoring them would mislead the client.
_UNSUPPORTED_PARAMETERS = ("sg", "topt", "weights", "lambda", "context-weights")
_DISABLED_VALUES = (False, "", "0", "false", "False", "FALSE")

# The fault codes of xmlrpc-c, on which mosesserver is built.
_INTERNAL_FAULT = -500
_PARSE_FAULT = -503
_NO_SUCH_METHOD_FAULT = -506
_FAULT_CODES: dict[int, int] = {
    HTTPStatus.BAD_REQUEST: _PARSE_FAULT,
    HTTPStatus.INTERNAL_SERVER_ERROR: _INTERNAL_FAULT,
}
_NON_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_XML_CONTENT = {"text/xml": {"schema": {"type": "string"}}}
_OPERATION = {
    "summary": f"Call one of mosesserver's XML-RPC methods: {', '.join(_METHOD_NAMES)}.",
    "requestBody": {"required": True, "content": _XML_CONTENT},
    "responses": {
        "200": {"description": "A methodResponse with a result or fault.", "content": _XML_CONTENT},
        "4XX": {"description": "The request was refused."},
    },
}


def create_rpc_endpoint(backend: MosesBackend, settings: ServerSettings) -> Endpoint:
    """Return the endpoint that serves mosesserver's methods with `backend`, within `settings`."""

    async def translate_text(parameters: TranslateParameters) -> Response:
        (result,) = await wrap_future(backend.submit_translation(parameters))
        return _format_response((format_translate_response(result, parameters),))

    async def handle_call(request: Request) -> Response:
        require_api_key(request, settings)
        method_name, arguments = _parse_call(await request.body())
        match method_name:
            case "translate":
                parameters = _parse_translate_parameters(_get_struct(arguments), settings)
                return await cancel_on_disconnect(request, translate_text(parameters))
            case "updater":
                update = validate_parameters(UpdateParameters, _get_struct(arguments))
                require_text_size([update.source, update.target], settings)
                await wrap_future(backend.submit_update(update))
                return _format_response(("Phrase table updated",))
            case "close_session":
                return _format_response(("Session closed",))
            case "system.listMethods":
                return _format_response((_METHOD_NAMES,))
        message = f"there is no method {method_name!r}; use one of {', '.join(_METHOD_NAMES)}"
        return _format_response(Fault(_NO_SUCH_METHOD_FAULT, message))

    return Endpoint("/RPC2", handle_call, {"post": _OPERATION}, _format_error)


def _parse_call(body: bytes) -> tuple[str | None, tuple[Any, ...]]:
    """Return the method name and the arguments of the XML-RPC call `body`."""
    unmarshaller = Unmarshaller()
    parser = DefusedExpatParser(unmarshaller, forbid_dtd=True)
    try:
        parser.feed(body)
        parser.close()
        return unmarshaller.getmethodname(), unmarshaller.close()
    except (ExpatError, Error, ArithmeticError, LookupError, TypeError, ValueError):
        raise InputError("the body is not a well-formed XML-RPC call without a DTD") from None


def _get_struct(arguments: tuple[Any, ...]) -> dict[str, Any]:
    """Return the only one of `arguments`, which must be a struct."""
    if len(arguments) != 1 or not isinstance(arguments[0], dict):
        raise InputError("the method takes exactly one argument, a struct")
    return arguments[0]


def _parse_translate_parameters(
    struct: dict[str, Any], settings: ServerSettings
) -> TranslateParameters:
    """Validate `struct`, the argument of `translate`, against the limits of `settings`."""
    for name in _UNSUPPORTED_PARAMETERS:
        if struct.get(name, False) not in _DISABLED_VALUES:
            raise InputError(f"the parameter {name} is not supported; run a real mosesserver")
    parameters = validate_parameters(TranslateParameters, struct)
    require_text_size([parameters.text], settings)
    if (parameters.nbest or 0) * len(split_sentence(parameters.text)) > MAX_NBEST_WORDS:
        raise InputError(
            f"nbest={parameters.nbest} times the number of words exceeds {MAX_NBEST_WORDS:,};"
            " request fewer translations"
        )
    return parameters


def _format_response(result: tuple[Any] | Fault) -> Response:
    document = _NON_XML_CHARACTER.sub(" ", dumps(result, methodresponse=True))
    return Response(document, media_type="text/xml")


def _format_error(request: Request, status: int, message: str) -> Response:
    """Return a fault for a failed call, and an HTTP error with `status` for a refused request."""
    if status in _FAULT_CODES:
        return _format_response(Fault(_FAULT_CODES[status], message))
    return PlainTextResponse(message, status)
