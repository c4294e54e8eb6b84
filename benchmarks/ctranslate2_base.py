"""Translates English to German with a T5 model in CTranslate2, without importing PyTorch."""

import sys
from pathlib import Path

PREFIX = "translate English to German: "
BEAM_SIZE = 4
BATCH_TOKENS = 1024


def convert_model(base, directory):
    """Write the Hugging Face model `base` to `directory` in int8, with its tokenizer."""
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(base, copy_files=["tokenizer.json"]).convert(str(directory), None, "int8")


def print_translations(directory, source_path):
    """Print the translation of each line of `source_path` by the model in `directory`."""
    sys.modules["torch"] = None  # Only CTranslate2's converters need it, and it is optional there.
    sys.modules["transformers"] = None
    from ctranslate2 import Translator
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{directory}/tokenizer.json")
    lines = Path(source_path).read_text("utf-8").splitlines()
    results = Translator(directory, compute_type="int8").translate_batch(
        [tokenizer.encode(PREFIX + line).tokens for line in lines],
        beam_size=BEAM_SIZE,
        max_batch_size=BATCH_TOKENS,
        batch_type="tokens",
    )
    for result in results:
        print(tokenizer.decoder.decode(result.hypotheses[0]))
