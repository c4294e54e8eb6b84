"""Finds the protected spans of a source text, and checks a translation for them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.protection.dates import find_dates
from hybridmt.translation.protection.locales import get_conventions
from hybridmt.translation.protection.number_check import NumberChecker
from hybridmt.translation.protection.number_reader import normalize_digits
from hybridmt.translation.protection.number_spans import NumberFinder, find_reference_numerals
from hybridmt.translation.protection.scripts import ForeignTextFinder
from hybridmt.translation.protection.symbols import SymbolFinder
from hybridmt.translation.protection.syntax import find_syntax
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protection.verification import check_placeholders, check_symbols
from hybridmt.translation.results import CheckFailure

_MASK_CHARACTER = "\x00"


class SpanProtector:
    """Protects spans in translations from `source_language` into `target_language`.

    Numbers and dates are converted to the target locale, unless `keep_numbers` is set.
    """

    def __init__(
        self, source_language: str, target_language: str, *, keep_numbers: bool = False
    ) -> None:
        self._source = get_conventions(source_language)
        self._target = get_conventions(target_language)
        self._keep_numbers = keep_numbers
        self._foreign_text_finder = ForeignTextFinder(self._source, self._target)
        self._number_finder = NumberFinder(self._source, self._target, keep_numbers)
        self._symbol_finder = SymbolFinder(self._source)
        self._number_checker = NumberChecker(self._source, self._target, keep_numbers)
        # In order of precedence: a finder does not see the spans of those before it.
        self._finders: tuple[Callable[[str], list[ProtectedSpan]], ...] = (
            self._find_placeholders,
            self._find_foreign_text,
            *([self._find_dates] if self._source.has_han_numerals else []),
            self._find_reference_numerals,
            self._number_finder.find_numbers,
            self._symbol_finder.find_symbols,
        )

    def find_spans(self, text: str) -> list[ProtectedSpan]:
        """Return the protected spans of `text`, sorted and not overlapping."""
        spans: list[ProtectedSpan] = []
        for find in self._finders:
            if new_spans := find(text):
                spans += new_spans
                if find is not self._finders[-1]:
                    text = mask_spans(text, [item.span for item in new_spans], _MASK_CHARACTER)
        return sorted(_force_repeated_identifiers(spans)) if len(spans) > 1 else spans

    def check_spans(
        self, source: str, spans: Sequence[ProtectedSpan], translation: str
    ) -> list[CheckFailure]:
        """Return the failures of `translation` with respect to the sorted `spans` of `source`.

        A lost or changed span has a `source_span`; an extra number or placeholder has none.
        Numbers are compared by value, so that a human translation passes too.
        """
        failures = check_placeholders(source, spans, translation)
        failures += self._number_checker.check_numbers(source, spans, translation)
        return failures + check_symbols(spans, translation) if spans else failures

    def _find_placeholders(self, text: str) -> list[ProtectedSpan]:
        return [
            ProtectedSpan(Span(*match.span()), match[0], SpanKind.PLACEHOLDER, is_eager=True)
            for match in find_syntax(text)
        ]

    def _find_foreign_text(self, text: str) -> list[ProtectedSpan]:
        if text.isascii():
            return []
        return [
            ProtectedSpan(span, text[slice(*span)], SpanKind.FOREIGN_TEXT, is_eager=True)
            for span in self._foreign_text_finder.find_foreign_text(text)
        ]

    def _find_dates(self, text: str) -> list[ProtectedSpan]:
        if "月" not in text or self._target.locale is None:
            return []
        spans = []
        for span, target in find_dates(text, self._source.language, self._target):
            if self._keep_numbers:
                target = text[span.start : span.stop]
            spans.append(ProtectedSpan(span, target, SpanKind.NUMBER, is_eager=True))
        return spans

    def _find_reference_numerals(self, text: str) -> list[ProtectedSpan]:
        if "(" not in text and "（" not in text:
            return []
        spans = []
        for span in find_reference_numerals(text):
            target = text[span.start : span.stop]
            if not (self._keep_numbers or self._target.has_han_numerals):
                target = normalize_digits(target.replace("，", ", ").replace("、", ", "))
            spans.append(ProtectedSpan(span, target, SpanKind.NUMBER, is_eager=True))
        return spans


def _force_repeated_identifiers(spans: list[ProtectedSpan]) -> Iterator[ProtectedSpan]:
    """Yield `spans`, with each symbol eager that has a digit and occurs more than once.

    The check accepts one occurrence for all, so only forcing keeps every mention.
    """
    targets = [span.target for span in spans if not span.is_eager]
    counts = Counter(targets)
    for span in spans:
        is_repeated = counts[span.target] > 1 and any(map(str.isdecimal, span.target))
        yield span._replace(is_eager=True) if is_repeated else span
