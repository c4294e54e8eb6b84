"""The interface of a sequence encoding, which is all that distinguishes the neural systems."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.memory.phrases import SentenceMatches
from hybridmt.nmt.dataset import FlatHints, ParallelDataset, RaggedArray, SourceDataset
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import JointVocabulary
from hybridmt.terms.restoration import TranslationTemplate
from hybridmt.terms.types import Term, TermConstraints
from hybridmt.text.corpus import Sentences


class EncodedSentence(NamedTuple):
    """A source sentence with the network's input for it."""

    tokens: Sequence[str]
    token_ids: tuple[int, ...]
    hints: FlatHints = b""
    terms: Sequence[Term] = ()


class SequenceEncoding(Protocol):
    """Converts between sentences and a network's token ids."""

    @property
    def joint_vocabulary(self) -> JointVocabulary:
        """The token ids of both languages."""

    @property
    def search_options(self) -> SearchOptions:
        """The constraints that a search must observe for this encoding."""

    def encode_sources(
        self, sentences: Sentences, constraints: TermConstraints
    ) -> list[EncodedSentence]:
        """Encode each of `sentences`, whose required terms are in `constraints`."""

    def encode_steered_sources(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches
    ) -> list[EncodedSentence]:
        """Encode as `encode_sources` does, with `matches` if the network has an input for them."""
        return self.encode_sources(sentences, constraints)

    def encode_target(self, source: EncodedSentence, target: Sequence[str]) -> list[int]:
        """Return the token ids with which the network would translate `source` as `target`."""

    def decode_target(
        self, source: EncodedSentence, token_ids: Sequence[int]
    ) -> TranslationTemplate:
        """Return the words and terms that `token_ids`, the output for `source`, stand for."""

    def encode_corpus(self, corpus: AlignedCorpus) -> ParallelDataset:
        """Encode the pairs of `corpus` as training data."""
        sources = self.encode_sources(list(corpus.source), [()] * len(corpus.source))
        return build_parallel_dataset(self, sources, list(corpus.target))

    def validate_sentence(self, tokens: Sequence[str]) -> None:
        """Raise `LineError` if the source sentence `tokens` cannot be encoded."""
        return


def build_source_dataset(sources: Sequence[EncodedSentence]) -> SourceDataset:
    """Pack `sources`, of which there is at least one, into arrays."""
    token_ids = RaggedArray.from_rows_with_eos(source.token_ids for source in sources)
    if not sources[0].hints:
        return SourceDataset(token_ids)
    return SourceDataset(token_ids, RaggedArray.from_hints([source.hints for source in sources]))


def build_parallel_dataset(
    encoding: SequenceEncoding, sources: Sequence[EncodedSentence], targets: Sentences
) -> ParallelDataset:
    """Pack `sources`, and `targets` as `encoding` encodes them, into arrays."""
    target_ids = RaggedArray.from_rows_with_eos(map(encoding.encode_target, sources, targets))
    return ParallelDataset(build_source_dataset(sources), target_ids)
