"""Vocabularies, and tokenized text stored as one array of word ids."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.strings import StringInterner, count_ids

IdArray = NDArray[np.int32]
Sentences = Sequence[Sequence[str]]

BOUNDARY_ID = 0
"""The id before the first sentence and after every sentence. Its word is the empty string."""

UNKNOWN_WORD_ID = -1
"""The default id of a word that is not in a vocabulary."""

_LINES_PER_BLOCK = 4096


class Vocabulary:
    """A mapping between words and ids, in which a word's id is its index in `words`."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self.get_word_id(word) != UNKNOWN_WORD_ID

    @cached_property
    def _id_by_word(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def get_word_id(self, word: str, unknown_id: int = UNKNOWN_WORD_ID) -> int:
        """Return the id of `word`, or `unknown_id` if it is not in the vocabulary."""
        return self._id_by_word.get(word, unknown_id)

    def encode_words(self, words: Iterable[str], unknown_id: int = UNKNOWN_WORD_ID) -> IdArray:
        """Return the ids of `words`, with `unknown_id` for those not in the vocabulary."""
        return np.fromiter(map(self._id_by_word.get, words, repeat(unknown_id)), np.int32)

    def decode_ids(self, word_ids: Iterable[int]) -> list[str]:
        """Return the word for each of `word_ids`."""
        return list(map(self.words.__getitem__, word_ids))


class StoredVocabulary(Vocabulary):
    """The vocabulary of the lines of `text`, each of which ends with a line feed.

    It opens quickly, since looking up a word creates no string objects for the other words.
    """

    def __init__(self, text: str) -> None:
        self._text = text

    def __reduce__(self) -> tuple[type["StoredVocabulary"], tuple[str]]:
        return StoredVocabulary, (self._text,)

    def __len__(self) -> int:
        return len(self._interner)

    def __iter__(self) -> Iterator[str]:
        return (line[1] for line in re.finditer("(.*)\n", self._text))

    @cached_property
    def words(self) -> Sequence[str]:  # type: ignore[override]
        """The words, ordered by id."""
        return self._text.split("\n")[:-1]

    @cached_property
    def _interner(self) -> StringInterner:
        return StringInterner.from_lines(self._text)

    def get_word_id(self, word: str, unknown_id: int = UNKNOWN_WORD_ID) -> int:
        """Return the id of `word`, or `unknown_id` if it is not in the vocabulary."""
        return self._interner.get_id(word, unknown_id)

    def encode_words(self, words: Iterable[str], unknown_id: int = UNKNOWN_WORD_ID) -> IdArray:
        """Return the ids of `words`, with `unknown_id` for those not in the vocabulary."""
        return np.fromiter(map(self._interner.get_id, words, repeat(unknown_id)), np.int32)


@dataclass(frozen=True)
class Corpus:
    """A sequence of tokenized sentences. A corpus position is an index into `tokens`."""

    vocabulary: Vocabulary
    tokens: IdArray
    """The word ids of all sentences, with `BOUNDARY_ID` first and after each sentence."""

    @classmethod
    def from_text(cls, blocks: Iterable[str]) -> "Corpus":
        """Build a corpus from `blocks` of whole lines whose words are separated by ASCII spaces."""
        interner = StringInterner([""])
        id_blocks = [np.array([BOUNDARY_ID], np.int32)]
        id_blocks.extend(interner.encode_lines(block.encode()) for block in blocks)
        return cls(Vocabulary(interner.list_strings()), np.concatenate(id_blocks))

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> "Corpus":
        """Build a corpus from `sentences`, each a sequence of words."""
        lines = (" ".join(sentence) + "\n" for sentence in sentences)
        return cls.from_text(iter(lambda: "".join(islice(lines, _LINES_PER_BLOCK)), ""))

    @cached_property
    def boundaries(self) -> NDArray[np.intp]:
        """The position of each `BOUNDARY_ID`; there is one more than there are sentences."""
        return np.flatnonzero(self.tokens == BOUNDARY_ID)

    @property
    def sentence_starts(self) -> NDArray[np.intp]:
        """The position of each sentence's first token."""
        return self.boundaries[:-1] + 1

    @property
    def sentence_lengths(self) -> NDArray[np.intp]:
        """The number of tokens in each sentence."""
        return np.diff(self.boundaries) - 1

    @cached_property
    def word_counts(self) -> NDArray[np.intp]:
        """The frequency of each word id, with 0 for `BOUNDARY_ID`."""
        counts = count_ids(self.tokens.astype(np.int32, copy=False), len(self.vocabulary))
        counts[BOUNDARY_ID] = 0
        return counts

    def __len__(self) -> int:
        return len(self.boundaries) - 1

    def __iter__(self) -> Iterator[list[str]]:
        for boundary, next_boundary in pairwise(self.boundaries.tolist()):
            yield self.get_words(boundary + 1, next_boundary)

    def get_words(self, start: int, stop: int) -> list[str]:
        """Return the words from position `start` up to, but excluding, position `stop`."""
        return self.vocabulary.decode_ids(self.tokens[start:stop].tolist())

    def get_sentence_indices(self, positions: NDArray[np.integer]) -> NDArray[np.intp]:
        """Return the index of the sentence that contains each of the corpus `positions`."""
        return np.searchsorted(self.boundaries, positions) - 1

    def select_sentences(self, sentence_mask: NDArray[np.bool_]) -> "Corpus":
        """Return the sentences where `sentence_mask` is true, and drop unused words."""
        position_mask = np.r_[True, np.repeat(sentence_mask, self.sentence_lengths + 1)]
        tokens = self.tokens[position_mask]
        is_used = np.bincount(tokens, minlength=len(self.vocabulary)) > 0
        new_ids = (np.cumsum(is_used) - 1).astype(np.int32)
        words = self.vocabulary.decode_ids(np.flatnonzero(is_used).tolist())
        return Corpus(Vocabulary(words), new_ids[tokens])

    def map_words(self, transform_word: Callable[[str], str]) -> "Corpus":
        """Apply `transform_word` to every word. Words that become equal get the same id."""
        words = ["", *map(transform_word, self.vocabulary.words[1:])]
        if words == self.vocabulary.words:
            return self
        id_by_word = {"": BOUNDARY_ID}
        new_ids = [id_by_word.setdefault(word, len(id_by_word)) for word in words]
        tokens = self.tokens
        if len(id_by_word) < len(new_ids):
            tokens = np.array(new_ids, np.int32)[tokens]
        return Corpus(Vocabulary(list(id_by_word)), tokens)
