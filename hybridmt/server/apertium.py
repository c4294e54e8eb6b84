"""The protocol of Apertium's APy server, which OmegaT has built in."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from hybridmt.errors import InputError
from hybridmt.server.endpoints import Endpoint, cancel_on_disconnect, require_text_size
from hybridmt.server.language_pair import MAX_CODE_LENGTH, require_language_pair
from hybridmt.server.model_service import ModelService
from hybridmt.server.openapi import describe_object, describe_operation
from hybridmt.server.parameters import Text, validate_parameters
from hybridmt.server.settings import ServerSettings


class ApertiumParameters(BaseModel):
    """The parameters of Apertium's /translate."""

    q: Text = Field(description="The text.")
    langpair: str = Field(max_length=2 * MAX_CODE_LENGTH, description="Such as en|de or eng|deu.")
    format: Literal["txt", "html", "html-noent"] = "txt"


TRANSLATE_OPERATION = describe_operation(
    "Translate a text (Apertium). A POST with the parameter langpair does the same.",
    describe_object(
        responseData="object", responseDetails="null", responseStatus="integer", segments="array"
    ),
    ApertiumParameters,
)


async def translate_text(
    request: Request, values: Mapping[str, Any], service: ModelService, settings: ServerSettings
) -> Response:
    """Answer `request`, whose parameters are `values`, with `service` and within `settings`."""
    parameters = validate_parameters(ApertiumParameters, values)
    source, separator, target = parameters.langpair.partition("|")
    if not separator:
        raise InputError("the parameter langpair is invalid; write it as en|de")
    require_language_pair(source, target, service.languages)
    require_text_size([parameters.q], settings)
    translate = service.translate_texts if parameters.format == "txt" else service.translate_html
    (result,) = await cancel_on_disconnect(request, translate([parameters.q]))
    segments = [segment.as_dict() for segment in result.segments]
    return _format_response({"translatedText": result.translation}, segments=segments)


def format_error(status: int, message: str) -> Response:
    """Return the error `message` with `status`, in APy's fields and in those that OmegaT reads."""
    record = {
        "status": "error",
        "code": status,
        "message": HTTPStatus(status).phrase,
        "explanation": message,
        "responseStatus": status,
        "responseDetails": message,
        "error": message,
    }
    return JSONResponse(record, status)


def create_pairs_endpoint(service: ModelService) -> Endpoint:
    """Return the endpoint /listPairs, which lists the language pair of `service`."""

    async def list_pairs(request: Request) -> Response:
        source, target = service.languages
        return _format_response([{"sourceLanguage": source, "targetLanguage": target}])

    operation = describe_operation(
        "List the language pair (Apertium).", describe_object(responseData="array")
    )
    return Endpoint("/listPairs", list_pairs, {"get": operation}, is_queued=False)


def _format_response(data: object, **fields: object) -> Response:
    return JSONResponse(
        {"responseData": data, "responseDetails": None, "responseStatus": HTTPStatus.OK, **fields}
    )
