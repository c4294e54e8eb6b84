"""Detects a clause that a translation leaves out.

Each run of clauses is tested by a likelihood ratio: is the translation better explained with that
run dropped? The evidence is its length, modeled as by Gale and Church (1993), and which of the
run's words and numbers have a translation in it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.translation.checks.clauses import split_clauses
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.checks.words import WordSplitter
from hybridmt.translation.results import Check, CheckFailure, quote_excerpt

_MIN_LOG_LIKELIHOOD_RATIO = 2.9
_MAX_RELIABILITY = 0.8
_CHANCE_MATCH_PROBABILITY = 0.3
"""The probability that a word of a dropped clause seems translated nonetheless."""
_MAX_LENGTH_EVIDENCE = 4.0
"""Lengths have heavier tails than the model's, so the words can always outweigh them."""
_NUMBER_EVIDENCE = 2.0
"""The log-likelihood ratio for a missing number, and against one that is present."""
_NUMBER_AFTER_WORD = compile_lazily(r"\d(?:(?<=[^\W\d].)|(?<=[^\W\d][ (（].)|(?<=[^\W\d] \(.))\d*+")
"""The numbers of an omitted clause may be forced into the output, but then follow one another."""
_MAX_SHORT_LENGTH_RATIO = 0.74
_MAX_SHORT_DEVIATION = -1.7
_MIN_SHORT_SOURCE_BYTES = 50
_MIN_LENGTH_VARIANCE = 1.0
_RATIO_DEVIATION = 0.07
"""The relative standard deviation of the length ratio between domains."""
_MAX_TESTED_DEVIATION = -1.4
"""A translation that is longer than this, in standard deviations, is taken to be complete."""
_TYPICAL_LENGTH_QUANTILE = 0.98
_MIN_TYPICAL_BYTES = 150
_MAX_RUN_CLAUSES = 12
_MAX_CLAUSE_BYTES = 70
"""A longer clause is also tested by halves."""


@dataclass(frozen=True)
class LengthModel:
    """The length of a translation in UTF-8 bytes, which vary little between scripts."""

    ratio: float
    """The expected target bytes for each source byte."""
    variance: float
    """The variance of the target bytes, for each source byte."""
    max_typical_bytes: int
    """The length that few source sentences of the corpus exceed."""

    @classmethod
    def from_pairs(cls, sources: Sequence[str], targets: Sequence[str]) -> "LengthModel":
        """Estimate the model from the lines `sources` and their translations `targets`."""
        source_lengths = [len(line.encode()) for line in sources]
        target_lengths = [len(line.encode()) for line in targets]
        ratio = sum(target_lengths) / sum(source_lengths)
        variance = math.fsum(
            (target - ratio * source) ** 2 / source
            for source, target in zip(source_lengths, target_lengths, strict=True)
        ) / len(source_lengths)
        long_length = sorted(source_lengths)[int(_TYPICAL_LENGTH_QUANTILE * len(source_lengths))]
        return cls(ratio, max(variance, _MIN_LENGTH_VARIANCE), max(long_length, _MIN_TYPICAL_BYTES))

    def compute_deviation(self, source_bytes: int, target_bytes: int) -> float:
        """Return by how many standard deviations `target_bytes` is above the expected length."""
        expected_bytes = self.ratio * source_bytes
        variance = self.variance * source_bytes + (_RATIO_DEVIATION * expected_bytes) ** 2
        return (target_bytes - expected_bytes) / math.sqrt(variance)

    def is_short(self, source: str, translation: str) -> bool:
        """Return whether `translation` is much shorter than expected for a sentence `source`."""
        source_bytes, target_bytes = len(source.encode()), len(translation.encode())
        return (
            source_bytes > _MIN_SHORT_SOURCE_BYTES
            and target_bytes < _MAX_SHORT_LENGTH_RATIO * self.ratio * source_bytes
            and self.compute_deviation(source_bytes, target_bytes) < _MAX_SHORT_DEVIATION
        )


DEFAULT_LENGTH_MODEL = LengthModel(ratio=1.1, variance=4.0, max_typical_bytes=600)
"""For a model without a corpus."""


@dataclass(frozen=True)
class OmissionCheck:
    """Finds omissions with `lexicon` and `length_model`; `split_words` splits the source."""

    lexicon: Lexicon
    length_model: LengthModel
    split_words: WordSplitter

    def find_failures(self, source: str, translation: str) -> Iterator[CheckFailure]:
        """Yield a failure for the run of clauses of `source` that `translation` likeliest omits."""
        source_bytes = len(source.encode())
        target_bytes = len(translation.encode())
        if (
            not translation[:1].isalnum()
            and not any(map(str.isalnum, translation))
            and any(map(str.isalpha, source))
        ):
            yield _describe_omission(source, Span(0, len(source)))
            return
        deviation = self.length_model.compute_deviation(max(source_bytes, 1), target_bytes)
        if deviation > _MAX_TESTED_DEVIATION:
            return
        spans = list(_list_tested_spans(source))
        clause_words = [self.split_words(source[start:stop]) for start, stop in spans]
        word_evidence = self._weigh_words(clause_words, translation.lower())
        clause_evidence = [sum(map(word_evidence.__getitem__, words)) for words in clause_words]
        if source_counts := Counter(_NUMBER_AFTER_WORD.findall(source)):
            target_counts = Counter(_NUMBER_AFTER_WORD.findall(translation))
            for index, span in enumerate(spans):
                for number in _NUMBER_AFTER_WORD.findall(source, *span):
                    if target_counts[number] >= source_counts[number]:
                        clause_evidence[index] -= _NUMBER_EVIDENCE
                    elif translation.count(number) < source_counts[number]:
                        clause_evidence[index] += _NUMBER_EVIDENCE
        clause_bytes = [len(source[start:stop].encode()) for start, stop in spans]
        best_evidence = _MIN_LOG_LIKELIHOOD_RATIO
        best_span = None
        for first in range(len(spans)):
            lexical_evidence = 0.0
            remaining_bytes = source_bytes
            for last in range(first, min(first + _MAX_RUN_CLAUSES, len(spans))):
                lexical_evidence += clause_evidence[last]
                remaining_bytes -= clause_bytes[last]
                if not remaining_bytes:
                    break
                new_deviation = self.length_model.compute_deviation(remaining_bytes, target_bytes)
                length_evidence = (deviation**2 - new_deviation**2) / 2
                evidence = lexical_evidence + min(length_evidence, _MAX_LENGTH_EVIDENCE)
                if evidence > best_evidence:
                    best_evidence = evidence
                    best_span = Span(spans[first].start, spans[last].stop)
        if best_span:
            yield _describe_omission(source, best_span)

    def _weigh_words(self, clause_words: list[list[str]], translation: str) -> dict[str, float]:
        """Return the log-likelihood ratio that one occurrence of each source word was dropped."""
        counts = Counter(word for words in clause_words for word in words)
        evidence = {}
        for word, source_count in counts.items():
            if self.lexicon.is_source_stop_word(word):
                evidence[word] = 0.0
                continue
            stems, reliability, _ = self.lexicon.get_entry(word)
            reliability = min(reliability, _MAX_RELIABILITY)
            if reliability <= _CHANCE_MATCH_PROBABILITY:
                evidence[word] = 0.0
                continue
            target_count = sum(map(translation.count, stems))
            if target_count >= source_count:
                evidence[word] = math.log(_CHANCE_MATCH_PROBABILITY / reliability)
            else:
                # A word that is missing several times may just have an unknown translation.
                weight = 1 / (source_count - target_count)
                evidence[word] = weight * math.log(
                    (1 - _CHANCE_MATCH_PROBABILITY) / (1 - reliability)
                )
        return evidence


def _list_tested_spans(source: str) -> Iterator[Span]:
    """Yield the clauses of `source`, with a long or only clause cut in two."""
    clauses = split_clauses(source)
    for start, stop in clauses:
        middle = (start + stop) // 2
        middle = max(source.find(" ", middle, stop), middle)
        if len(clauses) == 1 or len(source[start:stop].encode()) > _MAX_CLAUSE_BYTES:
            yield from (Span(start, middle), Span(middle, stop))
        else:
            yield Span(start, stop)


def _describe_omission(source: str, span: Span) -> CheckFailure:
    excerpt = quote_excerpt(source[span.start : span.stop].strip())
    return CheckFailure(Check.OMISSION, f"The translation seems to omit {excerpt}.", span)
