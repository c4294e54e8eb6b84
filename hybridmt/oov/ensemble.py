"""Interpolates the translations that several methods propose for an OOV word."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from hybridmt.lm.model import LanguageModel
from hybridmt.terms.candidates import PhraseDistribution, WeightedTranslations
from hybridmt.terms.scoring import Phrase, ScoredPhrases, softmax_scores
from hybridmt.terms.types import Origin

OovMethod = Callable[[str], WeightedTranslations]
"""Returns translations of a word, and how applicable the method is to it, from 0 to 1."""

_LENGTH_BONUS = 6.0  # slightly less than the language model's cost of a word without context
_LM_WEIGHT_GRID = (0.0, 0.15, 0.3, 0.5)
_DECODER_WEIGHT_GRID = (0.3, 1.0, 3.0)
_MIN_CORRECT_WORD_GAIN = 1.0  # for tuning to replace the default weights


@dataclass(frozen=True)
class OovWeights:
    """The tunable weights of an `OovEnsemble`."""

    lm_weight: float = 0.15
    """The weight of the language model score, relative to the score from a method."""
    decoder_weight: float = 1.0
    """The interpolation weight of the OOV decoder, relative to that of composition."""

    def to_json(self) -> dict[str, float]:
        """Return the weights as a JSON object with the keys of weights.json, format 1."""
        return {"lm": self.lm_weight, "decoder": self.decoder_weight}

    @classmethod
    def from_json(cls, record: Mapping[str, float]) -> "OovWeights":
        """Return the weights that `to_json` serialized as `record`."""
        return cls(record["lm"], record["decoder"])


class OovEnsemble:
    """An `OovTranslator` that combines `methods`, each keyed by the origin that it reports.

    Each method's translations are rescored with the target language model `lm` and normalized. The
    resulting distributions are interpolated linearly, according to `weights`.
    """

    def __init__(
        self, methods: Mapping[Origin, OovMethod], lm: LanguageModel, weights: OovWeights
    ) -> None:
        self._methods = methods
        self._lm = lm
        self.weights = weights
        self._get_proposals = lru_cache(maxsize=1 << 12)(self._run_methods)

    def _run_methods(self, word: str) -> dict[Origin, WeightedTranslations]:
        return {origin: method(word) for origin, method in self._methods.items()}

    def _add_lm_scores(self, scores: ScoredPhrases) -> ScoredPhrases:
        state = self._lm.get_null_context_state()
        lm_weight = self.weights.lm_weight
        rescored = {}
        for phrase, score in scores.items():
            lm_score, _ = self._lm.score_continuation(state, phrase)
            rescored[phrase] = score + lm_weight * (lm_score + _LENGTH_BONUS * len(phrase))
        return rescored

    def translate_oov(
        self, word: str, overrides: Mapping[Origin, WeightedTranslations] | None = None
    ) -> PhraseDistribution:
        """Return the translations of `word`, each with the origin that contributes most to it.

        `overrides` holds additional proposals, which replace those with the same origin.
        """
        proposals = self._get_proposals(word) | dict(overrides or {})
        # Composition and the OOV decoder divide the weight that transliteration does not take.
        transliterations, transliteration_weight = proposals.get(Origin.TRANSLITERATED, ({}, 0.0))
        semantic_weight = 1 - transliteration_weight if transliterations else 1.0
        decoder_weight = self.weights.decoder_weight
        contributions: dict[Phrase, dict[Origin, float]] = {}
        for origin, (scores, weight) in proposals.items():
            if origin is Origin.COMPOSED:
                weight *= semantic_weight / (1 + decoder_weight)
            elif origin is Origin.DECODED:
                weight *= semantic_weight * decoder_weight / (1 + decoder_weight)
            for phrase, probability in softmax_scores(self._add_lm_scores(scores), weight).items():
                contributions.setdefault(phrase, {})[origin] = probability
        total = sum(sum(by_origin.values()) for by_origin in contributions.values()) or 1
        return {
            phrase: (sum(by_origin.values()) / total, max(by_origin, key=by_origin.__getitem__))
            for phrase, by_origin in contributions.items()
        }

    def tune_weights(self, examples: Sequence[tuple[str, Sequence[str]]]) -> OovWeights:
        """Set `weights` by a grid search on `examples`, and return them.

        Each example is an OOV word and the reference translation of its sentence. The objective
        sums, over the examples, the fraction of the best translation's tokens in the reference.
        """

        def score_weights(weights: OovWeights) -> float:
            self.weights = weights
            score = _MIN_CORRECT_WORD_GAIN if weights == OovWeights() else 0.0
            for word, reference in examples:
                if translations := self.translate_oov(word):
                    best_phrase = max(translations, key=translations.__getitem__)
                    score += sum(token in reference for token in best_phrase) / len(best_phrase)
            return score

        grid = [OovWeights(*values) for values in product(_LM_WEIGHT_GRID, _DECODER_WEIGHT_GRID)]
        self.weights = max(grid, key=score_weights)
        return self.weights
