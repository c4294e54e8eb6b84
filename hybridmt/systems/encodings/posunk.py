"""The encoding of the `posunk` baseline (Luong et al. 2015).

An unknown target word is written as a token that gives the offset of its source word, and is
restored from a dictionary or by copying that word.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.nmt.dataset import ParallelDataset
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import FIRST_CONTROL_ID, UNK_ID, JointVocabulary
from hybridmt.resources.loader import ModelResources
from hybridmt.systems.encodings.protocol import EncodedSentence
from hybridmt.systems.encodings.vocabularies import (
    build_frequent_word_vocabulary,
    load_word_dictionary,
    load_word_vocabulary,
    save_word_vocabulary,
)
from hybridmt.systems.encodings.word import WordEncoding
from hybridmt.text.corpus import IdArray

MAX_OFFSET = 7
CONTROL_TOKENS = [
    *(f"unkpos_{offset}" for offset in range(-MAX_OFFSET, MAX_OFFSET + 1)),
    "unkpos_null",
]
_ZERO_OFFSET_ID = FIRST_CONTROL_ID + MAX_OFFSET
_NULL_ID = FIRST_CONTROL_ID + len(CONTROL_TOKENS) - 1
_WORD_ID_BITS = 32


@dataclass(frozen=True)
class PosUnkEncoding(WordEncoding):
    """A word encoding in which unknown target words are positional tokens."""

    dictionary: Mapping[str, str]
    """The translation with which each source word is restored."""

    @property
    def search_options(self) -> SearchOptions:
        """Applies the logit bias to the positional tokens."""
        return SearchOptions(biased_ids=range(FIRST_CONTROL_ID, _NULL_ID))

    def encode_target(self, source: EncodedSentence, target: Sequence[str]) -> list[int]:
        """Encode `target` without word links.

        An unknown word points at the nearest word of `source` that would restore it.
        """
        token_ids = self.joint_vocabulary.encode_target(target)
        restored_words = [self.dictionary.get(word, word) for word in source.tokens]
        for j in np.flatnonzero(token_ids == UNK_ID).tolist():
            offsets = (j - i for i, word in enumerate(restored_words) if word == target[j])
            token_ids[j] = _encode_offsets(np.array(min(offsets, key=abs, default=MAX_OFFSET + 1)))
        return list(token_ids.tolist())

    def decode_target(self, source: EncodedSentence, token_ids: Sequence[int]) -> list[str]:
        """Return the words of `token_ids`, with positional tokens restored from `source`.

        An offset beyond the sentence takes the word at that end. `unkpos_null` gives no word.
        """
        words = []
        for target_index, token_id in enumerate(token_ids):
            if token_id > _NULL_ID:
                words.append(self.joint_vocabulary.vocabulary.words[token_id])
            elif token_id < _NULL_ID:
                source_index = target_index - (token_id - _ZERO_OFFSET_ID)
                source_word = source.tokens[min(max(source_index, 0), len(source.tokens) - 1)]
                words.append(self.dictionary.get(source_word, source_word))
        return words

    def encode_corpus(self, corpus: AlignedCorpus) -> ParallelDataset:
        """Encode the pairs of `corpus`, with offsets from its word links."""
        source_ids, target_ids = self.joint_vocabulary.encode_corpora(corpus.source, corpus.target)
        corpus_links = corpus.links
        sentence_links = corpus.alignment.links
        rows = np.flatnonzero(target_ids[corpus_links[:, 1]] == UNK_ID)
        # Of a word's several links, the one to the rarest source word is assigned last, and wins.
        source_counts = corpus.source.word_counts[corpus.source.tokens[corpus_links[rows, 0]]]
        rows = rows[np.argsort(-source_counts)]
        target_ids[target_ids == UNK_ID] = _NULL_ID
        offsets = sentence_links[rows, 1] - sentence_links[rows, 0]
        target_ids[corpus_links[rows, 1]] = _encode_offsets(offsets)
        return ParallelDataset.from_token_streams(source_ids, target_ids)


def learn_dictionary(corpus: AlignedCorpus, joint_vocabulary: JointVocabulary) -> dict[str, str]:
    """Map each source word of `corpus` to the target word that it is most often linked to.

    Links to words outside `joint_vocabulary`, which the dictionary serves, take precedence.
    """
    source, target = corpus.source, corpus.target
    linked_source_ids = source.tokens[corpus.links[:, 0]].astype(np.int64)
    pair_keys = linked_source_ids << _WORD_ID_BITS | target.tokens[corpus.links[:, 1]]
    pair_keys, link_counts = np.unique(pair_keys, return_counts=True)
    source_ids, target_ids = np.divmod(pair_keys, 1 << _WORD_ID_BITS)
    is_unknown = joint_vocabulary.encode_target(target.vocabulary.words)[target_ids] == UNK_ID
    is_copy = target.vocabulary.encode_words(source.vocabulary.words)[source_ids] == target_ids
    # A word's best link is sorted last, so it is the one that the dictionary retains.
    order = np.lexsort((is_copy, link_counts, is_unknown | is_copy))
    source_words = source.vocabulary.decode_ids(source_ids[order])
    return dict(zip(source_words, target.vocabulary.decode_ids(target_ids[order]), strict=True))


def write_vocabulary(directory: Path, resources: ModelResources) -> None:
    """Write the vocabulary and the dictionary for the corpus of `resources` to `directory`."""
    joint_vocabulary = build_frequent_word_vocabulary(CONTROL_TOKENS, resources.corpus_statistics)
    dictionary = learn_dictionary(resources.load_aligned_corpus(), joint_vocabulary)
    save_word_vocabulary(directory, joint_vocabulary, dictionary)


def load_encoding(resources: ModelResources, *_: object) -> PosUnkEncoding:
    """Load the encoding from `resources`. It depends on no other argument."""
    directory = resources.get_stage_path("posunk")
    return PosUnkEncoding(load_word_vocabulary(directory), load_word_dictionary(directory))


def _encode_offsets(offsets: IdArray) -> IdArray:
    """Return the id of the positional token for each of `offsets`."""
    return np.where(np.abs(offsets) <= MAX_OFFSET, _ZERO_OFFSET_ID + offsets, _NULL_ID)
