"""Aligns the words of a finished translation by a pretrained network's attention."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hybridmt.terms.types import AlignedTerm, Candidate, Hypothesis, Origin
from hybridmt.terms.word_classes import WordClass, create_word_classifier
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import get_surface_form, join_surface_tokens
from hybridmt.translation.pretrained.searcher import TextSearcher

_MIN_LINK_WEIGHT = 0.15
_WORDING_PROBABILITY = 0.6


class AttentionAligner:
    """Links words of `languages` by the network of `searcher`."""

    def __init__(self, searcher: TextSearcher, languages: Sequence[str]) -> None:
        self._searcher = searcher
        self._classifiers = [create_word_classifier(code, is_cased=False) for code in languages]

    def link_words(
        self, source_tokens: Sequence[str], target_tokens: Sequence[str]
    ) -> dict[int, int]:
        """Return an index of the surface `target_tokens` for indices of the `source_tokens`.

        Only content words are linked, because an article or a preposition attends to its noun.
        """
        source, target = (
            list(map(get_surface_form, tokens)) for tokens in (source_tokens, target_tokens)
        )
        is_source_content, is_target_content = (
            np.array([classify_word(word.lower()) >= WordClass.CONTENT for word in words], bool)
            for classify_word, words in zip(self._classifiers, (source, target), strict=True)
        )
        weights = self._compute_weights(source, target)
        weights *= np.outer(is_target_content, is_source_content)
        return {
            index: int(column.argmax())
            for index, column in enumerate(weights.T)
            if column.max(initial=0) >= _MIN_LINK_WEIGHT
        }

    def _compute_weights(self, source: Sequence[str], target: Sequence[str]) -> NDArray[np.float64]:
        """Return the fraction of each `target` word's attention that goes to each `source` word.

        All weights are 0 if the sentences exceed the network's positions.
        """
        tokenizer = self._searcher.tokenizer
        source_rows = list(map(tokenizer.encode_source, source))
        target_rows = list(map(tokenizer.encode_target, target))
        source_ids = [*tokenizer.source_prefix, *chain(*source_rows), *tokenizer.source_suffix]
        target_ids = [*chain(*target_rows)]
        weights = np.zeros((len(target), len(source)))
        if target_ids and self._searcher.has_positions(max(len(source_ids), len(target_ids))):
            rows, columns = (
                np.repeat(np.arange(len(items)), list(map(len, items)))
                for items in (target_rows, source_rows)
            )
            attention = self._searcher.engine.compute_cross_attention(source_ids, target_ids)
            text_attention = attention[:, len(tokenizer.source_prefix) :][:, : len(columns)]
            np.add.at(weights, (rows[:, None], columns), text_attention)
            weights /= weights.sum(1, keepdims=True).clip(np.finfo(float).tiny)
        return weights


def locate_network_wordings(
    hypothesis: Hypothesis, surface_tokens: Sequence[str], links: Mapping[int, int]
) -> Hypothesis:
    """Return `hypothesis` with the words that `links` give to each term that has no candidate.

    `links` are those of `AttentionAligner` for its `surface_tokens`. Such a wording gets a positive
    probability, and its term gets the adjacent source words that the wording translates too.
    """

    def locate_term(aligned: AlignedTerm) -> AlignedTerm:
        start, stop = aligned.term.span
        indices = {links[index] for index in range(start, stop) if index in links}
        if aligned.candidate.probability or not indices:
            return aligned
        span = Span(min(indices), max(indices) + 1)
        if span.stop - span.start > len(indices):
            return aligned
        while links.get(start - 1) in indices:
            start -= 1
        while links.get(stop) in indices:
            stop += 1
        tokens = tuple(hypothesis.tokens[slice(*span)])
        text = join_surface_tokens(list(surface_tokens[slice(*span)])).strip()
        wording = Candidate(tokens, _WORDING_PROBABILITY, Origin.NETWORK, text)
        return AlignedTerm(replace(aligned.term, span=Span(start, stop)), wording, span)

    return replace(hypothesis, terms=tuple(map(locate_term, hypothesis.terms)))
