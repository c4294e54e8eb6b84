"""Word-level measures: recall and precision by training frequency, and omitted source words."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.text.competitive_linking import select_links
from hybridmt.text.corpus import Sentences
from hybridmt.text.token_types import TokenType, classify_token

FREQUENCY_BANDS = {
    "unseen": (0, 0),
    "rare": (1, 10),
    "middling": (11, 100),
    "common": (101, math.inf),
}
"""For each band's key in report.json, the inclusive range of counts in the training text."""

# A lexical link needs p(f|e) to reach the first threshold, or p(e|f) the second.
_MIN_LINK_PROBABILITIES = (0.1, 0.02)
# Exceeds the score of any lexical link, which is a sum of two probabilities.
_COPY_LINK_SCORE = 3.0


def compute_rate(count: int, total: int) -> float:
    """Return `count / total` rounded to three decimals, or 0 if `total` is 0."""
    return round(count / max(total, 1), 3)


def _count_occurrences(sentences: Sentences) -> Counter[tuple[int, str]]:
    """Count each pair of a sentence index and a word of that sentence."""
    return Counter((index, word) for index, words in enumerate(sentences) for word in words)


def compute_accuracy_by_frequency(
    training_counts: Mapping[str, int], references: Sentences, hypotheses: Sentences
) -> dict[str, dict[str, float]]:
    """Return the word recall and precision of `hypotheses` for each of `FREQUENCY_BANDS`.

    A word matches if it occurs in the same sentence of `references`. `training_counts` gives the
    frequency of each word in the target side of the training corpus.
    """
    reference_occurrences = _count_occurrences(references)
    hypothesis_occurrences = _count_occurrences(hypotheses)
    matches = reference_occurrences & hypothesis_occurrences

    def count_in_band(occurrences: Counter[tuple[int, str]], band: str) -> int:
        min_count, max_count = FREQUENCY_BANDS[band]
        return sum(
            count
            for (_, word), count in occurrences.items()
            if min_count <= training_counts.get(word, 0) <= max_count
        )

    accuracy = {}
    for band in FREQUENCY_BANDS:
        match_count = count_in_band(matches, band)
        reference_count = count_in_band(reference_occurrences, band)
        hypothesis_count = count_in_band(hypothesis_occurrences, band)
        accuracy[band] = {
            "recall": compute_rate(match_count, reference_count),
            "precision": compute_rate(match_count, hypothesis_count),
            "in_reference": reference_count,
            "written": hypothesis_count,
        }
    return accuracy


def find_lexical_links(corpus: AlignedCorpus, words: Iterable[str]) -> dict[str, dict[str, float]]:
    """Return the probable translations in `corpus` of each of the source `words` that has any.

    The score of a translation is p(f|e) + p(e|f).
    """
    pairs, probabilities = corpus.create_bitext().estimate_lexicon()
    is_selected = np.isin(pairs[:, 0], corpus.source.vocabulary.encode_words(set(words)))
    is_selected &= pairs[:, 1] > 0  # The target id 0 is the null word.
    is_selected &= (probabilities >= _MIN_LINK_PROBABILITIES).any(axis=1)
    source_words = corpus.source.vocabulary.decode_ids(pairs[is_selected, 0].tolist())
    target_words = corpus.target.vocabulary.decode_ids(pairs[is_selected, 1].tolist())
    scores = probabilities[is_selected].sum(axis=1).tolist()
    links: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for source_word, target_word, score in zip(source_words, target_words, scores, strict=True):
        links[source_word][target_word] = score
    return dict(links)


def _link_words(
    translations: Sequence[Mapping[str, float]], target_words: Sequence[str]
) -> dict[int, str]:
    """Link source indices to `target_words`, given the scored `translations` of each index."""
    distinct_words = set(target_words)
    candidates = [
        (scores[word], source_index, word)
        for source_index, scores in enumerate(translations)
        for word in distinct_words
        if word in scores
    ]
    return select_links(candidates, target_words)


@dataclass(frozen=True)
class OmissionCounter:
    """Estimates how many source words a hypothesis leaves untranslated.

    Words are aligned by competitive linking. A source content word is omitted if it is linked to a
    word of the reference but to no word of the hypothesis.
    """

    lexical_links: Mapping[str, Mapping[str, float]]
    """The result of `find_lexical_links`."""
    source_stop_words: Container[str]
    target_stop_words: Container[str]

    def count_omissions(
        self, source: Sequence[str], reference: Sequence[str], hypotheses: Sentences
    ) -> tuple[int, list[int]]:
        """Count the content words of `source` that are linked to `reference`.

        Returns that count, and how many of those words each of `hypotheses` omits.
        """
        translations = [dict(self.lexical_links.get(word, {})) for word in source]
        for word, scores in zip(source, translations, strict=True):
            if word in reference:
                scores[word] = _COPY_LINK_SCORE
        # A source word with no known translation may link to any unlinked content word.
        unlinked_words = Counter(reference) - Counter(_link_words(translations, reference).values())
        fallback = {word: 0.0 for word in unlinked_words if word not in self.target_stop_words}
        translations = [scores or fallback for scores in translations]
        evaluated_indices = {
            index
            for index in _link_words(translations, reference)
            if source[index] not in self.source_stop_words
            and classify_token(source[index]) is not TokenType.SYMBOL
        }
        omission_counts = [
            len(evaluated_indices.difference(_link_words(translations, hypothesis)))
            for hypothesis in hypotheses
        ]
        return len(evaluated_indices), omission_counts
