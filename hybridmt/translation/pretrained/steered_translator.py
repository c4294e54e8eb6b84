"""The system `pretrained`: a public network, steered by constraints, drafts and near matches."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from hybridmt.memory.alignment import PairAligner
from hybridmt.nmt.phrases import PhraseList
from hybridmt.systems.consistency import find_deviating_terms
from hybridmt.systems.encodings.draft import Draft, DraftGenerator
from hybridmt.systems.settings import SpeedPreset
from hybridmt.terms.inflection import SourceForm, classify_source_form
from hybridmt.terms.restoration import align_remaining_terms
from hybridmt.terms.types import UNCHANGED_ORIGINS, Candidate, Hypothesis, Term
from hybridmt.terms.wordings import WordingAnalyzer
from hybridmt.text.offsets import to_character_spans
from hybridmt.text.processor import TokenizedSentence
from hybridmt.text.spans import mask_spans
from hybridmt.text.tokenizer import get_surface_form, join_surface_tokens
from hybridmt.translation.detokenization import LocatedTerm, report_terms
from hybridmt.translation.memory.hints import align_hints
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.pretrained.alignment import AttentionAligner, locate_network_wordings
from hybridmt.translation.pretrained.enforcement import ConstrainedSentence, escalate_requirements
from hybridmt.translation.pretrained.evidence import PhraseSuggester
from hybridmt.translation.pretrained.searcher import TextSearcher
from hybridmt.translation.pretrained.sentence_translator import SentenceTranslator
from hybridmt.translation.pretrained.typography import Typography, remove_final_ellipsis
from hybridmt.translation.protocol import SourceSegment, TextConstraint, TranslationHint
from hybridmt.translation.results import Translation
from hybridmt.translation.segmentation import Segmenter

_REVISION_SIMILARITY = 0.7


@dataclass
class _Job:
    """One sentence on its way through the searches."""

    sentence: ConstrainedSentence
    tokenized: TokenizedSentence
    constraint_terms: list[Term]
    draft: Draft | None = None
    revision: TranslationHint | None = None
    """An earlier translation without its deviating terms, which is suggested like a near match."""


class _Outcome(NamedTuple):
    translation: Translation
    hypothesis: Hypothesis
    """The translation's tokens, with the terms that the phrase table supplied."""
    surface_tokens: Sequence[str] = ()
    """Those of `hypothesis`."""


class SteeredTranslator(SentenceTranslator):
    """Guarantees constraints, and rewards the evidence that `suggester` presents.

    `draft_generator` is None if there is no phrase table. The other parameters are those of
    `SentenceTranslator`.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        searcher: TextSearcher,
        suggester: PhraseSuggester,
        draft_generator: DraftGenerator | None,
        aligner: PairAligner,
    ) -> None:
        super().__init__(segmenter, searcher)
        self._suggester = suggester
        self._vocabulary = suggester.vocabulary
        self._draft_generator = draft_generator
        self._aligner = aligner
        languages = segmenter.processor.source_language, segmenter.processor.target_language
        self.attention_aligner = AttentionAligner(searcher, languages)
        self._typography = Typography(
            languages, self._vocabulary, is_adapted=suggester.parameters.is_adapted
        )

    def _write_source(self, sentence: SourceSegment) -> str:
        constrained = ConstrainedSentence(sentence, self._vocabulary)
        escalated_texts = [
            max((item.stand_in, *item.expected_texts), key=len) for item in constrained.requirements
        ]
        return " ".join([constrained.write_source(), *escalated_texts])

    def _translate_sentences(
        self, sentences: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[Translation]:
        jobs = self._create_jobs(sentences)
        outcomes = self._run_jobs(jobs, options.speed_preset)
        if options.consistent:
            self._unify_terms(jobs, outcomes, options.speed_preset)
        return [outcome.translation for outcome in outcomes]

    def _unify_terms(
        self, jobs: Sequence[_Job], outcomes: list[_Outcome], preset: SpeedPreset
    ) -> None:
        """Replace the `outcomes` of `jobs` that lack the majority wording of a repeated term.

        The search is rewarded for the rest of the first translation, so that little else changes.
        """
        analyzer = WordingAnalyzer(self._segmenter.processor, self._segmenter.candidate_finder)
        hypotheses = self._locate_repeated_terms(jobs, outcomes)
        sources = [job.tokenized.tokens for job in jobs]
        deviations = find_deviating_terms(sources, hypotheses, analyzer, retains_others=False)
        new_jobs = self._create_jobs(
            [self._force_terms(jobs[index], terms) for index, terms in deviations.items()]
        )
        for job, (index, terms) in zip(new_jobs, deviations.items(), strict=True):
            outcome = outcomes[index]
            text = outcome.translation.translation
            for term, aligned in product(terms, hypotheses[index].terms):
                if term.span.overlaps(aligned.term.span) and aligned.candidate.probability:
                    old_tokens = list(outcome.surface_tokens[slice(*aligned.target_span)])
                    old_text = re.escape(join_surface_tokens(old_tokens).strip())
                    text = re.sub(rf"(?:\w+ )?{old_text}", "", text)  # with any article
            job.revision = TranslationHint(job.sentence.segment.text, text, _REVISION_SIMILARITY)
        for index, outcome in zip(deviations, self._run_jobs(new_jobs, preset), strict=True):
            outcomes[index] = outcome

    def _locate_repeated_terms(
        self, jobs: Sequence[_Job], outcomes: Sequence[_Outcome]
    ) -> list[Hypothesis]:
        """Return the hypotheses of `outcomes`, with the network's wordings of repeated terms."""
        hypotheses = [outcome.hypothesis for outcome in outcomes]
        term_rows = [
            [(tuple(job.tokenized.tokens[slice(*item.term.span)]), item) for item in result.terms]
            for job, result in zip(jobs, hypotheses, strict=True)
        ]
        counts = Counter(source for row in term_rows for source, _ in row)
        for index, row in enumerate(term_rows):
            if hypotheses[index].tokens and any(
                counts[source] > 1 and not item.candidate.probability for source, item in row
            ):
                source = jobs[index].tokenized
                first_token, *other_tokens = outcomes[index].surface_tokens
                if self._vocabulary.is_lower_case_word(get_surface_form(first_token)):
                    first_token = first_token.lower()
                target_tokens = [first_token, *other_tokens]
                links = self.attention_aligner.link_words(source.surface_tokens, target_tokens)
                hypotheses[index] = locate_network_wordings(hypotheses[index], target_tokens, links)
        return hypotheses

    def _create_jobs(self, sentences: Sequence[SourceSegment]) -> list[_Job]:
        jobs = [
            _Job(
                ConstrainedSentence(item, self._vocabulary), *self._segmenter.tokenize_segment(item)
            )
            for item in sentences
        ]
        if self._draft_generator and jobs:
            matches = [
                align_hints(job.tokenized.tokens, item.hints, self._aligner)
                for job, item in zip(jobs, sentences, strict=True)
            ]
            drafts = self._draft_generator.generate_drafts(
                [job.tokenized.tokens for job in jobs],
                [job.constraint_terms for job in jobs],
                matches,
            )
            for job, draft in zip(jobs, drafts, strict=True):
                job.draft = draft
        return jobs

    def _run_jobs(self, jobs: Sequence[_Job], preset: SpeedPreset) -> list[_Outcome]:
        """Search for each of `jobs`, and again while it misses a requirement that can escalate."""
        outcomes = {}
        pending = dict(enumerate(jobs))
        while pending:
            texts = list(map(self._write_input, pending.values()))
            phrases = list(map(self._collect_phrases, pending.values()))
            nbest_lists = self._searcher.search_texts(texts, preset, phrases)
            for (index, job), outputs in zip(list(pending.items()), nbest_lists, strict=True):
                segment = job.sentence.segment
                (best, missed), *others = (
                    job.sentence.read_output(self._typography.fit_output(segment.text, output))
                    for output in outputs
                )
                if not escalate_requirements(missed):
                    del pending[index]
                    alternatives = tuple(
                        self._add_table_terms(job, other).translation
                        for other, other_missed in others
                        if not other_missed
                    )
                    outcomes[index] = self._add_table_terms(
                        job, replace(best, alternatives=alternatives)
                    )
        return [outcomes[index] for index in range(len(jobs))]

    def _write_input(self, job: _Job) -> str:
        """Return the text that the network reads for `job`."""
        segment = job.sentence.segment
        text = self._typography.normalize_case(
            segment.text, is_continuation=segment.is_continuation
        )
        return remove_final_ellipsis(job.sentence.write_source(text))

    def _collect_phrases(self, job: _Job) -> PhraseList:
        phrases = PhraseList()
        job.sentence.add_phrases(phrases)
        if job.draft:
            self._suggester.add_draft(phrases, job.tokenized, job.draft)
        self._suggester.add_matches(phrases, job.sentence.segment.hints)
        if job.revision:
            self._suggester.add_matches(phrases, [job.revision])
        return phrases

    def _add_table_terms(self, job: _Job, translation: Translation) -> _Outcome:
        """Report, in `translation`, what became of the terms of the draft of `job`."""
        if job.draft is None:
            return _Outcome(translation, Hypothesis([]))
        processor = self._segmenter.processor
        surface_tokens = job.tokenized.surface_tokens
        spans = to_character_spans(
            translation.source, surface_tokens, [term.span for term in job.draft.terms]
        )
        terms = [
            term
            for term, span in zip(job.draft.terms, spans, strict=True)
            if not any(span.overlaps(item.constraint.span) for item in job.sentence.requirements)
        ]
        reported_spans = (term.target_span for term in translation.terms)
        free_text = mask_spans(translation.translation, reported_spans, " ")
        target = processor.tokenize_target(free_text)
        hypothesis = align_remaining_terms(
            Hypothesis(target.tokens), job.tokenized.tokens, terms, self._segmenter.candidate_finder
        )
        reports = report_terms(
            processor,
            (translation.source, surface_tokens),
            (free_text, target.surface_tokens),
            [LocatedTerm(item, item.term.span, item.target_span) for item in hypothesis.terms],
        )
        reports = [
            replace(report, target=translation.translation[slice(*report.target_span)])
            for report in reports
        ]
        all_reports = sorted(translation.terms + reports, key=lambda term: term.source_span)
        return _Outcome(replace(translation, terms=all_reports), hypothesis, target.surface_tokens)

    def _write_candidate(self, candidate: Candidate) -> str:
        """Return the text of `candidate` inside a sentence."""
        processor = self._segmenter.processor
        return candidate.surface_form or processor.detokenize_phrase(candidate.target)

    def _force_terms(self, job: _Job, terms: Sequence[Term]) -> SourceSegment:
        """Return the segment of `job` with a constraint for the candidates of each of `terms`."""
        segment = job.sentence.segment
        spans = to_character_spans(
            segment.text, job.tokenized.surface_tokens, [term.span for term in terms]
        )
        constraints = list(segment.constraints)
        for term, span in zip(terms, spans, strict=True):
            origin = term.candidates[0].origin
            texts = tuple(map(self._write_candidate, term.candidates))
            translations = () if origin in UNCHANGED_ORIGINS else texts
            if not any(span.overlaps(item.span) for item in segment.constraints):
                # The article of a plural is the same for any wording.
                language = self._segmenter.processor.source_language
                form = classify_source_form(segment.text[slice(*span)], language)
                is_plural = form is SourceForm.PLURAL
                constraints.append(
                    TextConstraint(span, translations, origin=origin, is_inflectable=is_plural)
                )
        return segment._replace(constraints=sorted(constraints))
