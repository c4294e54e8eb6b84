"""The token ids that a network reads and generates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hybridmt.text.corpus import BOUNDARY_ID, Corpus, IdArray, Vocabulary

EOS_ID = BOUNDARY_ID
"""Ends every sentence, and is the decoder's first input."""
PAD_ID = 1
UNK_ID = 2
FIRST_CONTROL_ID = 3

PLACEHOLDER_IDS = range(FIRST_CONTROL_ID, FIRST_CONTROL_ID + 96)
"""In a network that uses hints, these share one embedding and are produced only by copying."""


@dataclass(frozen=True)
class JointVocabulary:
    """One vocabulary for both languages, in which the target tokens come first."""

    vocabulary: Vocabulary
    output_size: int
    """The decoder generates only token ids below this value."""

    @classmethod
    def from_tokens(
        cls,
        control_names: Sequence[str],
        target_tokens: Sequence[str],
        source_tokens: Sequence[str],
    ) -> "JointVocabulary":
        """Assign ids to `control_names`, `target_tokens` and the remaining `source_tokens`.

        Control tokens start at `FIRST_CONTROL_ID`. Their names are enclosed in angle brackets,
        which no token of escaped text contains.
        """
        reserved_tokens = ["", *(f"<{name}>" for name in ("pad", "unk", *control_names))]
        output_tokens = [*reserved_tokens, *target_tokens]
        all_tokens = list(dict.fromkeys([*output_tokens, *source_tokens]))
        return cls(Vocabulary(all_tokens), len(output_tokens))

    def encode_source(self, tokens: Iterable[str]) -> IdArray:
        """Return the ids of `tokens`, with `UNK_ID` for those not in the vocabulary."""
        return self.vocabulary.encode_words(tokens, UNK_ID)

    def encode_target(self, tokens: Iterable[str]) -> IdArray:
        """Return the ids of `tokens`, with `UNK_ID` for those that the decoder cannot generate."""
        token_ids = self.encode_source(tokens)
        return np.where(token_ids < self.output_size, token_ids, UNK_ID)

    def encode_corpora(self, source: Corpus, target: Corpus) -> tuple[IdArray, IdArray]:
        """Return the token streams of `source` and `target` in the ids of this vocabulary."""
        source_id_map = self.encode_source(source.vocabulary.words)
        target_id_map = self.encode_target(target.vocabulary.words)
        return source_id_map[source.tokens], target_id_map[target.tokens]
