"""Scores the outputs of several systems on one test set."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice, pairwise
from operator import call
from typing import Any

import numpy as np

from hybridmt.evaluation.report import Report
from hybridmt.evaluation.segment_checks import check_outputs, count_failed_checks
from hybridmt.evaluation.system_output import SystemOutput
from hybridmt.evaluation.test_set import TestSet
from hybridmt.metrics.corpus_metrics import (
    METRIC_NAMES,
    MetricStatistics,
    compute_metric_statistics,
    concatenate_statistics,
)
from hybridmt.metrics.significance import (
    compute_bootstrap_scores,
    compute_confidence_interval,
    compute_p_value,
)
from hybridmt.runtime.process_pool import map_in_processes
from hybridmt.terms.glossary import Glossary

# The lower bounds of the buckets for which BLEU is reported separately.
_SOURCE_LENGTH_BUCKETS = (1, 11, 21, 31, 41)
_UNKNOWN_WORD_COUNT_BUCKETS = (0, 1, 2, 3)

_LINES_PER_SHARD = 500


def _compute_bleu_by_bucket(
    bleu: MetricStatistics, values: Sequence[int], lower_bounds: Sequence[int]
) -> list[dict[str, Any]]:
    """Return the label, size and BLEU of each non-empty bucket of sentences.

    Sentence i is in the last bucket whose entry in `lower_bounds` does not exceed `values[i]`.
    """
    bucket_indices = np.searchsorted(lower_bounds, values, "right") - 1
    is_in_bucket = bucket_indices == np.arange(len(lower_bounds))[:, None]  # (buckets, sentences)
    labels = [
        f"{start}" if stop == start + 1 else f"{start}-{stop - 1}"
        for start, stop in pairwise(lower_bounds)
    ]
    labels.append(f"{lower_bounds[-1]}+")
    sizes = is_in_bucket.sum(axis=1).tolist()
    scores = bleu.compute_weighted_scores(is_in_bucket).tolist()
    return [
        {"group": label, "sentences": size, "bleu": round(score, 2)}
        for label, size, score in zip(labels, sizes, scores, strict=True)
        if size
    ]


def _test_significance(statistics: Mapping[str, MetricStatistics], seed: int) -> dict[str, Any]:
    """Return each system's score and confidence interval, and its difference from each other one.

    `statistics` holds one metric's statistics by system name, and `seed` seeds the bootstrap.
    """
    scores = {name: statistics[name].score for name in statistics}
    samples = {name: compute_bootstrap_scores(statistics[name], seed) for name in statistics}

    def compare_pair(name: str, other_name: str) -> dict[str, Any]:
        difference = scores[name] - scores[other_name]
        sampled_differences = samples[name] - samples[other_name]
        return {
            "difference": round(difference, 2),
            "interval": compute_confidence_interval(sampled_differences),
            "p": round(compute_p_value(difference, sampled_differences), 4),
        }

    return {
        name: {
            "score": round(score, 2),
            "interval": compute_confidence_interval(samples[name]),
            "against": {other: compare_pair(name, other) for other in scores if other != name},
        }
        for name, score in scores.items()
    }


def _compute_all_statistics(
    test_set: TestSet, outputs: Mapping[str, SystemOutput], lowercase: bool, threads: int
) -> dict[str, dict[str, MetricStatistics]]:
    """Return the statistics of `outputs`, by metric name and then by system name."""
    shards = [
        slice(start, start + _LINES_PER_SHARD)
        for start in range(0, len(test_set.references), _LINES_PER_SHARD)
    ]
    jobs = (
        partial(
            compute_metric_statistics,
            metric,
            output.hypotheses[shard],
            test_set.references[shard],
            test_set.target_language,
            lowercase,
        )
        for metric in METRIC_NAMES
        for output in outputs.values()
        for shard in shards
    )
    worker_count = threads if len(shards) > 1 else 1
    results = iter(list(map_in_processes(call, jobs, worker_count)))
    return {
        metric: {
            name: concatenate_statistics(list(islice(results, len(shards)))) for name in outputs
        }
        for metric in METRIC_NAMES
    }


def _describe_sentences(
    test_set: TestSet, outputs: Mapping[str, SystemOutput], chrf: Mapping[str, MetricStatistics]
) -> list[dict[str, Any]]:
    """Return the report's record of each sentence, with every system's translation and chrF."""
    chrf_scores = {name: chrf[name].compute_sentence_scores() for name in outputs}
    return [
        {
            "source": test_set.sources[index],
            "reference": test_set.references[index],
            "length": len(test_set.tokenized_sources[index].tokens),
            "unknown": unknown_words,
            "hard": [word for word in unknown_words if not test_set.is_copied(word)],
            "outputs": {
                name: output.records[index] | {"chrf": round(chrf_scores[name][index], 1)}
                for name, output in outputs.items()
            },
        }
        for index, unknown_words in enumerate(test_set.unknown_words)
    ]


def score_outputs(
    test_set: TestSet,
    outputs: Mapping[str, SystemOutput],
    *,
    glossary: Glossary | None,
    lowercase: bool,
    seed: int,
    threads: int,
) -> Report:
    """Return the part of a report that scores `outputs`, by system name, on `test_set`.

    With a `glossary`, its accuracy is reported too. `lowercase` makes BLEU, chrF and TER ignore
    case, `seed` seeds the bootstrap, and `threads` is the maximum number of worker processes.
    """
    outputs = check_outputs(test_set, outputs, glossary)
    statistics = _compute_all_statistics(test_set, outputs, lowercase, threads)
    scores = {metric: _test_significance(statistics[metric], seed) for metric in METRIC_NAMES}
    evaluated_word_count, omission_counts = test_set.count_omissions(
        [output.hypotheses for output in outputs.values()]
    )
    source_lengths = [len(source.tokens) for source in test_set.tokenized_sources]
    unknown_counts = list(map(len, test_set.unknown_words))
    systems = {}
    for (name, output), omission_count in zip(outputs.items(), omission_counts, strict=True):
        glossary_accuracy = None
        if glossary is not None:
            glossary_accuracy = test_set.compute_glossary_accuracy(glossary, output.hypotheses)
        words_per_second = None
        if output.elapsed_seconds:
            words_per_second = round(sum(source_lengths) / output.elapsed_seconds)
        bleu = statistics["bleu"][name]
        systems[name] = {
            **{metric: scores[metric][name] for metric in METRIC_NAMES},
            "words": test_set.compute_word_accuracy(output.hypotheses),
            "glossary": glossary_accuracy,
            "untranslated": omission_count,
            "failed_checks": count_failed_checks(output, has_glossary=glossary is not None),
            "repaired": output.count_repairs(),
            "origins": output.count_term_origins(),
            "by_length": _compute_bleu_by_bucket(bleu, source_lengths, _SOURCE_LENGTH_BUCKETS),
            "by_unknown": _compute_bleu_by_bucket(
                bleu, unknown_counts, _UNKNOWN_WORD_COUNT_BUCKETS
            ),
            "words_per_second": words_per_second,
        }
    first_name = next(iter(outputs))
    return {
        "signatures": {metric: statistics[metric][first_name].signature for metric in METRIC_NAMES},
        "words_judged": evaluated_word_count,
        "systems": systems,
        "sentences": _describe_sentences(test_set, outputs, statistics["chrf"]),
    }
