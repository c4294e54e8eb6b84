"""Tunes the parameters of a trained system on the dev set, by token-level BLEU."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from hybridmt.metrics.token_bleu import TokenBleuScorer
from hybridmt.nmt.search_options import SearchResult
from hybridmt.oov.pretranslation import MARKUP_CATEGORIES
from hybridmt.resources.loader import ModelResources
from hybridmt.systems.components import create_phrase_translator, create_pretranslator
from hybridmt.systems.encodings.protocol import EncodedSentence
from hybridmt.systems.factory import SystemFactory
from hybridmt.systems.neural import NeuralSystem
from hybridmt.systems.phrase_based import MARKUP_CATEGORIES_KEY, load_smt
from hybridmt.systems.settings import TunedParameters
from hybridmt.terms.corpus_statistics import BoolMask
from hybridmt.terms.restoration import tune_restoration_weights
from hybridmt.text.corpus import Corpus
from hybridmt.translation.segmentation import MAX_SENTENCE_TOKENS

_MIN_CATEGORY_BLEU_GAIN = 0.05
_MIN_PARAMETER_BLEU_GAIN = 0.1
_MAX_RERANKING_BLEU_GAIN = 1.0
"""Reranking is not tried if the network already beats the decoder by this much."""
_MIN_TUNING_LINES = 100
_MAX_TUNING_LINES = 1000
_RESERVED_PASSES = 3
"""Tuning ends this many passes over the dev set early: for the last trial, and for scoring."""

_LENGTH_EXPONENTS = (1.2, 1.4, 1.7)
_PAPER_ENTROPY_BOUNDS = (1, 2, 3, 8)
_NORMALIZED_ENTROPY_BOUNDS = (0.3, 0.5, 0.85)
_MAX_TERM_LENGTHS = (1, 2, 4)
_RERANK_WEIGHTS = (0.03, 0.06, 0.12, 0.25, 0.5, 1.0)
_RERANK_LENGTH_BONUSES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)


@dataclass(frozen=True)
class TuningJob:
    """A system that is to be tuned."""

    factory: SystemFactory
    name: str
    scored_line_count: int
    """The number of dev lines on which the system is scored afterward."""
    deadline: float
    """A value of `time.monotonic()`."""


def sample_evenly(line_count: int, sample_size: int) -> BoolMask:
    """Return a mask that selects up to `sample_size` evenly spaced lines of `line_count`."""
    indices = np.linspace(0, line_count - 1, min(line_count, sample_size)).astype(int)
    return np.isin(np.arange(line_count), indices)


def tune_markup_categories(job: TuningJob) -> dict[str, Any]:
    """Choose what `smt-markup` marks: OOV words, and each further category that raises BLEU."""
    resources = job.factory.resources
    source, target = resources.corpus.load_dev_corpora()
    is_selected = sample_evenly(len(source), job.scored_line_count)
    sentences = list(source.select_sentences(is_selected))
    scorer = TokenBleuScorer(target.select_sentences(is_selected))
    plain_system = load_smt(resources, job.factory.runtime, {})

    def compute_bleu(categories: list[str]) -> float:
        system = replace(plain_system, pretranslator=create_pretranslator(resources, categories))
        _, marks = system.mark_terms(sentences, [()] * len(sentences))
        derivations = system.decoder.translate_sentences(sentences, marks)
        return scorer.compute_bleu([derivation.words for derivation in derivations])

    categories = [MARKUP_CATEGORIES[0]]
    scores = {MARKUP_CATEGORIES[0]: compute_bleu(categories)}
    for category in MARKUP_CATEGORIES[1:]:
        scores[category] = compute_bleu([*categories, category])
        if scores[category] >= scores[categories[-1]] + _MIN_CATEGORY_BLEU_GAIN:
            categories.append(category)
    return {MARKUP_CATEGORIES_KEY: categories, "token_bleu": scores}


def tune_network(
    job: TuningJob,
    *,
    logit_biases: Sequence[float] = (),
    tunes_term_selection: bool = False,
    may_rerank: bool = False,
) -> dict[str, Any]:
    """Tune the neural system of `job` by coordinate ascent, until its deadline.

    `logit_biases` are the values to try, by increasing magnitude. `tunes_term_selection` adds the
    flow and the term settings, and `may_rerank` the reranking of phrase-based translations.
    """
    resources = job.factory.resources
    source, target = resources.corpus.load_dev_corpora()
    line_count = min(max(job.scored_line_count // 2, _MIN_TUNING_LINES), _MAX_TUNING_LINES)
    is_selected = sample_evenly(len(source), line_count)
    is_selected &= source.sentence_lengths <= MAX_SENTENCE_TOKENS
    if not is_selected.any():
        return TunedParameters().to_json()
    evaluator = _Evaluator(
        job, source.select_sentences(is_selected), target.select_sentences(is_selected)
    )
    start_time = time.monotonic()
    evaluator.search_dev_set(TunedParameters())
    deadline = job.deadline - _RESERVED_PASSES * (time.monotonic() - start_time)
    best = evaluator.tune_restoration(TunedParameters())
    best_bleu = evaluator.compute_bleu(best)
    reranking = evaluator.tune_reranking(best, best_bleu) if may_rerank else None

    unordered_grid = _build_term_selection_grid(resources) if tunes_term_selection else {}
    ordered_grid = {"length_exponent": _LENGTH_EXPONENTS, "logit_bias": logit_biases}
    grid: dict[str, Sequence[Any]] = {**unordered_grid, **ordered_grid}
    for name, values in grid.items():
        for value in values:
            if time.monotonic() > deadline:
                break
            trial = replace(best, **{name: value})
            bleu = evaluator.compute_bleu(trial)
            if bleu >= best_bleu + _MIN_PARAMETER_BLEU_GAIN:
                best, best_bleu = trial, bleu
            elif name in ordered_grid:
                break
    if reranking:
        (weight, length_bonus), reranking_bleu = reranking
        best = replace(best, rerank_weight=weight, rerank_length_bonus=length_bonus)
        if reranking_bleu > best_bleu:
            best = replace(best, flow="rerank")
    return best.to_json()


def _build_term_selection_grid(resources: ModelResources) -> dict[str, Sequence[Any]]:
    """Return the values to try for the flow, and for each term setting that the user left open."""
    settings = resources.term_settings
    stop_word_count = int(resources.corpus_statistics.source.is_stop_word.sum())
    grid: dict[str, Sequence[Any]] = {"flow": ("smt",)}
    if settings.entropy_bound is None:
        is_paper = settings.selection == "paper"
        grid["entropy_bound"] = _PAPER_ENTROPY_BOUNDS if is_paper else _NORMALIZED_ENTROPY_BOUNDS
    if settings.max_term_length is None:
        grid["max_term_length"] = _MAX_TERM_LENGTHS
    if settings.stop_words is None:
        grid["stop_words"] = (stop_word_count // 2, 2 * stop_word_count, 4 * stop_word_count)
    return grid


class _Evaluator:
    """Evaluates parameters of the system of `job` on the dev pairs `source` and `target`.

    A sentence is searched again only if the network's input or the search options change.
    """

    def __init__(self, job: TuningJob, source: Corpus, target: Corpus) -> None:
        self._factory = job.factory
        self._name = job.name
        self._sentences = list(source)
        self._constraints = [()] * len(source)
        self._scorer = TokenBleuScorer(target)
        self._sources: dict[tuple[object, ...], list[EncodedSentence]] = {}
        self._results: dict[tuple[object, ...], SearchResult] = {}

    def search_dev_set(
        self, parameters: TunedParameters
    ) -> tuple[NeuralSystem, list[EncodedSentence], list[SearchResult]]:
        """Return the system with `parameters`, and its input and output for each sentence."""
        system = self._factory.create_neural_system(self._name, parameters)
        if parameters.encoding_key not in self._sources:
            sources = system.encoding.encode_sources(self._sentences, self._constraints)
            self._sources[parameters.encoding_key] = sources
        sources = self._sources[parameters.encoding_key]
        options = parameters.length_exponent, parameters.logit_bias, parameters.coverage_weight
        keys = [(options, source.token_ids, source.hints) for source in sources]
        unsearched = {
            key: source
            for key, source in zip(keys, sources, strict=True)
            if key not in self._results
        }
        results = system.search_sources(list(unsearched.values()))
        self._results.update(zip(unsearched, results, strict=True))
        return system, sources, [self._results[key] for key in keys]

    def compute_bleu(self, parameters: TunedParameters) -> float:
        """Return the BLEU of the network's own search with `parameters`."""
        system, sources, results = self.search_dev_set(parameters)
        hypotheses = map(system.build_hypothesis, sources, results)
        return self._scorer.compute_bleu([hypothesis.tokens for hypothesis in hypotheses])

    def tune_restoration(self, parameters: TunedParameters) -> TunedParameters:
        """Return `parameters` with the restoration weights that score best."""
        system, sources, results = self.search_dev_set(parameters)
        if not any(source.terms for source in sources):
            return parameters
        templates = [
            system.encoding.decode_target(source, result.token_ids)
            for source, result in zip(sources, results, strict=True)
        ]
        weights = tune_restoration_weights(templates, self._scorer, system.language_model)
        return replace(parameters, lm_weight=weights.lm_weight, length_bonus=weights.length_bonus)

    def tune_reranking(
        self, parameters: TunedParameters, network_bleu: float
    ) -> tuple[tuple[float, float], float] | None:
        """Return the best reranking weight and length bonus, and their BLEU.

        Returns None if reranking cannot beat `network_bleu`, or if a real Moses, which gives no
        n-best lists here, is the decoder.
        """
        factory = self._factory
        if factory.runtime.moses_bin:
            return None
        decoder = create_phrase_translator(factory.resources, factory.runtime)
        derivations = decoder.translate_sentences(self._sentences)
        decoder_bleu = self._scorer.compute_bleu([derivation.words for derivation in derivations])
        if network_bleu >= decoder_bleu + _MAX_RERANKING_BLEU_GAIN:
            return None
        system = factory.create_reranking_system(
            factory.create_neural_system(self._name, parameters)
        )
        scored_lists = system.score_nbest_lists(self._sentences, self._constraints)
        scores = {}
        for weight, length_bonus in product(_RERANK_WEIGHTS, _RERANK_LENGTH_BONUSES):
            trial = replace(parameters, rerank_weight=weight, rerank_length_bonus=length_bonus)
            outputs = [scored.select_best(trial).words for scored in scored_lists]
            scores[weight, length_bonus] = self._scorer.compute_bleu(outputs)
        return max(scores.items(), key=lambda item: item[1])
