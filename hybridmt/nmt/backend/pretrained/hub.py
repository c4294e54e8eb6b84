"""Imports a model from the Hugging Face hub or from a directory, without running its code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from hybridmt.errors import InputError, require_extra
from hybridmt.nmt.backend.pretrained.conversion import convert_model
from hybridmt.nmt.backend.pretrained.languages import frame_sequences
from hybridmt.nmt.backend.pretrained.tokenizer import SubwordTokenizer
from hybridmt.nmt.backend.pretrained.weights import save_weights
from hybridmt.nmt.backend.random_state import seed_generators

FAMILIES = ("marian", "t5", "m2m_100", "mbart")
"""The supported values of `model_type`. That of NLLB is "m2m_100"."""


def import_model(name: str, languages: Sequence[str], directory: Path, network_path: Path) -> None:
    """Convert the model `name`, a hub name or a directory, to translate between `languages`.

    Its tokenizer is written to `directory`, and its network to `network_path`. Raises `InputError`
    if the model cannot be read, is of another family, or lacks one of `languages`.
    """
    with require_extra("pretrained", "--base"):
        from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

    with _report_load_errors(name), seed_generators(0, torch.device("cpu")):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in FAMILIES:
            raise InputError(
                f"--base {name} is a model of the type {config.model_type!r}; use a Marian"
                " (OPUS-MT), T5, M2M100, NLLB or mBART model"
            )
        original_tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        framing = frame_sequences(name, config, original_tokenizer, languages)
        model: Any = AutoModelForSeq2SeqLM.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, weights_only=True
        )
    tokenizer = SubwordTokenizer(original_tokenizer, framing)
    save_weights(network_path, *convert_model(model, tokenizer))
    tokenizer.save(directory)


@contextmanager
def _report_load_errors(name: str) -> Iterator[None]:
    """Turn the errors of `transformers` on the model `name` into `InputError`; hide its bars."""
    from pickle import UnpicklingError

    from safetensors import SafetensorError
    from transformers.utils import logging

    has_progress_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError, UnpicklingError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"--base {name} cannot be loaded ({cause}); give a directory with a Hugging Face model,"
            " or the name of one on the hub"
        ) from error
    finally:
        if has_progress_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
