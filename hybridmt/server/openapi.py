"""Builds OpenAPI operation objects from the classes that validate requests."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

JSON_OR_FORM = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")


def describe_operation(
    summary: str,
    response_schema: dict[str, Any],
    parameters: type[BaseModel] | None = None,
    media_types: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the operation with `summary` that answers JSON of `response_schema`.

    The fields of `parameters` are in a body of one of `media_types`, or else in the query. An
    operation without `parameters` needs no API key.
    """
    content = {"application/json": {"schema": response_schema}}
    responses: dict[str, Any] = {"200": {"description": "Success.", "content": content}}
    operation: dict[str, Any] = {"summary": summary, "responses": responses}
    if parameters is None:
        return operation | {"security": []}
    responses["4XX"] = {
        "description": "400: invalid; 403: wrong key or origin; 413: too large; 429: queue full.",
        "content": {"application/json": {"schema": describe_object(error="string")}},
    }
    schema = parameters.model_json_schema()
    if media_types:
        content = {media_type: {"schema": schema} for media_type in media_types}
        return operation | {"requestBody": {"required": True, "content": content}}
    operation["parameters"] = [
        {"name": name, "in": "query", "required": name in schema["required"], "schema": field}
        for name, field in schema["properties"].items()
    ]
    return operation


def describe_object(**property_types: str | list[str]) -> dict[str, Any]:
    """Return the JSON schema of an object whose properties have the JSON `property_types`."""
    properties = {name: {"type": types} for name, types in property_types.items()}
    return {"type": "object", "properties": properties}
