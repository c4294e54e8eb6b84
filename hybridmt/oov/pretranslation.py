"""Pre-translates the words that a phrase-based decoder cannot translate (Chang et al. 2011)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hybridmt.oov.table_coverage import TableCoverage
from hybridmt.terms.boundaries import BoundaryFinder
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.types import UNCHANGED_ORIGINS, Term, remove_overlaps
from hybridmt.text.corpus import Corpus
from hybridmt.text.spans import Span
from hybridmt.text.token_types import TokenType, classify_token, is_word

if TYPE_CHECKING:
    from hybridmt.oov.singletons import SingletonFinder

MARKUP_CATEGORIES = ("unknown", "phrases", "singletons")
"""What can be pre-translated: OOV words, the phrases around them, and singletons."""


@dataclass(frozen=True)
class PreTranslator:
    """Finds the words that `coverage` lacks, and translates them with `candidate_finder`."""

    coverage: TableCoverage
    candidate_finder: CandidateFinder
    boundary_finder: BoundaryFinder | None = None
    """If present, each OOV word is expanded to the phrase around it."""
    singleton_finder: "SingletonFinder | None" = None
    """If present, singletons are pre-translated together with their neighbors."""

    def find_terms(self, sentences: Sequence[Sequence[str]]) -> list[list[Term]]:
        """Return the sorted, non-overlapping terms to mark in each of `sentences`.

        Phrases take precedence over single OOV words, and those over singletons.
        """
        oov_positions = [
            [
                position
                for position in self.coverage.find_oov_positions(words)
                if self.needs_pretranslation(words, position)
            ]
            for words in sentences
        ]
        sentence_terms = self._find_phrase_terms(sentences, oov_positions)
        for words, positions, terms in zip(sentences, oov_positions, sentence_terms, strict=True):
            for position in positions:
                for span in self._iterate_word_spans(words, position):
                    if term := self.translate_span(words, span):
                        terms.append(term)
            if self.singleton_finder:
                terms += self.singleton_finder.find_terms(words)
        return [remove_overlaps(terms) if terms else terms for terms in sentence_terms]

    def needs_pretranslation(self, words: Sequence[str], position: int) -> bool:
        """Return whether the OOV word `words[position]` is neither copied nor in a table phrase."""
        if self.candidate_finder.should_copy(words[position]):
            return False
        return not self.coverage.is_in_multiword_phrase(words, position)

    def translate_span(self, words: Sequence[str], span: Span) -> Term | None:
        """Return the term for the `span` of `words`, or None if it could only be copied."""
        candidates = self.candidate_finder.find_candidates(tuple(words[span.start : span.stop]))
        if all(candidate.origin in UNCHANGED_ORIGINS for candidate in candidates):
            return None
        return Term(span, candidates)

    def _iterate_word_spans(self, words: Sequence[str], position: int) -> Iterator[Span]:
        """Yield the bigrams around `position` that are one wrongly split word, then the token."""
        for start in (position - 1, position):
            bigram = words[max(start, 0) : start + 2]
            if (
                len(bigram) == 2
                and all(classify_token(word) is TokenType.UNSPACED for word in bigram)
                and self.candidate_finder.lookup_translations(("".join(bigram),))
            ):
                yield Span(start, start + 2)
        yield Span(position, position + 1)

    def _find_phrase_terms(
        self, sentences: Sequence[Sequence[str]], oov_positions: list[list[int]]
    ) -> list[list[Term]]:
        """Return, for each sentence, the multiword terms around its `oov_positions`."""
        sentence_terms: list[list[Term]] = [[] for _ in sentences]
        sentence_indices = [index for index, positions in enumerate(oov_positions) if positions]
        if self.boundary_finder is None or not sentence_indices:
            return sentence_terms
        text = Corpus.from_sentences(sentences[index] for index in sentence_indices)
        offsets = text.sentence_starts.tolist()
        anchor_positions = [
            offset + position
            for index, offset in zip(sentence_indices, offsets, strict=True)
            for position in oov_positions[index]
        ]
        anchors = np.zeros(len(text.tokens), bool)
        anchors[anchor_positions] = True
        spans = self.boundary_finder.expand_anchors(text, anchors)
        rows = text.get_sentence_indices(spans[:, 0]).tolist()
        for row, (start, stop) in zip(rows, spans.tolist(), strict=True):
            sentence_index = sentence_indices[row]
            words = sentences[sentence_index]
            span = Span(start - offsets[row], stop - offsets[row])
            if stop - start < 2 or not all(map(is_word, words[span.start : span.stop])):
                continue
            if term := self.translate_span(words, span):
                sentence_terms[sentence_index].append(term)
        return sentence_terms
