"""The command `serve`, and the server of `moses --server`."""

import logging
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

import hybridmt
from hybridmt.cli.commands.translate import add_translation_arguments
from hybridmt.cli.options import (
    add_model_or_base_arguments,
    add_runtime_arguments,
    open_model_or_base,
    read_glossary,
)
from hybridmt.documents.settings import FileSettings
from hybridmt.errors import require_extra
from hybridmt.resources.layout import MANIFEST_FILE
from hybridmt.server.logs import LOGGER
from hybridmt.server.settings import API_KEY_VARIABLE, ServerSettings

if TYPE_CHECKING:
    from hybridmt.smt.model import SmtModel
    from hybridmt.smt.moses_text import OutputStyle
    from hybridmt.smt.settings import DecoderSettings

_LIMIT_DESCRIPTIONS = {
    "max_characters": "maximum amount of text in one request",
    "max_file_megabytes": "maximum size of an uploaded file",
    "max_queue_length": "maximum number of requests in progress; further ones are refused",
}


def add_serve_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `serve` to `parser`."""
    add_model_or_base_arguments(parser)
    group = parser.add_argument_group("server")
    group.add_argument(
        "--host",
        default=ServerSettings.host,
        metavar="ADDRESS",
        help="address to listen on; any but a loopback address needs an API key",
    )
    group.add_argument(
        "--port", type=int, default=ServerSettings.port, metavar="N", help="0 for any free port"
    )
    group.add_argument(
        "--api-key",
        metavar="KEY",
        help=f"key that clients must send (default: the variable {API_KEY_VARIABLE}, which other"
        " users cannot see in the process list)",
    )
    for name, description in _LIMIT_DESCRIPTIONS.items():
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=int,
            default=getattr(ServerSettings, name),
            metavar="N",
            help=description,
        )
    add_translation_arguments(parser)
    parser.add_argument(
        "--encoding", default="utf-8", help="encoding of the glossary and the memories"
    )
    add_runtime_arguments(parser)


def run_serve(arguments: Namespace) -> None:
    """Serve the model that `arguments` names, until the process receives SIGTERM or SIGINT."""
    api_key = _get_environment_key() if arguments.api_key is None else arguments.api_key
    limits = {name: getattr(arguments, name) for name in _LIMIT_DESCRIPTIONS}
    settings = ServerSettings(arguments.host, arguments.port, api_key, **limits)
    with require_extra("server", "the server"):
        from hybridmt.server.runner import run_server
        from hybridmt.server.serving import open_model_application

    def open_current_model() -> tuple["hybridmt.Model", FileSettings]:
        names = {field.name for field in fields(FileSettings)}
        values = {name: value for name, value in vars(arguments).items() if name in names}
        model = open_model_or_base(arguments)
        try:
            values["glossary"] = read_glossary(arguments, model)
            return model, FileSettings(**values)
        except BaseException:
            model.close()
            raise

    watched_paths = [Path(arguments.model, MANIFEST_FILE)] if arguments.model else []
    if arguments.glossary:
        watched_paths.append(Path(arguments.glossary))
    _configure_logging()
    run_server(open_model_application(open_current_model, watched_paths, settings), settings)


def serve_decoder(
    load_model: Callable[[], "SmtModel"],
    decoder_settings: "DecoderSettings",
    style: "OutputStyle",
    threads: int,
    host: str,
    port: int,
) -> None:
    """Serve mosesserver's XML-RPC on `host` and `port`, until SIGTERM or SIGINT.

    The result of `load_model` decodes on `threads` threads. `decoder_settings` and `style` are
    each request's defaults.
    """
    settings = ServerSettings(host, port, _get_environment_key())
    with require_extra("server", "the server"):
        from hybridmt.server.runner import run_server
        from hybridmt.server.serving import open_decoder_application

    _configure_logging()
    run_server(
        open_decoder_application(load_model, decoder_settings, style, threads, settings), settings
    )


def _get_environment_key() -> str | None:
    return os.environ.get(API_KEY_VARIABLE) or None


def _configure_logging() -> None:
    """Send the server's log to stderr."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    LOGGER.setLevel(logging.INFO)
    # The multipart parser's warnings quote bytes of the body.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
