"""Tunes the weights of a phrase-based model for BLEU on a development set."""

import math
import time
from dataclasses import dataclass

import numpy as np

from hybridmt.errors import InputError
from hybridmt.formats.moses_xml import MarkedSentence
from hybridmt.metrics.token_bleu import TokenBleuScorer
from hybridmt.progress import ProgressCallback, ignore_progress
from hybridmt.smt.decoder import Decoder
from hybridmt.smt.model import SmtModel
from hybridmt.smt.nbest_pool import NBestPool, WeightVector
from hybridmt.smt.settings import DEFAULT_TUNING_ROUNDS, DecoderSettings
from hybridmt.text.corpus import Corpus

_DECODER_SETTINGS = DecoderSettings(n_best=100, distinct=True, n_best_factor=5)

_MAX_FIXED_SCORE_DIFFERENCE = 10.0
"""Hypotheses whose untunable features score this far from the best one's are not tuned on.

No weights could select them; an example is a hypothesis with an avoidable unknown word.
"""

_MIN_BLEU_GAIN = 0.1
"""Tuning has converged once new weights gain less BLEU than this on the known hypotheses."""


@dataclass(frozen=True)
class TuningResult:
    """The tuned `model`, its `bleu` and the `initial_bleu`, on the development set's tokens."""

    model: SmtModel
    bleu: float
    initial_bleu: float


def tune(
    model: SmtModel,
    source: Corpus,
    target: Corpus,
    *,
    rounds: int = DEFAULT_TUNING_ROUNDS,
    timeout_seconds: float = math.inf,
    threads: int = 1,
    seed: int = 1,
    report_progress: ProgressCallback = ignore_progress,
) -> TuningResult:
    """Tune `model` on the tokenized `source` and its reference `target` with batch MIRA.

    Decoding, on `threads` threads, alternates with optimization for up to `rounds` rounds. Tuning
    stops early if BLEU converges, or if another round would exceed `timeout_seconds`. The
    result has the weights whose decoding had the highest BLEU, which may be the initial ones.
    `seed` seeds the order of MIRA's updates. `report_progress` is called after each decoding.
    """
    if len(source) == 0:
        raise InputError("the development set is empty; provide a few hundred sentence pairs")
    for name, value in (("rounds", rounds), ("seed", seed)):
        if value < 0:
            raise InputError(f"{name}={value} (--{name}) is negative; specify 0 or more")
    scorer = TokenBleuScorer(target)
    rng = np.random.default_rng(seed)
    deadline = time.monotonic() + timeout_seconds
    models: list[SmtModel] = []
    bleu_scores: list[float] = []
    pool: NBestPool | None = None
    for round_index in range(rounds + 1):
        start_time = time.monotonic()
        hypotheses = _decode_hypotheses(model, source, scorer, threads)
        models.append(model)
        bleu_scores.append(hypotheses.compute_bleu(hypotheses.offsets[:-1]))
        report_progress((round_index + 1) / (rounds + 1), f"dev BLEU {max(bleu_scores):.1f}")
        decoding_seconds = time.monotonic() - start_time
        if round_index == rounds or time.monotonic() + decoding_seconds > deadline:
            break
        pool = hypotheses if pool is None else pool.merge_with(hypotheses)
        weight_vector = model.weight_vector
        old_weights = _normalize_weights(weight_vector[model.tunable_mask])
        new_weights = _normalize_weights(pool.optimize_weights(old_weights, rng))
        if pool.evaluate_weights(new_weights) < pool.evaluate_weights(old_weights) + _MIN_BLEU_GAIN:
            break
        # A moses.ini stores six significant digits.
        weight_vector[model.tunable_mask] = [float(f"{weight:.6g}") for weight in new_weights]
        model = model.with_weights(model.split_vector(weight_vector))
    best_bleu = max(bleu_scores)
    return TuningResult(models[bleu_scores.index(best_bleu)], best_bleu, bleu_scores[0])


def _decode_hypotheses(
    model: SmtModel, source: Corpus, scorer: TokenBleuScorer, threads: int
) -> NBestPool:
    """Decode `source` into a pool with tunable features, each sentence's best hypothesis first."""
    decoder = Decoder(model, _DECODER_SETTINGS, threads)
    fixed_mask = ~model.tunable_mask
    fixed_weights = model.weight_vector[fixed_mask]
    texts = []
    feature_blocks = []
    for nbest_list in decoder.decode_sentences(map(MarkedSentence, source)):
        fixed_scores = nbest_list.features[:, fixed_mask] @ fixed_weights
        ranks = np.flatnonzero(np.abs(fixed_scores - fixed_scores[0]) < _MAX_FIXED_SCORE_DIFFERENCE)
        lines = nbest_list.text.split("\n")
        texts.append("".join([lines[rank] + "\n" for rank in ranks.tolist()]))
        feature_blocks.append(nbest_list.features[ranks][:, model.tunable_mask].astype(np.float32))
    sentence_indices = np.repeat(np.arange(len(texts)), [len(block) for block in feature_blocks])
    bleu_counts = scorer.count_ngram_matches(Corpus.from_text(texts), sentence_indices)
    features = np.ascontiguousarray(np.concatenate(feature_blocks))
    return NBestPool(sentence_indices, features, bleu_counts)


def _normalize_weights(weights: WeightVector) -> WeightVector:
    """Scale `weights` to an L1 norm of 1, as the beam threshold and unknown-word penalty assume."""
    return weights / (float(np.abs(weights).sum()) or 1)
