"""Translates with layout and protected spans preserved, and checks and repairs every sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from hybridmt.errors import LineError
from hybridmt.terms.types import UNCHANGED_ORIGINS, Origin
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.processor import PretokenizedTextProcessor
from hybridmt.text.spans import Span
from hybridmt.translation import repair
from hybridmt.translation.checks.checker import SegmentChecker
from hybridmt.translation.clause_marks import restore_clause_mark
from hybridmt.translation.counted_nouns import attach_counts
from hybridmt.translation.glossary import find_accelerator_marks
from hybridmt.translation.layout.line_layout import LineLayout
from hybridmt.translation.layout.parser import LayoutParser
from hybridmt.translation.modality import ModalVerbEditor
from hybridmt.translation.multi_pass import MultiPassTranslator
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.passages import Passage, join_translations
from hybridmt.translation.postediting import (
    remove_invented_numbers,
    remove_repetitions,
    restore_protected_spans,
)
from hybridmt.translation.protocol import SourceSegment, TextConstraint, require_segment_length
from hybridmt.translation.reference_numerals import attach_reference_numerals
from hybridmt.translation.repair import SentenceState
from hybridmt.translation.results import Check, SegmentFailure, SegmentResult, Translation
from hybridmt.translation.sentence_finder import SentenceFinder
from hybridmt.translation.tag_pairs import enclose_tag_content
from hybridmt.translation.terminology.editor import TermEditor
from hybridmt.translation.terminology.planner import TermPlanner
from hybridmt.translation.token_translator import TokenTranslator

_NBEST_SIZE = 4


@dataclass(slots=True)
class _Line:
    """A line, with the sentences of each translatable part of its layout."""

    text: str
    layout: LineLayout | None
    """None for tokenized text, which is one part."""
    parts: list[tuple[str, list[SentenceState]]]


@dataclass(slots=True)
class CheckedJob:
    """The state of a batch of lines between passes."""

    lines: list[_Line | SegmentFailure]
    pending_sentences: list[SentenceState]
    """The sentences that needed an attempt in the latest pass."""
    is_consistent: bool
    verifies_short_translations: bool
    """Whether a short translation is compared with the fallback system's even if it passes."""


class CheckedTranslator(MultiPassTranslator[CheckedJob]):
    """Guards the facts in what `token_translator` writes.

    `checker` finds protected spans and faults, and `layout_parser` what is not to be translated.
    `is_neural` is the kind of the job's system. The last repair uses `fallback_system`, if any;
    with `prefers_fallback`, all repairs do.
    `uses_phrase_table` is false for a system that translates without it. Such a system receives all
    glossary constraints as they are, and an unknown word that it copies is no fault.
    """

    def __init__(
        self,
        token_translator: TokenTranslator,
        checker: SegmentChecker,
        layout_parser: LayoutParser,
        *,
        is_neural: bool,
        fallback_system: str | None,
        prefers_fallback: bool = False,
        uses_phrase_table: bool = True,
    ) -> None:
        super().__init__(token_translator)
        self._checker = checker
        self._layout_parser = layout_parser
        self._fallback_system = fallback_system
        self._passes = repair.list_passes(
            is_neural=is_neural,
            has_fallback=bool(fallback_system),
            prefers_fallback=prefers_fallback,
        )
        self._processor = token_translator.segmenter.processor
        self._is_pretokenized = isinstance(self._processor, PretokenizedTextProcessor)
        self._sentence_finder = SentenceFinder(
            token_translator.segmenter, checker.protector, self._is_pretokenized
        )
        self._separator = "" if is_unspaced_language(self._processor.target_language) else " "
        self._uses_phrase_table = uses_phrase_table
        self._term_planner = TermPlanner(checker.lexicon, self._processor)
        languages = self._processor.source_language, self._processor.target_language
        self._modal_verb_editor = ModalVerbEditor(languages)
        self._term_editor = TermEditor(
            languages, checker.lexicon, trusts_articles=not uses_phrase_table
        )

    def plan_passes(self, options: TranslationOptions) -> list[TranslationOptions]:
        """Return the options for the first translation, and then for each repair strategy."""
        repair_options = replace(options, consistent=False)
        nbest_beam = max(options.speed_preset.beam_size, _NBEST_SIZE)
        nbest_options = replace(repair_options, beam=nbest_beam, nbest_size=_NBEST_SIZE)
        fallback_options = replace(repair_options, system=self._fallback_system)
        pass_options = [options]
        for _, uses_fallback, uses_nbest in self._passes[1:]:
            network_options = nbest_options if uses_nbest else repair_options
            pass_options.append(fallback_options if uses_fallback else network_options)
        return pass_options

    def start_job(
        self, segments: Sequence[SourceSegment], options: TranslationOptions
    ) -> CheckedJob:
        """Split `segments` into layout and sentences, and find their protected spans."""
        verifies_short_translations = (
            self._passes[1].uses_fallback and options.speed_preset.beam_size > 1
        )
        job = CheckedJob([], [], options.consistent, verifies_short_translations)
        for segment in segments:
            try:
                line = self._parse_line(segment)
            except LineError as error:
                job.lines.append(SegmentFailure(segment.text, str(error)))
            else:
                job.lines.append(line)
                for _, sentences in line.parts:
                    job.pending_sentences += sentences
        return job

    def create_requests(self, job: CheckedJob, pass_index: int) -> list[SourceSegment]:
        """Return what the strategy of `pass_index` requests for the sentences of `job`."""
        plan_attempt = self._passes[pass_index].plan_attempt
        requests = []
        job.pending_sentences = [state for state in job.pending_sentences if state.needs_attempt]
        for state in job.pending_sentences:
            state.attempt = attempt = plan_attempt(state, self._checker)
            if not attempt:
                continue
            for _, piece in attempt.pieces:
                request = piece.create_segment(attempt.forces_all_spans)
                if self._uses_phrase_table:
                    request = self._term_planner.plan_request(request, attempt.forces_all_spans)
                requests.append(request._replace(hints=state.hints) if state.hints else request)
        return requests

    def accept_results(self, job: CheckedJob, results: Sequence[SegmentResult]) -> None:
        """Check `results`, and keep each sentence's translation with the least severe faults."""
        remaining_results = iter(results)
        for state in job.pending_sentences:
            if not state.attempt:
                continue
            is_first_attempt = state.result is None
            piece_results = list(islice(remaining_results, len(state.attempt.pieces)))
            for translation in self._join_pieces(state, state.attempt.pieces, piece_results):
                state.consider_translation(self._check_translation(state, translation))
                if not state.failed_checks:
                    break
            if state.result is None:
                state.result = next(
                    result for result in piece_results if isinstance(result, SegmentFailure)
                )
            elif is_first_attempt and isinstance(state.result, Translation):
                if job.verifies_short_translations and not state.hints:
                    length_model = self._checker.length_model
                    state.is_short = length_model.is_short(state.passage.text, str(state.result))
                if job.is_consistent and state.needs_attempt:
                    state.passage = _pin_terms(state.passage, state.result)

    def finish_job(self, job: CheckedJob) -> list[SegmentResult]:
        """Assemble the lines of `job` from the best translations of their sentences."""
        return [
            line if isinstance(line, SegmentFailure) else self._assemble_line(line)
            for line in job.lines
        ]

    def _parse_line(self, segment: SourceSegment) -> _Line:
        require_segment_length(segment.text)
        if self._is_pretokenized:
            return _Line(segment.text, None, [self._split_part(segment)])
        layout = self._layout_parser.parse_line(segment.text, self._list_whole_spans(segment))
        parts = []
        for part in layout.parts:
            constraints = []
            for constraint in segment.constraints:
                span = part.to_text_span(constraint.span)
                if span:
                    constraints.append(constraint._replace(span=span))
            part_segment = SourceSegment(
                part.text, constraints, part.is_continuation, segment.hints
            )
            parts.append(self._split_part(part_segment))
        return _Line(segment.text, layout, parts)

    def _list_whole_spans(self, segment: SourceSegment) -> list[Span]:
        """Return the spans of the constraints of `segment`, without any accelerator mark in them.

        A mark that the constraint's translation has too is part of the term.
        """
        if not segment.constraints:
            return []
        marks = find_accelerator_marks(segment.text, self._processor.source_language)
        spans = []
        for constraint in segment.constraints:
            start, stop = constraint.span
            for mark in sorted(marks.intersection(range(start, stop))):
                if all(segment.text[mark] not in text for text in constraint.translations):
                    spans.append(Span(start, mark))
                    start = mark + 1
            spans.append(Span(start, stop))
        return spans

    def _split_part(self, part: SourceSegment) -> tuple[str, list[SentenceState]]:
        states = []
        for offset, passage in self._sentence_finder.find_sentences(part):
            states.append(SentenceState(offset, passage, part.hints))
            if passage.constraints and not passage.protected_spans:
                states[-1].result = self._term_editor.translate_whole_entry(
                    passage.glossary_segment
                )
        return part.text, states

    def _join_pieces(
        self,
        state: SentenceState,
        pieces: Sequence[tuple[int, Passage]],
        results: Sequence[SegmentResult],
    ) -> list[Translation]:
        """Return the translations of the sentence of `state` that `results` for `pieces` give."""
        match results:
            case [Translation(alternatives=()) as result] if result.source == state.passage.text:
                return [result]
        translations = [result for result in results if isinstance(result, Translation)]
        if len(translations) < len(pieces):
            return []
        offsets = [offset for offset, _ in pieces]
        located_translations = list(zip(offsets, translations, strict=True))
        if len(pieces) == 1 and translations[0].alternatives:
            return [replace(translations[0], alternatives=()), *translations[0].alternatives]
        return [self._join_translations(state.passage.text, located_translations)]

    def _join_translations(self, source: str, pieces: list[tuple[int, Translation]]) -> Translation:
        """Join `pieces`, the translations of the sentences or clauses at offsets of `source`."""
        for index, (offset, translation) in enumerate(pieces[:-1]):
            pieces[index] = offset, restore_clause_mark(translation, not self._separator)
        return join_translations(source, pieces, self._separator)

    def _check_translation(self, state: SentenceState, translation: Translation) -> Translation:
        """Post-edit `translation` of the sentence of `state`, and record the checks it fails."""
        passage = state.passage
        if state.repair_constraints:
            repair_spans = {constraint.span for constraint in state.repair_constraints}
            terms = [term for term in translation.terms if term.source_span not in repair_spans]
            translation = replace(translation, terms=terms)
        if passage.protected_spans:
            adjusts_spaces = not self._is_pretokenized
            translation = restore_protected_spans(
                translation, passage.protected_spans, adjusts_spaces
            )
            if adjusts_spaces:
                translation = self._reposition_spans(translation, passage)
        if passage.constraints and not self._is_pretokenized:
            translation = self._term_editor.edit_terms(translation, passage.glossary_segment)
        translation = self._modal_verb_editor.correct_modals(translation)
        translation = self._record_failures(passage, translation)
        if translation.failed_checks and (shortened := remove_repetitions(translation)):
            return self._record_failures(passage, shortened)
        return translation

    def _reposition_spans(self, translation: Translation, passage: Passage) -> Translation:
        """Move the protected spans in `translation`, of `passage`, to the words they belong to."""
        lexicon = self._checker.lexicon
        if any(protected.is_eager for protected in passage.protected_spans):
            for edit_translation in (attach_reference_numerals, enclose_tag_content):
                translation = edit_translation(translation, self._processor, lexicon.is_translation)
        return attach_counts(translation, passage.protected_spans, self._processor, lexicon)

    def _record_failures(self, passage: Passage, translation: Translation) -> Translation:
        """Return `translation`, of `passage`, with the checks that it fails."""
        failures = self._checker.check_segment(
            passage.text,
            translation.translation,
            passage.protected_spans,
            passage.constraints and passage.glossary_segment.constraints,
            is_strict=self._uses_phrase_table,
        )
        is_unchanged = failures == translation.failed_checks
        return translation if is_unchanged else replace(translation, failed_checks=failures)

    def _assemble_line(self, line: _Line) -> SegmentResult:
        part_translations = []
        for text, sentences in line.parts:
            pieces = []
            for state in sentences:
                if isinstance(state.result, SegmentFailure):
                    return SegmentFailure(line.text, state.result.reason)
                assert state.result is not None
                result = state.result
                if result.failed_checks and Check.GLOSSARY in state.failed_checks:
                    result = self._term_editor.replace_forbidden_words(result, state.passage)
                    result = self._record_failures(state.passage, result)
                result = remove_invented_numbers(result) if result.failed_checks else result
                pieces.append((state.offset, result))
            part_translations.append(self._join_translations(text, pieces))
        return line.layout.assemble(part_translations) if line.layout else part_translations[0]


def _pin_terms(passage: Passage, translation: Translation) -> Passage:
    """Return `passage` with the terms of `translation` forced, so that no repair changes them."""
    constraints = []
    for term in translation.terms:
        origin = Origin(term.origin)
        # The wording that a network has been made to keep consistent has full confidence.
        if term.target and (origin is not Origin.NETWORK or term.confidence == 1):
            origin = Origin.COPY if origin in UNCHANGED_ORIGINS else origin
            constraints.append(TextConstraint(term.source_span, (term.target,), True, origin))
    return passage.add_constraints(constraints)
