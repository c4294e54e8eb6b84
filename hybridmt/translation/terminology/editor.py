"""Fits the glossary terms of a translated sentence into its grammar, whichever system wrote it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from hybridmt.terms.types import Origin
from hybridmt.text.languages import get_primary_language
from hybridmt.text.letter_case import capitalize_first_letter
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.checks.terms import find_forbidden_words
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.layout.conventions import PunctuationConverter
from hybridmt.translation.passages import Passage
from hybridmt.translation.protocol import SourceSegment, TextConstraint
from hybridmt.translation.results import TermReport, Translation
from hybridmt.translation.terminology.neighbors import IndexedConstraint
from hybridmt.translation.terminology.search import locate_terms

if TYPE_CHECKING:
    from hybridmt.translation.terminology.german_editor import GermanTermEditor

_ALPHANUMERIC_CHARACTER = re.compile(r"[^\W_]")
_FINAL_PUNCTUATION = tuple(".!?:。！？：…")
_ENGLISH_ARTICLE = re.compile(r"(?:\ban?|\AAn?) \Z")
_ENGLISH_VOWEL_SOUND = re.compile(
    r"(?!(?i:e[uw]|one\b|once|u[b-df-hj-mq-tv][aeiou]|uni(?![dmn])))"
    r"(?:[aeiou]|[AEIOU](?=[a-z])|(?i:hour|honest|honou?r|heir)|[AEFHILMNORSX](?![a-z])|x-|8)"
)
_ENGLISH_SPOKEN_ACRONYM = re.compile(r"[FHLMNRSX][AEIOU][A-Z]")
"""An acronym such as RAM or LED, which is pronounced either as a word or by its letters."""


class TermEditor:
    """Edits translations between `languages`. `lexicon` has the evidence of the corpus, if any.

    `trusts_articles` is true for a system that knows the genders of words outside the corpus.
    """

    def __init__(
        self, languages: Sequence[str], lexicon: Lexicon, *, trusts_articles: bool = False
    ) -> None:
        source_language, self._language = languages
        self._punctuation = PunctuationConverter(source_language, self._language)
        self._german_arguments = source_language, lexicon, trusts_articles

    @cached_property
    def _german_editor(self) -> "GermanTermEditor | None":
        if get_primary_language(self._language) != "de":
            return None
        from hybridmt.translation.terminology.german_editor import GermanTermEditor

        return GermanTermEditor(*self._german_arguments)

    def translate_whole_entry(self, segment: SourceSegment) -> Translation | None:
        """Return the translation of `segment` if it is one glossary entry and punctuation."""
        if len(segment.constraints) != 1 or not (constraint := segment.constraints[0]).translations:
            return None
        before, after = segment.text[: constraint.span.start], segment.text[constraint.span.stop :]
        if _ALPHANUMERIC_CHARACTER.search(before + after):
            return None
        target = constraint.translations[0]
        if target.endswith(_FINAL_PUNCTUATION) and after.strip() in _FINAL_PUNCTUATION:
            after = ""
        before, after = map(self._punctuation.convert_width, (before, after))
        span = Span(len(before), len(before + target))
        return self.insert_term(segment, before + target + after, span, constraint)

    def insert_term(
        self, segment: SourceSegment, target: str, span: Span, constraint: TextConstraint
    ) -> Translation:
        """Return `target` with the term of `constraint`, of `segment`, fitted in at `span`."""
        report = _create_report(segment.text, target, constraint, span)
        translation = Translation(segment.text, target, [report])
        translation = replace_target_text(translation, span, constraint.translations[0])
        return self.edit_terms(translation, segment._replace(constraints=[constraint]))

    def replace_forbidden_words(self, translation: Translation, passage: Passage) -> Translation:
        """Replace what the glossary forbids in `translation`, of `passage`, by what it requires.

        Without a required translation, the source term stands in for the forbidden word.
        """
        segment = passage.glossary_segment
        violations = find_forbidden_words(
            passage.text,
            translation.translation,
            passage.protected_spans,
            segment.constraints,
            self._language,
        )
        for span, constraint in reversed(violations):
            term = next(iter(constraint.translations), passage.text[slice(*constraint.span)])
            for neighbor in translation.terms:  # as in "Ordner Mappe", where it merely repeats one
                start, stop = neighbor.target_span
                if neighbor.origin == Origin.GLOSSARY and neighbor.source_span == constraint.span:
                    if span.stop + 1 == start and translation.translation[span.stop] == " ":
                        span, term = Span(span.start, start), ""
                    elif stop + 1 == span.start and translation.translation[stop] == " ":
                        span, term = Span(stop, span.stop), ""
            translation = replace_target_text(translation, span, term)
            if term and constraint.translations:
                new_span = Span(span.start, span.start + len(term))
                report = _create_report(passage.text, translation.translation, constraint, new_span)
                terms = translation.terms
                translation = self._fit_terms(
                    replace(translation, terms=[*terms, report]),
                    segment,
                    [(len(terms), constraint)],
                )
                translation = replace(translation, terms=translation.terms[:-1])
        return self.edit_terms(translation, segment)

    def edit_terms(self, translation: Translation, segment: SourceSegment) -> Translation:
        """Report, inflect and capitalize the terms of the glossary constraints of `segment`."""
        constraints = [item for item in segment.constraints if item.translations]
        if not constraints:
            return translation
        translation = self._report_terms(translation, constraints)
        indices = {
            term.source_span: index
            for index, term in enumerate(translation.terms)
            if term.origin == Origin.GLOSSARY and term.target
        }
        located = [(indices[item.span], item) for item in constraints if item.span in indices]
        return self._fit_terms(translation, segment, located)

    def _fit_terms(
        self, translation: Translation, segment: SourceSegment, located: Sequence[IndexedConstraint]
    ) -> Translation:
        """Inflect and capitalize the `located` terms in `translation` of `segment`."""
        if self._german_editor:
            translation = self._german_editor.edit_terms(translation, located)
        first_character = _ALPHANUMERIC_CHARACTER.search(segment.text)
        starts_sentence = not segment.is_continuation and not (
            first_character and first_character[0].islower()
        )
        for index, constraint in located:
            if get_primary_language(self._language) == "en":
                translation = _choose_english_article(translation, index)
            if starts_sentence and constraint.is_inflectable:
                translation = self._capitalize_initial_term(translation, index)
        return translation

    def _report_terms(
        self, translation: Translation, constraints: Sequence[TextConstraint]
    ) -> Translation:
        """Return `translation` with a report for each of `constraints` that it satisfies."""
        source, target = translation.source, translation.translation
        terms = list(translation.terms)
        unreported = []
        for constraint in constraints:
            index = next(
                (
                    index
                    for index, term in enumerate(terms)
                    if term.origin == Origin.GLOSSARY and term.source_span.overlaps(constraint.span)
                ),
                None,
            )
            if index is None:
                unreported.append(constraint)
            else:  # a system's span includes the hyphen beside a part of a compound
                text = source[slice(*constraint.span)]
                if terms[index].source_span != constraint.span:
                    terms[index] = replace(terms[index], source=text, source_span=constraint.span)
        reported_spans = [term.target_span for term in terms if term.origin == Origin.GLOSSARY]
        masked_target = mask_spans(target, reported_spans, "\0")
        spans = locate_terms(source, masked_target, unreported, self._language)
        for constraint, span in zip(unreported, spans, strict=True):
            if span:
                terms = [term for term in terms if not term.source_span.overlaps(constraint.span)]
                terms.append(_create_report(source, target, constraint, span))
        return replace(translation, terms=sorted(terms, key=lambda term: term.source_span))

    def _capitalize_initial_term(self, translation: Translation, index: int) -> Translation:
        """Capitalize the term at `index` if it starts the output, unless it is like "iPhone"."""
        term = translation.terms[index]
        start = term.target_span.start
        is_initial = not _ALPHANUMERIC_CHARACTER.search(translation.translation, 0, start)
        if not is_initial or not term.target.split()[0].partition("-")[0].islower():
            return translation
        text = capitalize_first_letter(term.target, self._language)
        return replace_target_text(translation, term.target_span, text)


def _create_report(source: str, target: str, constraint: TextConstraint, span: Span) -> TermReport:
    """Return the report that `span` of `target` translates `constraint` of `source`."""
    return TermReport(
        source=source[slice(*constraint.span)],
        target=target[slice(*span)],
        origin=Origin.GLOSSARY.value,
        alternatives=[],
        source_span=constraint.span,
        target_span=span,
        confidence=1.0,
        check=[],
    )


def _choose_english_article(translation: Translation, index: int) -> Translation:
    """Make an indefinite article before the term at `index` fit its first sound."""
    term = translation.terms[index]
    start = term.target_span.start
    match = _ENGLISH_ARTICLE.search(translation.translation, max(start - len("an "), 0), start)
    if not match or _ENGLISH_SPOKEN_ACRONYM.match(term.target):
        return translation
    ending = "n" if _ENGLISH_VOWEL_SOUND.match(term.target) else ""
    return replace_target_text(translation, Span(match.start() + 1, start - 1), ending)
