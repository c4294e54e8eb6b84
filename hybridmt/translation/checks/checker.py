"""Runs all checks on a source text and its translation."""

import re
from collections.abc import Sequence

from hybridmt.resources.loader import ModelResources
from hybridmt.terms.types import Origin
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.checks.negation import NegationCheck
from hybridmt.translation.checks.omission import DEFAULT_LENGTH_MODEL, LengthModel, OmissionCheck
from hybridmt.translation.checks.terms import find_term_failures
from hybridmt.translation.checks.wording import (
    RepetitionCheck,
    UntranslatedCheck,
    describe_copied_word,
)
from hybridmt.translation.checks.words import (
    WordSplitter,
    create_segmenting_splitter,
    split_spaced_words,
)
from hybridmt.translation.protection.number_reader import normalize_digits
from hybridmt.translation.protection.protector import SpanProtector
from hybridmt.translation.protection.types import ProtectedSpan
from hybridmt.translation.protocol import TextConstraint
from hybridmt.translation.results import Check, CheckFailure, Translation

_LETTER_BEFORE_DIGIT = compile_lazily("[0-9](?<=[A-Za-z].)")
_NAME_WITH_DIGIT = compile_lazily(r"(?<![\w%$&#])[A-Z][A-Za-z]*+\d[A-Za-z\d]*+", re.ASCII)


class SegmentChecker:
    """Checks translations between `languages`, whichever system or person made them.

    `protector` verifies protected spans, `lexicon` and `length_model` say what a complete
    translation holds, and `processor` segments Chinese and Japanese.
    """

    def __init__(
        self,
        protector: SpanProtector,
        languages: Sequence[str],
        lexicon: Lexicon,
        length_model: LengthModel,
        processor: TextProcessor,
    ) -> None:
        self.protector = protector
        self.lexicon = lexicon
        self._target_language = languages[1]
        self.length_model = length_model
        is_source_unspaced, is_target_unspaced = map(is_unspaced_language, languages)
        split_source: WordSplitter = split_spaced_words
        split_target: WordSplitter = split_spaced_words
        if is_source_unspaced:
            split_source = create_segmenting_splitter(processor.tokenize_source)
        if is_target_unspaced:
            split_target = create_segmenting_splitter(processor.tokenize_target)
        self._split_source = split_source
        self._split_target = split_target
        self._negation = NegationCheck(languages, lexicon, split_source)
        self._omission = OmissionCheck(lexicon, length_model, split_source)
        self._repetition = RepetitionCheck(lexicon, split_source)
        self._untranslated = UntranslatedCheck(lexicon, is_source_unspaced, is_target_unspaced)

    def check_segment(
        self,
        source: str,
        translation: str,
        spans: Sequence[ProtectedSpan],
        constraints: Sequence[TextConstraint] = (),
        *,
        is_strict: bool = False,
    ) -> list[CheckFailure]:
        """Return the faults of `translation`, given the protected `spans` of `source` and its
        glossary `constraints`.

        `is_strict` is for the output of a system that is built on the phrase table. It does not
        paraphrase, so a copied unknown word, a new identifier or a restrictive word in place of a
        negation is a fault. Another translator has probably written those on purpose.
        """
        failures = self.protector.check_spans(source, spans, translation)
        failures += self._negation.find_failures(source, translation, spans, is_strict)
        if is_strict and _LETTER_BEFORE_DIGIT.search(translation):
            failures += self._find_new_identifiers(source, translation, failures)
        if constraints:
            language = self._target_language
            failures += find_term_failures(source, translation, spans, constraints, language)
        failures += self._omission.find_failures(source, translation)
        words = self._split_target(translation)
        failures += self._repetition.find_failures(source, translation, words)
        copied_spans = self._untranslated.find_copied_words(source, translation, words, is_strict)
        if copied_spans:
            exempt_spans = [item.span for item in spans]
            exempt_spans += [
                item.span for item in constraints if item.is_forced or item.translations
            ]
            failures += [
                describe_copied_word(source, span)
                for span in copied_spans
                if not any(map(span.overlaps, exempt_spans))
            ]
        return failures

    def _find_new_identifiers(
        self, source: str, translation: str, failures: Sequence[CheckFailure]
    ) -> list[CheckFailure]:
        """Return a failure for each name with a digit, such as "R1a", that only `translation` has.

        The usual translation of a word of `source` passes, as does a name that `failures` report.
        """
        lower_source = normalize_digits(source).lower()
        reported_numbers = [failure.extra_number for failure in failures if failure.extra_number]
        return [
            CheckFailure(Check.PROTECTED_SPAN, f'The source has no "{name}".', extra_number=name)
            for name in dict.fromkeys(_NAME_WITH_DIGIT.findall(translation))
            if name.lower() not in lower_source
            and not any(number in name for number in reported_numbers)
            and not self.lexicon.has_usual_translation(self._split_source(source), name.lower())
        ]

    def create_repair_constraints(self, translation: Translation) -> list[TextConstraint]:
        """Return constraints against the failed checks of `translation`.

        They force its lost negations, and keep a word from bringing a number or a negation with
        it, as a noisy phrase table makes "November" do with a date.
        """
        source = translation.source
        failures = translation.failed_checks
        constraints = []
        negation_spans = [item.source_span for item in failures if item.check is Check.NEGATION]
        if any(negation_spans):
            constraints += self._negation.create_constraints(source, translation.translation)
        has_extra_negation = None in negation_spans
        extra_numbers = {failure.extra_number.lower() for failure in failures} - {""}
        if not (extra_numbers or has_extra_negation):
            return constraints

        def is_faulty(target: str) -> bool:
            if has_extra_negation and self._negation.has_target_negation(target):
                return True
            return any(number in target for number in extra_numbers)

        for word in dict.fromkeys(self._split_source(source)):
            if self._negation.has_source_negation(word):
                continue
            targets = self.lexicon.find_other_translations(word, is_faulty)
            pattern = rf"(?i)(?<![a-z]){re.escape(word)}(?![a-z])"
            for match in re.finditer(pattern, source) if targets else ():
                translations = (match[0],) if targets == (word,) else targets
                constraints.append(
                    TextConstraint(Span(*match.span()), translations, origin=Origin.TABLE)
                )
        return constraints


def create_checker(
    resources: ModelResources, languages: Sequence[str], *, keep_numbers: bool = False
) -> SegmentChecker:
    """Return the checker for the model with `resources` and `languages`.

    With `keep_numbers`, its protector leaves numbers as typed.
    """
    source_language, target_language = languages
    length_model = DEFAULT_LENGTH_MODEL
    if resources.has_corpus:
        length_model = LengthModel.from_pairs(*resources.corpus.read_dev_lines())
    return SegmentChecker(
        SpanProtector(source_language, target_language, keep_numbers=keep_numbers),
        languages,
        Lexicon(resources.phrase_table, resources.corpus_statistics),
        length_model,
        resources.text_processor,
    )
