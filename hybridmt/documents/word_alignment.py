"""Word alignment of a finished translation.

The evidence is, in descending order of weight: identical tokens, the phrase table if there is one,
the reported terms, similar spelling, and the position relative to the words aligned so far.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from hybridmt._native.word_linker import WordLinker, compute_stem_factors, compute_stem_scores
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.text.offsets import locate_tokens
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.translation.results import Translation

_MAX_CACHED_WORDS = 1 << 15
_NETWORK_LINK_SCORE = 0.5

_get_stem_factors = lru_cache(_MAX_CACHED_WORDS)(compute_stem_factors)


class AlignedWord(NamedTuple):
    """A token of a translation and the source text that it translates, as character spans."""

    target_span: Span
    source_span: Span | None
    """None if the token is unaligned."""
    is_copy: bool = False
    """Whether the source and target tokens are identical."""
    weight: float = 1.0
    """The reliability of the link, from 0 to 1."""


class WordAligner:
    """Aligns the tokens that `text_processor` produces, using `phrase_table` if there is one.

    `link_words`, if given, adds a network's links: from the surface tokens of a source and a
    target, it returns a target index for some source indices.
    """

    def __init__(
        self,
        text_processor: TextProcessor,
        phrase_table: PhraseTable | None = None,
        link_words: Callable[[Sequence[str], Sequence[str]], dict[int, int]] | None = None,
    ) -> None:
        self._text_processor = text_processor
        self._link_words = link_words
        table, score_index = None, 0
        if phrase_table is not None:
            table, score_index = phrase_table.kernel, phrase_table.direct_score_index
        self._get_stem_scores = lru_cache(_MAX_CACHED_WORDS)(
            partial(compute_stem_scores, table, score_index)
        )

    def align_words(self, translation: Translation) -> list[AlignedWord]:
        """Return each target token of `translation`, in order, with its source span."""
        source = self._text_processor.tokenize_source(translation.source)
        target = self._text_processor.tokenize_target(translation.translation)
        source_spans = locate_tokens(translation.source, source.surface_tokens)
        target_spans = locate_tokens(translation.translation, target.surface_tokens)
        linker = WordLinker(source, target)
        linker.match_stems(self._get_stem_scores, _get_stem_factors)
        if self._link_words:
            links = self._link_words(source.surface_tokens, target.surface_tokens)
            for source_index, target_index in links.items():
                linker.add_match(source_index, target_index, _NETWORK_LINK_SCORE)
        linker.link_matches()
        for term in translation.terms:
            linker.link_term(
                _find_tokens(source_spans, term.source_span),
                _find_tokens(target_spans, term.target_span),
            )
        linker.link_remaining_tokens()
        return linker.list_words(source_spans, target_spans, AlignedWord)


def _find_tokens(token_spans: Sequence[Span], span: Span) -> range:
    """Return the indices of those `token_spans` that start within `span`."""
    return range(bisect_left(token_spans, (span.start,)), bisect_left(token_spans, (span.stop,)))
