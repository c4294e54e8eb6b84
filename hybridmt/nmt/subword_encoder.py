"""Conversion between words and the token ids of their BPE subwords."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import chain

from hybridmt._native.subwords import MergeTable
from hybridmt.nmt.vocabulary import UNK_ID, JointVocabulary
from hybridmt.text.subwords import CONTINUATION_MARKER, join_subwords

_MAX_CACHED_WORDS = 1 << 17


def _create_word_encoder(
    codes: str, subwords: Sequence[str], *, uses_variants: bool
) -> Callable[[str], tuple[int, ...]]:
    """Return a cached `MergeTable.encode_word` for `codes`, `subwords` and `uses_variants`."""
    merge_table = MergeTable(codes, subwords, CONTINUATION_MARKER)
    return lru_cache(_MAX_CACHED_WORDS)(partial(merge_table.encode_word, UNK_ID, uses_variants))


class SubwordEncoder:
    """Encodes words as subword ids.

    `encode_source_word(word)` uses all subwords, and `encode_target_word(word)` only those that the
    decoder can generate. Both are cached.
    """

    def __init__(self, codes: str, joint_vocabulary: JointVocabulary) -> None:
        """Segment with the BPE merges in `codes`, into subwords of `joint_vocabulary`."""
        self.joint_vocabulary = joint_vocabulary
        subwords = joint_vocabulary.vocabulary.words
        self.encode_source_word = _create_word_encoder(codes, subwords, uses_variants=True)
        self.encode_target_word = _create_word_encoder(
            codes, subwords[: joint_vocabulary.output_size], uses_variants=False
        )

    def encode_target_words(self, words: Iterable[str]) -> list[int]:
        """Return the concatenated subword ids of the target `words`."""
        return list(chain.from_iterable(map(self.encode_target_word, words)))

    def decode_words(self, token_ids: Sequence[int]) -> list[str]:
        """Return the words that the subwords in `token_ids` form."""
        return join_subwords(self.joint_vocabulary.vocabulary.decode_ids(token_ids))
