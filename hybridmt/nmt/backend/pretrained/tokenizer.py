"""A public model's tokenizer, with the token ids that the search and the trainer use."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hybridmt.errors import require_extra
from hybridmt.storage.json_files import read_json, write_json

_TOKENIZER_DIRECTORY = "tokenizer"
_FRAMING_FILE = "framing.json"


@dataclass(frozen=True)
class SequenceFraming:
    """The tokens that tell a model what to do, by Hugging Face's ids. Fields are a file's keys."""

    source_prefix: list[int]
    source_suffix: list[int]
    decoder_prefix: list[int]
    vocabulary_size: int
    """The number of the model's embeddings, which may exceed that of the tokenizer's tokens."""


class SubwordTokenizer:
    """Wraps the Hugging Face `tokenizer`, for sequences with `framing`.

    Its ids are the original ones in order, after those of EOS, padding and the unknown token.
    """

    def __init__(self, tokenizer: Any, framing: SequenceFraming) -> None:
        self._tokenizer = tokenizer
        self._framing = framing
        first_ids = [tokenizer.eos_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id]
        other_ids = [index for index in range(framing.vocabulary_size) if index not in first_ids]
        self.original_ids: list[int] = first_ids + other_ids
        """Hugging Face's id for each id."""
        self._ids = {original_id: index for index, original_id in enumerate(self.original_ids)}
        unused_ids = set(other_ids).difference(tokenizer.get_vocab().values())
        special_ids = {*tokenizer.all_special_ids, *unused_ids, *framing.decoder_prefix}
        self.special_ids = frozenset(
            self._ids[index] for index in special_ids if index in self._ids
        )
        """The ids that stand for no text."""
        self.source_prefix = self._map_ids(framing.source_prefix)
        self.source_suffix = self._map_ids(framing.source_suffix)
        self.decoder_prefix = self._map_ids(framing.decoder_prefix)

    @classmethod
    def load(cls, directory: Path) -> "SubwordTokenizer":
        """Load the tokenizer that `save` wrote to `directory`, running no code from there."""
        with require_extra("pretrained", "a pretrained model"):
            from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(
            directory / _TOKENIZER_DIRECTORY, local_files_only=True, trust_remote_code=False
        )
        return cls(tokenizer, SequenceFraming(**read_json(directory / _FRAMING_FILE)["framing"]))

    def save(self, directory: Path) -> None:
        """Write the tokenizer to `directory`."""
        self._tokenizer.save_pretrained(directory / _TOKENIZER_DIRECTORY)
        write_json(directory / _FRAMING_FILE, {"framing": asdict(self._framing)})

    def encode_source(self, text: str) -> list[int]:
        """Return the ids of the source `text`, without `source_prefix` and `source_suffix`."""
        encoding = self._tokenizer(text, add_special_tokens=False, verbose=False)
        return self._map_ids(encoding["input_ids"])

    def encode_target(self, text: str) -> list[int]:
        """Return the ids of the target `text`, without EOS."""
        encoding = self._tokenizer(text_target=text, add_special_tokens=False, verbose=False)
        return self._map_ids(encoding["input_ids"])

    def decode_target(self, token_ids: Sequence[int]) -> str:
        """Return the text of `token_ids`."""
        original_ids = [self.original_ids[token_id] for token_id in token_ids]
        return str(self._tokenizer.decode(original_ids, clean_up_tokenization_spaces=False)).strip()

    def _map_ids(self, original_ids: Sequence[int]) -> list[int]:
        return [self._ids[original_id] for original_id in original_ids]
