"""Finds the frequent translations of a mined term through the corpus's word alignment."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt.formats.alignment import Alignment, compute_aligned_spans
from hybridmt.ngrams.index import NgramIndex
from hybridmt.terms.corpus_statistics import BoolMask, get_token_type_mask
from hybridmt.terms.lemmatized_corpus import LemmatizedCorpus
from hybridmt.terms.mining import MAX_TERM_TOKENS, MIN_NOUN_SCORE, MinedTerm
from hybridmt.terms.noun_phrases import NounPhraseModel
from hybridmt.terms.word_classes import WordClass
from hybridmt.text.corpus import BOUNDARY_ID, IdArray
from hybridmt.text.token_types import TokenType

_MIN_CONFIDENCE = 0.15
_MIN_TOTAL_CONFIDENCE = 0.6
_MIN_ALTERNATIVE_COUNT = 5
_MIN_ALTERNATIVE_PLAUSIBILITY = 0.7
_MIN_PAIR_COUNT = 2
_MIN_EXTENSION_FRACTION = 0.6
# A translation that mostly stands for other source phrases is probably incomplete.
_FULL_REVERSE_FRACTION = 0.3
# Several German nouns are usually a description, as in "Dialog Eigenschaften", and no term.
_APPOSITION_FACTOR = 0.4


class AlignedOccurrences(NamedTuple):
    """Parallel arrays of the spans of a term and of its translations."""

    source_starts: IdArray
    target_starts: IdArray
    target_lengths: IdArray

    def select_rows(self, mask: BoolMask) -> "AlignedOccurrences":
        """Return the occurrences for which `mask` is true."""
        return AlignedOccurrences(*(array[mask] for array in self))

    @property
    def target_positions(self) -> NDArray[np.intp]:
        """A row of target positions for each occurrence, padded by repeating the last one."""
        offsets = np.minimum(np.arange(MAX_TERM_TOKENS), self.target_lengths[:, None] - 1)
        return (self.target_starts[:, None] + offsets).astype(np.intp)


class TermTranslation(NamedTuple):
    """The `occurrences` of `term` that have the same translation."""

    term: MinedTerm
    occurrences: AlignedOccurrences
    confidence: float
    """Their fraction of the aligned occurrences, discounted for a rare term."""
    plausibility: float
    """From 0 to 1, how much the translation looks like a complete term."""


class TermTranslator:
    """Translates terms of the corpus `source` by its `alignment` with the corpus `target`."""

    def __init__(
        self, source: LemmatizedCorpus, target: LemmatizedCorpus, alignment: Alignment
    ) -> None:
        self.source, self.target = source, target
        # Articles and particles are often linked to a noun, but are no part of its translation.
        links = alignment.compute_corpus_links(source.lemmas, target.lemmas)
        links = links[source.is_content[links[:, 0]] & target.is_content[links[:, 1]]]
        source_positions, target_positions = links.T
        self._target_starts, self._target_stops = compute_aligned_spans(
            source_positions, target_positions, len(source.classes)
        )
        self._source_starts, self._source_stops = compute_aligned_spans(
            target_positions, source_positions, len(target.classes)
        )
        self._is_unaligned_content = target.is_content & (self._source_stops == 0)
        is_symbol = get_token_type_mask(target.words, TokenType.SYMBOL)[target.words.tokens]
        # The first word of "Fuß- und Endnoten" is only a part of a compound.
        is_hyphen = target.surface.tokens == target.surface.vocabulary.get_word_id("-")
        self._is_excluded = is_symbol | np.roll(is_hyphen, -1)
        self._target_index = NgramIndex.from_corpus(target.lemmas, MAX_TERM_TOKENS)
        self._target_noun_model = NounPhraseModel(target)

    def find_translations(self, term: MinedTerm) -> list[TermTranslation]:
        """Return the frequent translations of `term`, the most frequent first.

        The result is empty unless they together account for most of its aligned occurrences.
        """
        remaining = self._project_occurrences(term)
        aligned_count = len(remaining.source_starts)
        translations: list[TermTranslation] = []
        while len(remaining.source_starts) > 0:
            is_best = _find_modal_rows(self.target.lemmas.tokens[remaining.target_positions])
            occurrences = self._extend_target_spans(remaining.select_rows(is_best))
            remaining = remaining.select_rows(~is_best)
            pair_count = len(occurrences.source_starts)
            confidence = pair_count / (aligned_count + 1)
            min_pair_count = _MIN_ALTERNATIVE_COUNT if translations else _MIN_PAIR_COUNT
            if confidence < _MIN_CONFIDENCE or pair_count < min_pair_count:
                break
            plausibility = self._score_target(occurrences)
            if plausibility > (_MIN_ALTERNATIVE_PLAUSIBILITY if translations else 0):
                translations.append(TermTranslation(term, occurrences, confidence, plausibility))
        is_reliable = sum(item.confidence for item in translations) >= _MIN_TOTAL_CONFIDENCE
        return translations if is_reliable else []

    def _project_occurrences(self, term: MinedTerm) -> AlignedOccurrences:
        """Return the occurrences of `term` with the target spans to which they are aligned.

        An occurrence is omitted if its target span is empty, is too long, contains a symbol, or
        also translates a content word outside the term, as a compound does.
        """
        positions = term.positions[:, None] + np.arange(term.length)
        starts = self._target_starts[positions].min(axis=1)
        lengths = self._target_stops[positions].max(axis=1) - starts
        occurrences = AlignedOccurrences(term.positions, starts, lengths)
        occurrences = occurrences.select_rows((lengths > 0) & (lengths <= MAX_TERM_TOKENS))
        target_positions = occurrences.target_positions
        source_starts = occurrences.source_starts[:, None]
        is_valid = (
            ~self._is_excluded[target_positions]
            & (self._source_starts[target_positions] >= source_starts)
            & (self._source_stops[target_positions] <= source_starts + term.length)
        )
        occurrences = occurrences.select_rows(is_valid.all(axis=1))
        if self.target.language != "de":
            return occurrences
        return occurrences.select_rows(~self._detect_partial_compounds(occurrences, term.length))

    def _detect_partial_compounds(self, occurrences: AlignedOccurrences, length: int) -> BoolMask:
        """Return whether each of `occurrences`, of `length` tokens, has an unaligned neighbor.

        The German translation is then probably a compound that includes the neighbor.
        """
        is_partial = np.zeros(len(occurrences.source_starts), bool)
        for direction, offset in ((-1, -1), (1, length)):
            neighbors, _ = _skip_links(self.source, occurrences.source_starts + offset, direction)
            is_partial |= self.source.is_content[neighbors] & (self._target_stops[neighbors] == 0)
        return is_partial

    def _extend_target_spans(self, occurrences: AlignedOccurrences) -> AlignedOccurrences:
        """Add to `occurrences` of one translation the unaligned words that most have beside it.

        An aligner often links a compound to only one word of its translation.
        """
        source_starts, starts, lengths = occurrences
        lemma_ids = self.target.lemmas.tokens
        for direction, neighbors in ((-1, starts - 1), (1, starts + lengths)):
            neighbors, has_link = _skip_links(self.target, neighbors, direction)
            added_lengths = (1 + has_link).astype(np.int32)
            is_extensible = self._is_unaligned_content[neighbors]
            is_extensible &= lengths + added_lengths <= MAX_TERM_TOKENS
            keys = np.c_[np.where(is_extensible, lemma_ids[neighbors], BOUNDARY_ID), has_link]
            has_extension = is_extensible & _find_modal_rows(keys)
            if has_extension.sum() >= max(_MIN_EXTENSION_FRACTION * len(starts), _MIN_PAIR_COUNT):
                new_starts = starts - added_lengths if direction < 0 else starts
                extended = AlignedOccurrences(source_starts, new_starts, lengths + added_lengths)
                return self._extend_target_spans(extended.select_rows(has_extension))
        return occurrences

    def _score_target(self, occurrences: AlignedOccurrences) -> float:
        """Return from 0 to 1 how plausible the translation in `occurrences` is as a term."""
        positions = occurrences.target_starts[0] + np.arange(occurrences.target_lengths[0])
        noun_score = float(self._target_noun_model.score_heads(positions[None])[0])
        if noun_score < MIN_NOUN_SCORE:
            return 0
        counts, _ = self._target_index.look_up_phrases(self.target.lemmas.tokens[positions[None]])
        reverse_fraction = len(occurrences.target_starts) / int(counts[0])
        score = noun_score * min(reverse_fraction / _FULL_REVERSE_FRACTION, 1)
        if self.target.language == "de" and WordClass.NOUN in self.target.classes[positions[:-1]]:
            return score * _APPOSITION_FACTOR
        return score


def _skip_links(
    corpus: LemmatizedCorpus, positions: IdArray, direction: int
) -> tuple[IdArray, BoolMask]:
    """Return `positions` in `corpus`, moved by `direction` at a link word, and which ones moved."""
    is_link = corpus.classes[positions] == WordClass.LINK
    return (positions + direction * is_link).astype(np.int32), is_link


def _find_modal_rows(rows: NDArray[np.integer]) -> BoolMask:
    """Return whether each of `rows` equals their mode, the most frequent row."""
    ((best_row, _),) = Counter(map(tuple, rows.tolist())).most_common(1)
    is_best: BoolMask = (rows == best_row).all(axis=1)
    return is_best
