"""Composes the two servers: that of a model directory, and that of a moses.ini."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from hybridmt.server import apertium, libretranslate
from hybridmt.server.application import create_application
from hybridmt.server.batch_queue import BatchQueue
from hybridmt.server.endpoints import Endpoint, format_json_error
from hybridmt.server.model_loader import ModelOpener
from hybridmt.server.model_service import open_model_service
from hybridmt.server.moses.decoder_backend import DecoderBackend
from hybridmt.server.moses.model_backend import ModelBackend
from hybridmt.server.moses.rpc import create_rpc_endpoint
from hybridmt.server.parameters import read_parameters
from hybridmt.server.settings import ServerSettings
from hybridmt.smt.model import SmtModel
from hybridmt.smt.moses_text import OutputStyle
from hybridmt.smt.settings import DecoderSettings


@contextmanager
def open_model_application(
    open_model: ModelOpener, watched_paths: Sequence[Path], settings: ServerSettings
) -> Iterator[Starlette]:
    """Yield the application that serves all protocols with `open_model`, within `settings`.

    `open_model` is called again when one of `watched_paths` changes.
    """
    with open_model_service(open_model, watched_paths) as service:
        handlers = libretranslate.LibreTranslateHandlers(service, settings)

        async def translate_text(request: Request) -> Response:
            async with read_parameters(request, settings) as values:
                request.state.has_langpair = "langpair" in values
                if _is_apertium_request(request):
                    return await apertium.translate_text(request, values, service, settings)
                return await handlers.translate_texts(request, values)

        operations = {
            "get": apertium.TRANSLATE_OPERATION,
            "post": libretranslate.TRANSLATE_OPERATION,
        }
        endpoints = [
            Endpoint("/translate", translate_text, operations, _format_translate_error),
            create_rpc_endpoint(ModelBackend(service), settings),
            apertium.create_pairs_endpoint(service),
            *handlers.create_endpoints(),
        ]
        yield create_application(endpoints, settings, service.get_status)


@contextmanager
def open_decoder_application(
    load_model: Callable[[], SmtModel],
    decoder_settings: DecoderSettings,
    style: OutputStyle,
    threads: int,
    settings: ServerSettings,
) -> Iterator[Starlette]:
    """Yield the application that serves XML-RPC with the result of `load_model`, within `settings`.

    It decodes on `threads` threads. `decoder_settings` and `style` are each request's defaults.
    """
    model = load_model()
    with BatchQueue() as queue:
        backend = DecoderBackend(model, decoder_settings, style, threads, queue)
        yield create_application([create_rpc_endpoint(backend, settings)], settings)


def _is_apertium_request(request: Request) -> bool:
    """Return whether the /translate `request` is Apertium's, and not LibreTranslate's."""
    return request.method != "POST" or getattr(request.state, "has_langpair", False)


def _format_translate_error(request: Request, status: int, message: str) -> Response:
    if _is_apertium_request(request):
        return apertium.format_error(status, message)
    return format_json_error(request, status, message)
