"""Detects a negation that a translation loses or invents, and forces a lost one."""

import re
from collections.abc import Sequence

from hybridmt.terms.types import Origin
from hybridmt.text.languages import get_primary_language
from hybridmt.text.letter_case import to_lower_case
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.checks.negation_patterns import NEGATION_PATTERNS, NegationPatterns
from hybridmt.translation.checks.words import WordSplitter
from hybridmt.translation.protection.types import ProtectedSpan
from hybridmt.translation.protocol import TextConstraint
from hybridmt.translation.results import Check, CheckFailure

_KEYWORD = compile_lazily(r"[Nn]one\b(?<![\w-]....)")
"""A value in code or in a setting, which may be copied; but "-none-" is a label."""
_MIN_KEYWORD_COPY_PROBABILITY = 0.3
_NEGATIVE_SUFFIX = compile_lazily(r"(?:(?:los|frei)(?:e[mnrs]?)?|less(?:ly)?|free)\Z")
_PARTITIVE_NEGATOR = compile_lazily(r"\b[Kk]eine[mnrs]?(?= dieser\b)")
"""It means "none of these", yet a phrase table can compose it from "not" and "this"."""
_ENGLISH_DETERMINER = compile_lazily(r"(?i)\b(?:this|that|the)\b")
_SET_WORD = compile_lazily(r"(?i)\b(?:no|none|n?either|any|these|those)\b")


class _NegationFinder:
    """Finds the negations of one language by its `patterns`."""

    def __init__(self, patterns: NegationPatterns) -> None:
        self.renderings = patterns.renderings
        self._hint = compile_lazily(patterns.hint)
        self._explicit = compile_lazily(patterns.explicit)
        self._implicit = compile_lazily(patterns.implicit)
        self._restrictive = compile_lazily(patterns.restrictive)
        self._affixal = compile_lazily(patterns.affixal)

    def may_have_negation(self, text: str) -> bool:
        """Return False if `text` certainly has no explicit or affixal negation."""
        return self._hint.search(text.lower()) is not None

    def find_explicit(self, text: str) -> list[re.Match[str]]:
        """Return the negations of `text` that a translation must keep."""
        return list(self._explicit.finditer(to_lower_case(text)))

    def find_affixal(self, text: str) -> list[re.Match[str]]:
        """Return the words of `text` that have a negative affix, as "nonconducting" has."""
        return list(self._affixal.finditer(to_lower_case(text)))

    def find_implicit(self, text: str) -> tuple[list[str], list[str]]:
        """Return the negative and the restrictive words of `text`, other than its negators."""
        text = self.remove_negators(text)
        negative_words = self._implicit.findall(self._restrictive.sub(" ", text))
        return negative_words, self._restrictive.findall(text)

    def remove_negators(self, text: str) -> str:
        """Return `text` in lower case, without its explicit negations."""
        return self._explicit.sub(" ", text.lower())

    def remove_negative_words(self, text: str) -> str:
        """Return `text` in lower case, without its negators and its negative words."""
        return self._implicit.sub(
            lambda match: match[0] if self._restrictive.fullmatch(match[0]) else " ",
            self._affixal.sub(" ", self.remove_negators(text)),
        )


class NegationCheck:
    """Compares the negations in texts of `languages`. It passes all in an unknown language.

    `lexicon` translates the words that `split_source` finds in a source text.
    """

    def __init__(
        self, languages: Sequence[str], lexicon: Lexicon, split_source: WordSplitter
    ) -> None:
        patterns = [NEGATION_PATTERNS.get(get_primary_language(code)) for code in languages]
        self._finders = [_NegationFinder(row) for row in patterns if row] if all(patterns) else []
        self._lexicon = lexicon
        self._split_source = split_source

    def find_failures(
        self,
        source: str,
        translation: str,
        protected_spans: Sequence[ProtectedSpan],
        is_strict: bool = False,
    ) -> list[CheckFailure]:
        """Return a failure if `translation` has fewer or more negations than `source` explains.

        A word within `protected_spans`, such as the formula NO, is no negation. With `is_strict`,
        a restrictive word such as "only" does not stand for a lost negator.
        """
        if not self._finders:
            return []
        source_finder, target_finder = self._finders
        if not (
            source_finder.may_have_negation(source) or target_finder.may_have_negation(translation)
        ):
            return []
        if (
            _KEYWORD.search(source)
            and _KEYWORD.search(translation)
            and (
                not is_strict
                or self._lexicon.get_entry("none").copy_probability >= _MIN_KEYWORD_COPY_PROBABILITY
            )
        ):
            source, translation = (_KEYWORD.sub("    ", text) for text in (source, translation))
        if protected_spans:
            source, translation = _mask_protected_text(source, translation, protected_spans)
        translation = _mask_unfounded_partitives(source, translation)
        negations = source_finder.find_explicit(source)
        translated_negations = target_finder.find_explicit(translation)
        affixal_negations = source_finder.find_affixal(source)
        lost_count = len(negations) - len(translated_negations)
        if not lost_count and not affixal_negations:
            return []
        source_negative_count, source_restrictive_count = map(
            len, source_finder.find_implicit(source)
        )
        if -lost_count > source_negative_count + source_restrictive_count:
            word = translated_negations[-1][0]
            return [CheckFailure(Check.NEGATION, f'The source has no negation for "{word}".')]
        uncopied = [match for match in affixal_negations if match[0] not in translation.lower()]
        if lost_count + len(uncopied) <= 0:
            return []
        negative_words, restrictive_words = target_finder.find_implicit(translation)
        negative_count = self._count_new_words(
            negative_words, source_finder.remove_negative_words(source)
        )
        restrictive_count = self._count_new_words(
            restrictive_words, source_finder.remove_negators(source)
        )
        # A word such as "invalid" stands for a lost negator only if the source has no such word.
        spare_count = max(negative_count - source_negative_count, 0)
        if lost_count > spare_count + (0 if is_strict else restrictive_count):
            return [_describe_loss(source, negations)]
        if lost_count + len(uncopied) > negative_count + restrictive_count:
            return [_describe_loss(source, uncopied)]
        return []

    def _count_new_words(self, target_words: Sequence[str], source: str) -> int:
        """Count the `target_words` that translate no word of `source`.

        A translation with a negative affix is new, even if the lexicon's noise has it too.
        """
        if not target_words:
            return 0
        entries = map(self._lexicon.get_entry, self._split_source(source))
        stems = tuple(stem for entry in entries for stem in entry.stems)
        return sum(
            not word.startswith(stems)
            or _NEGATIVE_SUFFIX.search(word) is not None
            or (word.startswith("un") and word[2:].startswith(stems))
            for word in target_words
        )

    def has_source_negation(self, text: str) -> bool:
        """Return whether the source `text` has a negator or a word that can stand for one."""
        return any(
            finder.find_explicit(text) or any(finder.find_implicit(text))
            for finder in self._finders[:1]
        )

    def has_target_negation(self, text: str) -> bool:
        """Return whether the target `text` has a negator."""
        return any(finder.find_explicit(text) for finder in self._finders[1:])

    def create_constraints(self, source: str, translation: str) -> list[TextConstraint]:
        """Return a constraint for each negation of `source`, if `translation` has fewer."""
        if not self._finders:
            return []
        source_finder, target_finder = self._finders
        negations = source_finder.find_explicit(source)
        negations += [match for match in source_finder.find_affixal(source) if match.lastgroup]
        translation = _mask_unfounded_partitives(source, translation)
        if len(negations) <= len(target_finder.find_explicit(translation)):
            return []
        constraints = []
        for match in negations:
            meaning = str(match.lastgroup)
            renderings = target_finder.renderings[meaning]
            span = Span(*match.span(meaning))
            origin = Origin.DICTIONARY
            if source[max(span.start - 1, 0) : span.stop + 1].lower() == f"-{match[meaning]}-":
                span = Span(span.start - 1, span.stop + 1)
                renderings = (f"-{renderings[0]}-",)
                origin = Origin.CONVERTED  # is written without a change of spacing
            constraints.append(TextConstraint(span, renderings, origin=origin))
        return constraints


def _mask_unfounded_partitives(source: str, translation: str) -> str:
    """Blank out each "keine dieser" in `translation`, if the English `source` has no such set."""
    if (
        "dieser" in translation
        and _ENGLISH_DETERMINER.search(source)
        and not _SET_WORD.search(source)
    ):
        return _PARTITIVE_NEGATOR.sub(" ", translation)
    return translation


def _describe_loss(source: str, negations: Sequence[re.Match[str]]) -> CheckFailure:
    """Return the failure for a translation that lacks one of the `negations` of `source`."""
    span = Span(negations[0].start(), negations[-1].end())
    words = ", ".join(f'"{source[slice(*match.span())]}"' for match in negations)
    return CheckFailure(Check.NEGATION, f"The translation lacks a negation: {words}.", span)


def _mask_protected_text(
    source: str, translation: str, protected_spans: Sequence[ProtectedSpan]
) -> tuple[str, str]:
    """Blank out `protected_spans` in `source`, and their target texts in `translation`."""
    for target in dict.fromkeys(protected.target for protected in protected_spans):
        if len(target) > 1:
            translation = translation.replace(target, " ")
    return mask_spans(source, (protected.span for protected in protected_spans), " "), translation
