"""The encoding of the `nmt` baseline: whole words, with one token for all unknown words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.nmt.dataset import ParallelDataset
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import PAD_ID, UNK_ID, JointVocabulary
from hybridmt.resources.loader import ModelResources
from hybridmt.systems.encodings.protocol import EncodedSentence, SequenceEncoding
from hybridmt.systems.encodings.vocabularies import load_word_vocabulary, save_word_vocabulary
from hybridmt.terms.types import TermConstraints
from hybridmt.text.corpus import Corpus, Sentences

_DEFAULT_VOCABULARY_SIZE = 40_000
_DEFAULT_MIN_WORD_COUNT = 2


@dataclass(frozen=True)
class WordEncoding(SequenceEncoding):
    """Maps each word to its id in `word_vocabulary`, or to the id of `<unk>`."""

    word_vocabulary: JointVocabulary

    @property
    def joint_vocabulary(self) -> JointVocabulary:
        """The word ids of both languages."""
        return self.word_vocabulary

    @property
    def search_options(self) -> SearchOptions:
        """Allows `<unk>`, and applies the logit bias to it."""
        return SearchOptions(banned_ids=(PAD_ID,), biased_ids=range(UNK_ID, UNK_ID + 1))

    def encode_sources(
        self, sentences: Sentences, constraints: TermConstraints
    ) -> list[EncodedSentence]:
        """Encode each of `sentences` word by word, ignoring `constraints`."""
        encode_source = self.joint_vocabulary.encode_source
        return [EncodedSentence(words, tuple(encode_source(words).tolist())) for words in sentences]

    def encode_target(self, source: EncodedSentence, target: Sequence[str]) -> list[int]:
        """Return the id of each word of `target`."""
        return list(self.joint_vocabulary.encode_target(target).tolist())

    def decode_target(self, source: EncodedSentence, token_ids: Sequence[int]) -> list[str]:
        """Return the word of each of `token_ids`."""
        return self.joint_vocabulary.vocabulary.decode_ids(token_ids)

    def encode_corpus(self, corpus: AlignedCorpus) -> ParallelDataset:
        """Encode the pairs of `corpus` word by word."""
        streams = self.joint_vocabulary.encode_corpora(corpus.source, corpus.target)
        return ParallelDataset.from_token_streams(*streams)


def write_vocabulary(directory: Path, resources: ModelResources) -> None:
    """Choose the vocabulary from the corpus of `resources`, and write it to `directory`."""
    corpus = resources.load_aligned_corpus()
    size = resources.term_settings.vocabulary_size
    joint_vocabulary = JointVocabulary.from_tokens(
        [], _list_frequent_words(corpus.target, size), _list_frequent_words(corpus.source, size)
    )
    save_word_vocabulary(directory, joint_vocabulary)


def load_encoding(resources: ModelResources, *_: object) -> WordEncoding:
    """Load the encoding from `resources`. It depends on no other argument."""
    return WordEncoding(load_word_vocabulary(resources.get_stage_path("nmt")))


def _list_frequent_words(corpus: Corpus, size: int | None) -> list[str]:
    """Return the `size` most frequent words of `corpus`.

    This system loses every unknown word, so by default it takes all words that occur twice.
    """
    max_word_count = _DEFAULT_VOCABULARY_SIZE if size is None else size
    min_frequency = 1 if size else _DEFAULT_MIN_WORD_COUNT
    word_ids = np.argsort(-corpus.word_counts, kind="stable")[:max_word_count]
    return corpus.vocabulary.decode_ids(word_ids[corpus.word_counts[word_ids] >= min_frequency])
