"""The encoding of the `bpe` baseline: subwords in both languages (Sennrich et al. 2016)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hybridmt.errors import LineError
from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.nmt.dataset import ParallelDataset
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.subword_encoder import SubwordEncoder
from hybridmt.nmt.vocabulary import EOS_ID, JointVocabulary
from hybridmt.resources.loader import ModelResources
from hybridmt.systems.encodings.protocol import EncodedSentence, SequenceEncoding
from hybridmt.systems.encodings.vocabularies import load_subword_encoder
from hybridmt.terms.types import TermConstraints
from hybridmt.text.corpus import Corpus, IdArray, Sentences
from hybridmt.text.subwords import expand_token_ids

_MAX_SENTENCE_SUBWORDS = 1500
_MAX_QUOTED_CHARACTERS = 30


@dataclass(frozen=True)
class BpeEncoding(SequenceEncoding):
    """Splits each word into the subwords of `subword_encoder`."""

    subword_encoder: SubwordEncoder

    @property
    def joint_vocabulary(self) -> JointVocabulary:
        """The subword ids of both languages."""
        return self.subword_encoder.joint_vocabulary

    @property
    def search_options(self) -> SearchOptions:
        """The default options: this encoding has no control tokens."""
        return SearchOptions()

    def validate_sentence(self, tokens: Sequence[str]) -> None:
        """Raise `LineError` if `tokens` would give too many subwords."""
        # A word has at most one subword for each character.
        if sum(map(len, tokens)) <= _MAX_SENTENCE_SUBWORDS:
            return
        if len(self._encode_source(tokens)) > _MAX_SENTENCE_SUBWORDS:
            raise LineError(
                f"the sentence that starts {' '.join(tokens)[:_MAX_QUOTED_CHARACTERS]!r} has over"
                f" {_MAX_SENTENCE_SUBWORDS:,} subwords; use a system that copies long identifiers,"
                " such as hybrid"
            )

    def encode_sources(
        self, sentences: Sentences, constraints: TermConstraints
    ) -> list[EncodedSentence]:
        """Encode each of `sentences` as subwords, ignoring `constraints`."""
        return [EncodedSentence(words, tuple(self._encode_source(words))) for words in sentences]

    def encode_target(self, source: EncodedSentence, target: Sequence[str]) -> list[int]:
        """Return the subword ids of `target`."""
        return self.subword_encoder.encode_target_words(target)

    def decode_target(self, source: EncodedSentence, token_ids: Sequence[int]) -> list[str]:
        """Join the subwords `token_ids` into words."""
        return self.subword_encoder.decode_words(token_ids)

    def encode_corpus(self, corpus: AlignedCorpus) -> ParallelDataset:
        """Encode the pairs of `corpus` as subwords."""
        return ParallelDataset.from_token_streams(
            _encode_token_stream(corpus.source, self.subword_encoder.encode_source_word),
            _encode_token_stream(corpus.target, self.subword_encoder.encode_target_word),
        )

    def _encode_source(self, words: Sequence[str]) -> list[int]:
        encode_word = self.subword_encoder.encode_source_word
        return [token_id for word in words for token_id in encode_word(word)]


def load_encoding(resources: ModelResources, *_: object) -> BpeEncoding:
    """Load the encoding from `resources`. It depends on no other argument."""
    return BpeEncoding(load_subword_encoder(resources))


def _encode_token_stream(corpus: Corpus, encode_word: Callable[[str], Sequence[int]]) -> IdArray:
    """Replace each word of `corpus` by its subword ids, calling `encode_word` once per type."""
    word_encodings = [(EOS_ID,), *map(encode_word, corpus.vocabulary.words[1:])]
    return expand_token_ids(corpus.tokens, [np.array(ids, np.int32) for ids in word_encodings])
