"""Locates the translations of terms in target sentences, with or without a word alignment."""

from collections.abc import Collection, Sequence

import numpy as np

from hybridmt._native.strings import StringInterner
from hybridmt._native.term_alignment import align_terms
from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.terms.corpus_statistics import CorpusStatistics, find_aligned_to_oov
from hybridmt.terms.scoring import Phrase
from hybridmt.terms.selection import TermSelector
from hybridmt.text.corpus import IdArray
from hybridmt.text.spans import Span


def find_term_pairs(
    corpus: AlignedCorpus, statistics: CorpusStatistics, selector: TermSelector, table: PhraseTable
) -> IdArray:
    """Return the term pairs that `selector` selects in `corpus`, sorted by source position.

    Each row is (source start, source stop, target start, target stop) in the token arrays of
    `corpus`; rows overlap in neither language. The target is the most probable entry of `table`
    that occurs in the target sentence, or else the projection through the word alignment.
    `statistics` defines the target vocabulary.
    """
    source, target = corpus.source, corpus.target
    aligned_to_oov = find_aligned_to_oov(corpus, statistics.target)
    source_spans = np.concatenate(selector.select_spans(source, aligned_to_oov))
    sentence_indices = source.get_sentence_indices(source_spans[:, 0])
    target_spans = align_terms(
        corpus.create_bitext(),
        StringInterner(source.vocabulary.words),
        table.kernel,
        table.direct_score_index,
        table.vocabulary.encode_words(target.vocabulary.words),
        np.c_[source_spans, target.sentence_starts[sentence_indices]].astype(np.int32),
    )
    has_target = target_spans[:, 1] > 0
    pairs = np.c_[source_spans, target_spans][has_target]
    is_accepted = [
        selector.accepts_pair(
            source.get_words(source_start, source_stop), target.get_words(target_start, target_stop)
        )
        for source_start, source_stop, target_start, target_stop in pairs.tolist()
    ]
    pairs = pairs[np.array(is_accepted, bool)]
    sorted_pairs: IdArray = pairs[np.argsort(pairs[:, 0])]
    return sorted_pairs


def locate_phrase(
    phrases: Sequence[Phrase], words: Sequence[str], positions: Collection[int] | None = None
) -> tuple[int, Span] | None:
    """Return the index of the first of `phrases` that occurs in `words`, and its first span.

    If `positions` is not None, only spans that contain one of those positions count. Return None
    if no phrase occurs.
    """
    for phrase_index, phrase in enumerate(phrases):
        first_word = phrase[0]
        if first_word not in words:
            continue
        for start in [index for index, word in enumerate(words) if word == first_word]:
            stop = start + len(phrase)
            if tuple(words[start:stop]) != phrase:
                continue
            if positions is None or any(index in positions for index in range(start, stop)):
                return phrase_index, Span(start, stop)
    return None


def mask_span(words: list[str], span: Span) -> None:
    """Replace the `span` of `words` by empty strings, which `locate_phrase` does not match."""
    words[span.start : span.stop] = [""] * (span.stop - span.start)


def locate_terms(
    term_targets: Sequence[Sequence[Phrase]], words: Sequence[str]
) -> list[Span | None]:
    """Return, for each term, the span of `words` with one of its targets, or None.

    `term_targets` has each term's target phrases in order of preference. The spans do not overlap;
    earlier terms take precedence.
    """
    unmatched_words = list(words)
    spans: list[Span | None] = []
    for targets in term_targets:
        span = None
        if match := locate_phrase(targets, unmatched_words):
            _, span = match
            mask_span(unmatched_words, span)
        spans.append(span)
    return spans
