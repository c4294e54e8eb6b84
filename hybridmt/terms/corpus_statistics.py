"""The word statistics of the training corpus that term selection and translation use."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.ngrams.index import DEFAULT_MAX_PHRASE_LENGTH, NgramIndex
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.terms.settings import TermSettings
from hybridmt.text.corpus import BOUNDARY_ID, Corpus, IdArray
from hybridmt.text.token_types import TokenType, classify_token

BoolMask = NDArray[np.bool_]

_MAX_VOCABULARY_WORDS = 40_000
_OOV_TOKEN_FRACTION = 0.035  # of the running text; the phrase table translates these tokens
_COUNT_THRESHOLD_RANGE = (2, 12)  # for the count at which a word enters the vocabulary
_LITERAL_COUNT_FACTOR = 4  # copying is safe, so an identifier needs this many times that count
_STOP_WORD_TOKEN_FRACTION = 0.6
_MIN_REWORDED_COUNT = 8
_MIN_REWORDED_FRACTION = 0.15


def get_copy_class(token: str) -> str:
    """Return the token type of `token`, followed by "-" if the token is hyphenated.

    Rare words of one class are about equally likely to be copied into the translation.
    """
    token_type = classify_token(token).value
    return token_type + "-" if "-" in token[1:] else token_type


def estimate_smoothed_rates(trials: Iterable[tuple[str, bool]]) -> dict[str, float]:
    """Return each class's success rate in the (class, outcome) `trials`, with add-0.5 smoothing."""
    counts = Counter(trials)
    return {
        name: (counts[name, True] + 0.5) / (counts[name, True] + counts[name, False] + 1)
        for name, _ in counts
    }


def get_token_type_mask(corpus: Corpus, *token_types: TokenType) -> BoolMask:
    """Return, for each word id of `corpus`, whether the word has one of `token_types`."""
    return np.array([classify_token(word) in token_types for word in corpus.vocabulary.words])


def _compute_frequency_ranks(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the rank of each of `counts`, with 0 for the largest."""
    return np.argsort(np.argsort(-counts, kind="stable"))


def _select_vocabulary(corpus: Corpus, size: int | None) -> BoolMask:
    """Return a mask of the `size` most frequent words, or an automatic selection for None."""
    counts = corpus.word_counts
    if size is not None:
        return (_compute_frequency_ranks(counts) < size) & (counts > 0)
    # Element n is the fraction of the tokens whose word occurs at most n times.
    cumulative_fractions = np.cumsum(np.bincount(counts, counts)) / counts.sum()
    min_count = np.clip(
        np.searchsorted(cumulative_fractions, _OOV_TOKEN_FRACTION), *_COUNT_THRESHOLD_RANGE
    )
    is_literal = get_token_type_mask(corpus, TokenType.LITERAL)
    weighted_counts = np.where(is_literal, counts // _LITERAL_COUNT_FACTOR, counts)
    ranks = _compute_frequency_ranks(weighted_counts)
    in_vocabulary: BoolMask = (weighted_counts >= min_count) & (ranks < _MAX_VOCABULARY_WORDS)
    return in_vocabulary


def _select_stop_words(corpus: Corpus, stop_word_count: int | None) -> BoolMask:
    """Return a mask of the `stop_word_count` most frequent words; None selects the count."""
    counts = corpus.word_counts
    if stop_word_count is None:
        cumulative_counts = np.cumsum(-np.sort(-counts))
        stop_token_count = _STOP_WORD_TOKEN_FRACTION * counts.sum()
        stop_word_count = int(np.searchsorted(cumulative_counts, stop_token_count))
    return _compute_frequency_ranks(counts) < stop_word_count


@dataclass(frozen=True)
class LanguageStatistics:
    """The statistics of one language of the corpus. The masks are indexed by word id."""

    ngram_index: NgramIndex
    in_vocabulary: BoolMask
    """Whether a word is in the network's vocabulary."""
    is_stop_word: BoolMask

    @classmethod
    def from_corpus(cls, corpus: Corpus, settings: TermSettings) -> "LanguageStatistics":
        """Index `corpus`, and select its vocabulary and stop words according to `settings`."""
        in_vocabulary = _select_vocabulary(corpus, settings.vocabulary_size)
        is_stop_word = _select_stop_words(corpus, settings.stop_words) & in_vocabulary
        max_length = settings.max_term_length or DEFAULT_MAX_PHRASE_LENGTH
        return cls(NgramIndex.from_corpus(corpus, max_length), in_vocabulary, is_stop_word)

    def override_settings(
        self, stop_words: int | None, max_term_length: int | None
    ) -> "LanguageStatistics":
        """Return a copy with `stop_words` stop words and phrases of up to `max_term_length` tokens.

        An argument that is None leaves that setting unchanged.
        """
        index = self.ngram_index
        is_stop_word = self.is_stop_word
        if stop_words is not None:
            is_stop_word = _select_stop_words(index.corpus, stop_words) & self.in_vocabulary
        truncated_index = replace(index, levels=index.levels[:max_term_length])
        return LanguageStatistics(truncated_index, self.in_vocabulary, is_stop_word)

    def get_word_id(self, word: str) -> int:
        """Return the corpus's id for `word`, or `BOUNDARY_ID` if the word is not in the corpus."""
        return self.ngram_index.corpus.vocabulary.get_word_id(word, BOUNDARY_ID)

    def get_word_count(self, word: str) -> int:
        """Return the number of occurrences of `word` in the corpus."""
        return int(self.ngram_index.corpus.word_counts[self.get_word_id(word)])

    def get_word_ids(self, words: Sequence[str]) -> IdArray:
        """Return the result of `get_word_id` for each of `words`."""
        return self.ngram_index.corpus.vocabulary.encode_words(words, unknown_id=BOUNDARY_ID)

    def get_token_ids(self, text: Corpus) -> IdArray:
        """Return the result of `get_word_id` for each token of `text`, a different corpus."""
        return self.get_word_ids(text.vocabulary.words)[text.tokens]

    def get_oov_mask(self, text: Corpus) -> BoolMask:
        """Return, for each token of `text`, whether it is a word outside the vocabulary."""
        in_vocabulary = self.in_vocabulary[self.get_token_ids(text)]
        is_oov: BoolMask = ~in_vocabulary & (text.tokens != BOUNDARY_ID)
        return is_oov

    @cached_property
    def vocabulary_words(self) -> list[str]:
        """The words in the network's vocabulary, ordered by word id."""
        word_ids = np.flatnonzero(self.in_vocabulary).tolist()
        return self.ngram_index.corpus.vocabulary.decode_ids(word_ids)


def find_aligned_to_oov(corpus: AlignedCorpus, target_statistics: LanguageStatistics) -> BoolMask:
    """Return, for each source token of `corpus`, whether it is linked to an OOV target word.

    `target_statistics` defines the target vocabulary.
    """
    source_positions, target_positions = corpus.links.T
    is_oov_link = target_statistics.get_oov_mask(corpus.target)[target_positions]
    aligned_to_oov = np.zeros(len(corpus.source.tokens), bool)
    aligned_to_oov[source_positions[is_oov_link]] = True
    return aligned_to_oov


def _find_copied_tokens(corpus: AlignedCorpus, positions: NDArray[np.intp]) -> BoolMask:
    """Return whether each source token at `positions` also occurs in its target sentence."""
    source, target = corpus.source, corpus.target
    to_target_id = target.vocabulary.encode_words(source.vocabulary.words, unknown_id=BOUNDARY_ID)
    target_ids = to_target_id[source.tokens[positions]]
    target_positions = np.flatnonzero(np.isin(target.tokens, target_ids[target_ids != BOUNDARY_ID]))
    # Each key packs a sentence index and a target word id into one integer.
    return np.isin(
        source.get_sentence_indices(positions) << 32 | target_ids,
        target.get_sentence_indices(target_positions) << 32 | target.tokens[target_positions],
    )


def _measure_copying(
    corpus: AlignedCorpus, in_vocabulary: BoolMask
) -> tuple[dict[str, float], frozenset[str]]:
    """Return the `copy_rates` and the `reworded_literals` of `CorpusStatistics`."""
    source = corpus.source
    is_literal = get_token_type_mask(source, TokenType.LITERAL)
    is_measured = (~in_vocabulary | is_literal)[source.tokens] & (source.tokens != BOUNDARY_ID)
    positions = np.flatnonzero(is_measured)
    word_ids = source.tokens[positions]
    is_copied = _find_copied_tokens(corpus, positions)

    is_oov = ~in_vocabulary[word_ids]
    copy_classes = map(get_copy_class, source.vocabulary.decode_ids(word_ids[is_oov].tolist()))
    copy_rates = estimate_smoothed_rates(zip(copy_classes, is_copied[is_oov].tolist(), strict=True))

    reworded_counts = np.bincount(word_ids[~is_copied], minlength=len(is_literal))
    min_counts = np.maximum(_MIN_REWORDED_FRACTION * source.word_counts, _MIN_REWORDED_COUNT)
    reworded_ids = np.flatnonzero(is_literal & (reworded_counts >= min_counts))
    return copy_rates, frozenset(source.vocabulary.decode_ids(reworded_ids.tolist()))


@dataclass(frozen=True)
class CorpusStatistics:
    """The statistics of the `source` and `target` languages, and of their word alignment."""

    source: LanguageStatistics
    target: LanguageStatistics
    aligned_to_oov: BoolMask
    """For each source word id, whether most occurrences are linked to an OOV target word."""
    copy_rates: dict[str, float]
    """For each `get_copy_class`, the probability that an OOV word is copied."""
    reworded_literals: frozenset[str]
    """The frequent numbers and identifiers, such as "1", that translations often do not copy."""

    @classmethod
    def from_corpus(cls, corpus: AlignedCorpus, settings: TermSettings) -> "CorpusStatistics":
        """Compute the statistics of `corpus` according to `settings`."""
        source = LanguageStatistics.from_corpus(corpus.source, settings)
        target = LanguageStatistics.from_corpus(corpus.target, settings)
        word_ids = corpus.source.tokens[find_aligned_to_oov(corpus, target)]
        oov_link_counts = np.bincount(word_ids, minlength=len(source.in_vocabulary))
        aligned_to_oov = 2 * oov_link_counts > corpus.source.word_counts
        copy_rates, reworded_literals = _measure_copying(corpus, source.in_vocabulary)
        return cls(source, target, aligned_to_oov, copy_rates, reworded_literals)

    def save(self, directory: Path) -> None:
        """Write the statistics to `directory`, under the array names and keys of format 1."""
        store = ArrayStoreWriter(directory)
        for name, statistics in (("source", self.source), ("target", self.target)):
            statistics.ngram_index.save(directory / name)
            store.write_array(f"{name}_known", statistics.in_vocabulary)
            store.write_array(f"{name}_stop", statistics.is_stop_word)
        store.write_array("suspect", self.aligned_to_oov)
        store.write_header(copy_rates=self.copy_rates, reworded=sorted(self.reworded_literals))

    @classmethod
    def load(cls, directory: Path) -> "CorpusStatistics":
        """Memory-map the statistics that `save` wrote to `directory`."""
        store = ArrayStore(directory)

        def load_language(name: str) -> LanguageStatistics:
            return LanguageStatistics(
                NgramIndex.load(directory / name, verify_files=False),
                store.map_array(f"{name}_known"),
                store.map_array(f"{name}_stop"),
            )

        return cls(
            load_language("source"),
            load_language("target"),
            store.map_array("suspect"),
            store.metadata["copy_rates"],
            frozenset(store.metadata["reworded"]),
        )
