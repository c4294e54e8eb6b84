"""The protocol of LibreTranslate."""

import codecs
from asyncio import wrap_future
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, field_validator
from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response

from hybridmt.errors import InputError
from hybridmt.formats.registry import DOCUMENT_TYPES
from hybridmt.server.endpoints import Endpoint, cancel_on_disconnect, require_text_size
from hybridmt.server.language_pair import (
    AUTOMATIC_LANGUAGE,
    MAX_CODE_LENGTH,
    get_language_name,
    require_language_pair,
)
from hybridmt.server.model_loader import GlossaryTerms
from hybridmt.server.model_service import ModelService
from hybridmt.server.openapi import JSON_OR_FORM, describe_object, describe_operation
from hybridmt.server.parameters import Text, read_parameters, validate_parameters
from hybridmt.server.settings import ServerSettings

MAX_ALTERNATIVES = 10

# LibreTranslate's own limits.
_MAX_GLOSSARY_ENTRIES = 200
_MAX_TERM_CHARACTERS = 200

_DOMAIN_NAME_CODECS = ("idna", "punycode")  # Their decoding time is quadratic.
_MAX_FILE_STEM_BYTES = 150
_FILE_SUFFIXES = sorted(suffix for row in DOCUMENT_TYPES.values() for suffix in row.suffixes)
# The model has one source language, which is assumed and not detected.
_DETECTION_CONFIDENCE = 0

_Term = Annotated[str, Field(pattern=r"\S", max_length=_MAX_TERM_CHARACTERS)]
_Glossary = Annotated[
    dict[_Term, _Term],
    Field(max_length=_MAX_GLOSSARY_ENTRIES),
    BeforeValidator(lambda value: from_json(value or "{}") if isinstance(value, str) else value),
]


class _LanguageParameters(BaseModel):
    source: str = Field(max_length=MAX_CODE_LENGTH, description="A language code, or auto.")
    target: str = Field(max_length=MAX_CODE_LENGTH, description="A language code.")


class _GlossaryParameters(_LanguageParameters):
    glossary: _Glossary = Field({}, description="Terms and their translations; JSON in a form.")

    @property
    def terms(self) -> GlossaryTerms:
        """The entries of `glossary`, in a hashable form."""
        return tuple(self.glossary.items())


class TextParameters(_GlossaryParameters):
    """The parameters of /translate."""

    q: Text | list[Text] = Field(description="A text, or an array of texts.")
    format: Annotated[Literal["text", "html"], BeforeValidator(lambda value: value or "text")] = (
        "text"
    )
    alternatives: int = Field(0, ge=0, le=MAX_ALTERNATIVES)


class FileParameters(_GlossaryParameters):
    """The parameters of /translate_file."""

    file: Annotated[Any, WithJsonSchema({"type": "string", "format": "binary"})]
    encoding: str = Field("utf-8", description="The character encoding of plain text.")

    @field_validator("encoding")
    @classmethod
    def require_character_encoding(cls, name: str) -> str:
        """Return `name`, unless it is no codec or one such as "hex" or "punycode"."""
        try:
            "a".encode(name)
            is_valid = codecs.lookup(name).name not in _DOMAIN_NAME_CODECS
        except LookupError:
            is_valid = False
        if not is_valid:
            raise ValueError("specify a character encoding such as utf-8 or cp1252")
        return name


class SuggestionParameters(_LanguageParameters):
    """The parameters of /suggest."""

    q: str = Field(pattern=r"\S", description="The source text.")
    s: str = Field(pattern=r"\S", description="Its translation.")


TRANSLATE_OPERATION = describe_operation(
    "Translate text or HTML (LibreTranslate). The segments have terms, matches and failed checks.",
    describe_object(
        translatedText=["string", "array"],
        segments="array",
        alternatives="array",
        detectedLanguage=["object", "array"],
    ),
    TextParameters,
    JSON_OR_FORM,
)


@dataclass(frozen=True)
class LibreTranslateHandlers:
    """Answers LibreTranslate's requests with `service`, within `settings`."""

    service: ModelService
    settings: ServerSettings

    def create_endpoints(self) -> list[Endpoint]:
        """Return all endpoints but /translate, whose path Apertium shares."""
        file_operation = describe_operation(
            "Translate a document.",
            describe_object(translatedFileUrl="string", failures="array", failedChecks="object"),
            FileParameters,
            ["multipart/form-data"],
        )
        download_operation = {
            "summary": "Download a translated document.",
            "security": [],
            "parameters": [
                {"name": "token", "in": "path", "required": True, "schema": {"type": "string"}}
            ],
            "responses": {"200": {"description": "The file."}, "404": {"description": "Expired."}},
        }
        suggest_operation = describe_operation(
            "Add a translation to the model, as 'hybridmt update' does.",
            describe_object(success="boolean"),
            SuggestionParameters,
            JSON_OR_FORM,
        )
        languages_operation = describe_operation("List the languages.", {"type": "array"})
        settings_operation = describe_operation(
            "Get the character limit and the file formats.",
            describe_object(charLimit="integer", supportedFilesFormat="array"),
        )
        return [
            Endpoint(
                "/translate_file", self._translate_file, {"post": file_operation}, accepts_file=True
            ),
            Endpoint(
                "/download_file/{token}",
                self._download_file,
                {"get": download_operation},
                is_queued=False,
            ),
            Endpoint("/suggest", self._add_suggestion, {"post": suggest_operation}),
            Endpoint(
                "/languages", self._list_languages, {"get": languages_operation}, is_queued=False
            ),
            Endpoint(
                "/frontend/settings",
                self._get_frontend_settings,
                {"get": settings_operation},
                is_queued=False,
            ),
        ]

    async def translate_texts(self, request: Request, values: Mapping[str, Any]) -> Response:
        """Answer the /translate `request` whose parameters are `values`."""
        parameters = validate_parameters(TextParameters, values)
        require_language_pair(parameters.source, parameters.target, self.service.languages)
        texts = [parameters.q] if isinstance(parameters.q, str) else parameters.q
        require_text_size(texts, self.settings)
        if parameters.format == "html":
            work = self.service.translate_html(texts, parameters.terms)
        else:
            work = self.service.translate_texts(texts, parameters.terms, parameters.alternatives)
        results = await cancel_on_disconnect(request, work)
        fields: dict[str, list[Any]] = {
            "translatedText": [result.translation for result in results],
            "segments": [[segment.as_dict() for segment in result.segments] for result in results],
        }
        if parameters.alternatives:
            fields["alternatives"] = [result.alternatives for result in results]
        if parameters.source == AUTOMATIC_LANGUAGE:
            detection = {"confidence": _DETECTION_CONFIDENCE, "language": self.service.languages[0]}
            fields["detectedLanguage"] = [detection] * len(results)
        if isinstance(parameters.q, str):
            return JSONResponse({name: items[0] for name, items in fields.items()})
        return JSONResponse(fields)

    async def _translate_file(self, request: Request) -> Response:
        async with read_parameters(request, self.settings) as values:
            parameters = validate_parameters(FileParameters, values)
            require_language_pair(parameters.source, parameters.target, self.service.languages)
            upload = parameters.file
            if not isinstance(upload, UploadFile):
                raise InputError("the parameter file is invalid: send it as multipart/form-data")
            if (upload.size or 0) > self.settings.max_file_bytes:
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                    f"the file exceeds the limit of {self.settings.max_file_megabytes:,} MB"
                    " (--max-file-megabytes); split it",
                )
            name = _sanitize_file_name(upload.filename or "")
            work = self.service.translate_file(
                upload.file, name, parameters.encoding, parameters.terms
            )
            token, summary = await cancel_on_disconnect(request, work)
        return JSONResponse(
            {
                "translatedFileUrl": f"{request.base_url}download_file/{token}",
                "failures": summary.failures,
                "failedChecks": summary.failed_check_counts,
            }
        )

    async def _download_file(self, request: Request) -> Response:
        path = self.service.files.get_path(request.path_params["token"])
        return FileResponse(path, media_type="application/octet-stream", filename=path.name)

    async def _add_suggestion(self, request: Request) -> Response:
        async with read_parameters(request, self.settings) as values:
            parameters = validate_parameters(SuggestionParameters, values)
        require_language_pair(parameters.source, parameters.target, self.service.languages)
        require_text_size([parameters.q, parameters.s], self.settings)
        await wrap_future(self.service.submit_update(parameters.q, parameters.s))
        return JSONResponse({"success": True})

    async def _list_languages(self, request: Request) -> Response:
        source, target = self.service.languages
        languages = [_describe_language(source) | {"targets": [target]}]
        if target != source:
            languages.append(_describe_language(target) | {"targets": []})
        return JSONResponse(languages)

    async def _get_frontend_settings(self, request: Request) -> Response:
        source, target = map(_describe_language, self.service.languages)
        has_key = self.settings.api_key is not None
        return JSONResponse(
            {
                "charLimit": self.settings.max_characters,
                "apiKeys": has_key,
                "keyRequired": has_key,
                "suggestions": True,
                "filesTranslation": True,
                "supportedFilesFormat": _FILE_SUFFIXES,
                "language": {"source": source, "target": target},
            }
        )


def _describe_language(code: str) -> dict[str, object]:
    return {"code": code, "name": get_language_name(code)}


def _sanitize_file_name(name: str) -> str:
    """Return the last component of the client's file `name`, made safe for the file system.

    Raises `InputError` unless its suffix is that of a document format.
    """
    path = PureWindowsPath(name)
    if path.suffix.lower() not in _FILE_SUFFIXES:
        raise InputError(f"the file's format is not supported; send {', '.join(_FILE_SUFFIXES)}")
    stem = "".join(filter(str.isprintable, path.stem)).encode()[:_MAX_FILE_STEM_BYTES]
    return (stem.decode(errors="ignore") or "document") + path.suffix
