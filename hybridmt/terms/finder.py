"""Finds the terms of the sentences to translate, together with their candidates."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.terms.alignment import find_term_pairs
from hybridmt.terms.candidates import CandidateFinder, is_protected, promote_candidate
from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.terms.scoring import Phrase
from hybridmt.terms.selection import TermSelector
from hybridmt.terms.types import Candidate, Origin, Term, TermConstraints
from hybridmt.text.corpus import Corpus
from hybridmt.text.spans import Span

DRAFT_CANDIDATE_WEIGHT = 0.6
"""The interpolation weight of the translation that a term has in the sentence's SMT draft."""


@dataclass(frozen=True)
class TermFinder:
    """Selects term spans with `selector`, and translates them with `candidate_finder`."""

    statistics: CorpusStatistics
    selector: TermSelector
    table: PhraseTable
    candidate_finder: CandidateFinder

    def find_terms(
        self, sentences: Sequence[Sequence[str]], constraints: TermConstraints = ()
    ) -> list[list[Term]]:
        """Return the terms of each of `sentences`, selected from the source text alone.

        The terms of a sentence are sorted and do not overlap. They include its `constraints`,
        which take precedence.
        """
        return self._collect_terms(Corpus.from_sentences(sentences), {}, constraints)

    def find_terms_in_drafts(
        self, drafts: AlignedCorpus, constraints: TermConstraints = ()
    ) -> list[list[Term]]:
        """Return each sentence's terms, selected with its SMT draft as in Long et al. (2017).

        `drafts` aligns the source sentences with their SMT translations. A term's translation in
        the draft becomes its first candidate. Terms that are unaligned or untranslated in the
        draft, and `constraints`, are handled as in `find_terms`.
        """
        draft_targets = {}
        pairs = find_term_pairs(drafts, self.statistics, self.selector, self.table)
        for source_start, source_stop, target_start, target_stop in pairs.tolist():
            source = drafts.source.get_words(source_start, source_stop)
            target = drafts.target.get_words(target_start, target_stop)
            copied_words = set(source) & set(target)
            if not all(map(is_protected, source)) and all(map(self.table.has_source, copied_words)):
                draft_targets[Span(source_start, source_stop)] = tuple(target)
        return self._collect_terms(drafts.source, draft_targets, constraints)

    def _collect_terms(
        self, text: Corpus, draft_targets: dict[Span, Phrase], constraints: TermConstraints
    ) -> list[list[Term]]:
        """Combine `constraints`, the spans of `draft_targets` and the selected spans, in order."""
        terms_by_sentence: list[list[Term]] = [[] for _ in range(len(text))]
        is_covered = bytearray(len(text.tokens))
        sentence_starts = text.sentence_starts.tolist()
        rows = zip(terms_by_sentence, constraints, sentence_starts, strict=False)
        for terms, constrained_terms, offset in rows:
            terms += constrained_terms
            for term in constrained_terms:
                start, stop = term.span
                is_covered[offset + start : offset + stop] = b"\1" * (stop - start)

        selected_spans = [
            Span(*row) for spans in self.selector.select_spans(text) for row in spans.tolist()
        ]
        for span in [*draft_targets, *selected_spans]:
            if any(is_covered[span.start : span.stop]):
                continue
            source = tuple(text.get_words(*span))
            candidates = self._find_accepted_candidates(source, draft_targets.get(span))
            if not candidates:
                continue
            is_covered[span.start : span.stop] = b"\1" * len(source)
            sentence_index = bisect_right(sentence_starts, span.start) - 1
            local_span = span.shift_by(-sentence_starts[sentence_index])
            table_count = self.candidate_finder.get_table_count(source)
            term = Term(local_span, candidates, table_count=table_count)
            terms_by_sentence[sentence_index].append(term)
        if self.table.is_large:
            self.table.release_pages()
        return [sorted(terms, key=lambda term: term.span) for terms in terms_by_sentence]

    def _find_accepted_candidates(
        self, source: Phrase, draft_target: Phrase | None
    ) -> tuple[Candidate, ...]:
        """Return the candidates of `source` that the selector accepts, any `draft_target` first."""
        candidates = self.candidate_finder.find_candidates(source)
        if draft_target is not None:
            draft_candidate = Candidate(draft_target, DRAFT_CANDIDATE_WEIGHT, Origin.SMT)
            candidates = promote_candidate(candidates, draft_candidate)
        accepts_pair = self.selector.accepts_pair
        return tuple(
            candidate for candidate in candidates if accepts_pair(source, candidate.target)
        )
