"""Searches for translations of plain text with a pretrained network."""

from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.nmt.dataset import RaggedArray, SourceDataset
from hybridmt.nmt.phrases import PhraseList
from hybridmt.nmt.pretrained_engine import BaseTokenizer, PretrainedEngine
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.systems.settings import SpeedPreset

_MAX_LENGTH_RATIO = 2.5
_MAX_LENGTH_OFFSET = 10
_PRUNING_MARGIN = 2.0
"""In nats. It applies to a steered search, so that `base` remains a plain beam search."""
_RESERVED_POSITIONS = 4  # for the decoder's prefix and EOS


def encode_framed_source(tokenizer: BaseTokenizer, text: str) -> list[int]:
    """Return the network's whole input for the source `text`."""
    return [*tokenizer.source_prefix, *tokenizer.encode_source(text), *tokenizer.source_suffix]


@dataclass(frozen=True)
class TextSearcher:
    """Translates with `engine`, whose tokens are those of `tokenizer`."""

    engine: PretrainedEngine
    tokenizer: BaseTokenizer
    length_exponent: float = 1.0

    def is_within_limit(self, text: str) -> bool:
        """Return whether the network has positions for the source `text` and its translation."""
        output_length = _MAX_LENGTH_RATIO * len(encode_framed_source(self.tokenizer, text))
        return self.has_positions(output_length + _MAX_LENGTH_OFFSET)

    def has_positions(self, token_count: float) -> bool:
        """Return whether the network has positions for a sequence of `token_count` tokens."""
        return token_count + _RESERVED_POSITIONS <= self.engine.config.max_positions

    def search_texts(
        self, texts: Sequence[str], preset: SpeedPreset, phrases: Sequence[PhraseList] | None = None
    ) -> list[list[str]]:
        """Return the n-best list of `preset` for each of `texts`, steered by its `phrases`."""
        if not texts:
            return []
        rows = [encode_framed_source(self.tokenizer, text) for text in texts]
        sources = SourceDataset(
            RaggedArray.from_rows(rows),
            phrases=RaggedArray.from_phrases(phrases) if phrases else None,
        )
        options = SearchOptions(
            preset.beam_size,
            length_exponent=self.length_exponent,
            max_length_ratio=_MAX_LENGTH_RATIO,
            max_length_offset=_MAX_LENGTH_OFFSET,
            pruning_margin=_PRUNING_MARGIN if phrases and preset.nbest_size == 1 else None,
            nbest_size=preset.nbest_size,
        )
        return [
            [
                self.tokenizer.decode_target(item.token_ids)
                for item in (result, *result.alternatives)
            ]
            for result in self.engine.search_batch(sources, options)
        ]
