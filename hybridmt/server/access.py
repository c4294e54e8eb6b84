"""Access control: the API key, and the refusal of requests from other origins' web pages."""

from base64 import b64decode
from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request

from hybridmt.server.settings import API_KEY_VARIABLE, ServerSettings, is_loopback_host

KEY_PARAMETERS = ("api_key", "key")
"""The names that LibreTranslate and Apertium give to the API key."""


def require_trusted_origin(headers: Headers, settings: ServerSettings) -> None:
    """Raise a 403 if `headers` show that a web page from another origin caused the request.

    Unless `settings` has an API key, the Host header must also be a loopback name. Otherwise a page
    could rebind its own domain name to 127.0.0.1, and so appear to have the server's origin.
    """
    host = headers.get("host", "localhost")
    is_cross_origin = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") or any(
        _parse_authority(headers[name])[0] != host.lower()
        for name in ("origin", "referer")
        if name in headers
    )
    if is_cross_origin:
        raise HTTPException(
            HTTPStatus.FORBIDDEN, "requests from web pages of other origins are refused"
        )
    if settings.api_key is None and not is_loopback_host(_parse_authority(f"//{host}")[1]):
        raise HTTPException(
            HTTPStatus.FORBIDDEN,
            "the Host header must be localhost or a loopback address; to use another name, start"
            f" the server with {API_KEY_VARIABLE} set",
        )


def require_api_key(request: Request, settings: ServerSettings, *body_keys: object) -> None:
    """Raise a 403 if `settings` has an API key and `request` lacks it.

    The key may be in the Authorization header, in the query, or among `body_keys`.
    """
    if settings.api_key is None:
        return
    keys = [
        _parse_authorization(request.headers.get("authorization", "")),
        *(request.query_params.get(name) for name in KEY_PARAMETERS),
        *body_keys,
    ]
    expected = settings.api_key.encode()
    for key in keys:
        # OmegaT does not percent-encode the key, so a "+" in it is decoded as a space.
        if isinstance(key, str) and compare_digest(
            key.replace(" ", "+").encode(errors="replace"), expected
        ):
            return
    raise HTTPException(HTTPStatus.FORBIDDEN, "the API key is missing or invalid")


def _parse_authority(url: str) -> tuple[str, str]:
    """Return the lower-case "host:port" and the host of `url`; empty strings if it is malformed."""
    try:
        components = urlsplit(url)
    except ValueError:
        return "", ""
    return components.netloc.lower(), components.hostname or ""


def _parse_authorization(header: str) -> str | None:
    """Return the Bearer token or the Basic password in the Authorization `header`, if any."""
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip()
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credentials).decode().partition(":")[2]
    return None
