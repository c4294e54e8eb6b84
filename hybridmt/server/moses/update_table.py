"""The sentence pairs that `updater` has added to a moses.ini's model, and their phrase pairs."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from hybridmt.errors import InputError
from hybridmt.formats.moses_xml import MarkupTranslation
from hybridmt.server.moses.messages import MAX_UPDATE_WORDS, Link
from hybridmt.text.spans import Span

StoredSentence = tuple[Sequence[str], Sequence[Link]]
"""The target words of an update, and their links to its source words."""

MAX_TOTAL_WORDS = 1_000_000
"""The maximum number of source words in all updates together."""

_MAX_PHRASE_WORDS = 4
# Shorter phrases of known words depend on their context, and offering them lowers BLEU.
_MIN_KNOWN_PHRASE_WORDS = 3
_MAX_TRANSLATIONS = 5
# Added to a source phrase's count, so that a single observation does not have probability 1.
_SMOOTHING_COUNT = 4.0


class UpdateTable:
    """Holds word-aligned sentence pairs in memory, as Moses's dynamic phrase table does.

    `is_known_word` returns whether the model's own phrase table has a source word.
    """

    def __init__(self, is_known_word: Callable[[str], bool]) -> None:
        self._is_known_word = is_known_word
        self._sentences: dict[str, StoredSentence] = {}
        self._target_counts: dict[str, Counter[str]] = {}
        self._word_count = 0

    def add_pair(self, source: Sequence[str], target: Sequence[str], links: Sequence[Link]) -> None:
        """Add the words `source` and `target`, and the phrase pairs that `links` delimit.

        Raises `InputError` beyond `MAX_UPDATE_WORDS` or `MAX_TOTAL_WORDS`.
        """
        if max(len(source), len(target)) > MAX_UPDATE_WORDS:
            raise InputError(
                f"a sentence has over {MAX_UPDATE_WORDS:,} words; send one sentence pair per call"
            )
        if self._word_count + len(source) > MAX_TOTAL_WORDS:
            raise InputError(
                f"the updates would exceed {MAX_TOTAL_WORDS:,} words; retrain the model with them"
            )
        self._word_count += len(source)
        self._sentences[" ".join(source)] = target, links
        for source_span, target_span in _extract_phrases(len(source), links):
            words = source[slice(*source_span)]
            if len(words) >= _MIN_KNOWN_PHRASE_WORDS or not all(map(self._is_known_word, words)):
                counts = self._target_counts.setdefault(" ".join(words), Counter())
                counts[" ".join(target[slice(*target_span)])] += 1

    def find_sentence(self, words: Sequence[str]) -> StoredSentence | None:
        """Return the newest translation of the sentence `words` with its links, if there is one."""
        return self._sentences.get(" ".join(words))

    def find_phrases(self, words: Sequence[str]) -> Iterator[MarkupTranslation]:
        """Yield the known translations of each span of `words`, with smoothed probabilities.

        A span that was the whole source of an update, such as a term, has probability 1.
        """
        for span in _list_phrase_spans(len(words) if self._sentences else 0):
            phrase = " ".join(words[slice(*span)])
            if phrase in self._sentences:
                yield MarkupTranslation(span, " ".join(self._sentences[phrase][0]), 0.0)
            elif counts := self._target_counts.get(phrase):
                total = counts.total() + _SMOOTHING_COUNT
                for target, count in counts.most_common(_MAX_TRANSLATIONS):
                    yield MarkupTranslation(span, target, math.log(count / total))


def _list_phrase_spans(word_count: int) -> Iterator[Span]:
    """Yield each span of up to `_MAX_PHRASE_WORDS` words in a sentence of `word_count` words."""
    for start in range(word_count):
        for stop in range(start + 1, min(start + _MAX_PHRASE_WORDS, word_count) + 1):
            yield Span(start, stop)


def _extract_phrases(source_length: int, links: Sequence[Link]) -> Iterator[tuple[Span, Span]]:
    """Yield the span pairs that are consistent with `links` and have aligned boundary words."""
    targets_by_source: dict[int, list[int]] = {}
    sources_by_target: dict[int, list[int]] = {}
    for source_index, target_index in links:
        targets_by_source.setdefault(source_index, []).append(target_index)
        sources_by_target.setdefault(target_index, []).append(source_index)
    for span in _list_phrase_spans(source_length):
        if span.start not in targets_by_source or span.stop - 1 not in targets_by_source:
            continue
        targets = [target for index in range(*span) for target in targets_by_source.get(index, ())]
        target_span = Span(min(targets), max(targets) + 1)
        if target_span.stop - target_span.start <= 2 * _MAX_PHRASE_WORDS and all(
            span.start <= source_index < span.stop
            for target_index in range(*target_span)
            for source_index in sources_by_target.get(target_index, ())
        ):
            yield span, target_span
