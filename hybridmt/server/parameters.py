"""Reads a request's parameters from its query and its JSON or form body, and validates them."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from hybridmt.errors import InputError
from hybridmt.server.access import KEY_PARAMETERS, require_api_key
from hybridmt.server.settings import ServerSettings

_Parameters = TypeVar("_Parameters", bound=BaseModel)

Text = Annotated[str, Field(min_length=0)]
"""A string of valid Unicode. With a constraint, pydantic rejects lone surrogates."""

_MAX_FORM_FIELDS = 100


@asynccontextmanager
async def read_parameters(
    request: Request, settings: ServerSettings
) -> AsyncIterator[dict[str, Any]]:
    """Yield the parameters of `request`, once its API key has been checked against `settings`.

    An uploaded file stays open for the duration of the block.
    """
    values: dict[str, Any] = _parse_form(request.scope["query_string"])
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        if media_type == "multipart/form-data":
            values.update(
                await request.form(
                    max_files=1,
                    max_fields=_MAX_FORM_FIELDS,
                    max_part_size=settings.max_text_request_bytes,
                )
            )
        else:
            body = await request.body()
            if len(body) > settings.max_text_request_bytes:
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "send a file as multipart/form-data"
                )
            # `curl -d` labels JSON as a form.
            is_json = media_type.endswith("json") or body.lstrip().startswith(b"{")
            values.update(_parse_json(body) if is_json else _parse_form(body))
        require_api_key(request, settings, *map(values.get, KEY_PARAMETERS))
        yield {name: value for name, value in values.items() if value is not None}
    finally:
        await request.close()


def validate_parameters(schema: type[_Parameters], values: Mapping[str, Any]) -> _Parameters:
    """Return `values` as an instance of `schema`, or raise `InputError` for an invalid one."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        first_error = error.errors(include_input=False)[0]
        name = first_error["loc"][0]
        if first_error["type"] == "missing":
            raise InputError(f"the parameter {name} is missing") from None
        reason = first_error["msg"].removeprefix("Value error, ")
        raise InputError(f"the parameter {name} is invalid: {reason}") from None


def _parse_form(data: bytes) -> dict[str, str]:
    """Parse the URL-encoded `data`. Unlike Starlette, this refuses bytes that are not UTF-8."""
    try:
        fields = parse_qsl(
            data.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MAX_FORM_FIELDS
        )
    except UnicodeDecodeError:
        raise InputError("the parameters are not valid UTF-8; encode them in UTF-8") from None
    except ValueError:
        raise InputError(f"the request has more than {_MAX_FORM_FIELDS} parameters") from None
    values = dict(fields)
    if len(values) < len(fields):
        raise InputError("a parameter is repeated; send several texts as a JSON array")
    return values


def _parse_json(data: bytes) -> dict[str, Any]:
    """Parse `data` as a JSON object."""
    try:
        values = json.loads(data)
    except (ValueError, RecursionError):
        raise InputError("the body is not valid JSON in UTF-8") from None
    if not isinstance(values, dict):
        raise InputError("the body must be a JSON object")
    return values
