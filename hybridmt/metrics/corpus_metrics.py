"""BLEU, chrF and TER on raw text, computed by sacreBLEU (Post 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.ter import count_edits
from hybridmt.errors import require_extra
from hybridmt.text.languages import get_primary_language

METRIC_NAMES = ("bleu", "chrf", "ter")

_DEFAULT_BLEU_TOKENIZER = "13a"
_CJK_BLEU_TOKENIZERS = {"zh": "zh", "ja": "ja-mecab"}

FloatArray = NDArray[np.float64]


def _compute_ter_statistics(
    hypothesis: str, reference_data: dict[str, list[list[str]]]
) -> list[int]:
    """Return the edit count and the reference length for one sentence.

    This replaces `TER._compute_segment_statistics`, which gives the same result but would take most
    of a comparison's time.
    """
    word_ids: dict[str, int] = {}
    (reference_words,) = reference_data["ref_words"]
    hypothesis_ids = [word_ids.setdefault(word, len(word_ids)) for word in hypothesis.split()]
    reference_ids = [word_ids.setdefault(word, len(word_ids)) for word in reference_words]
    return [count_edits(hypothesis_ids, reference_ids), len(reference_ids)]


def _create_metric(name: str, language: str, lowercase: bool) -> Any:
    """Return sacreBLEU's metric `name`, with the tokenization that suits `language`."""
    from sacrebleu.metrics import BLEU, CHRF, TER  # type: ignore[attr-defined]

    language = get_primary_language(language)
    if name == "chrf":
        return CHRF(lowercase=lowercase)
    if name == "ter":
        is_cjk = language in _CJK_BLEU_TOKENIZERS
        ter: Any = TER(normalized=True, asian_support=is_cjk, case_sensitive=not lowercase)
        ter._compute_segment_statistics = _compute_ter_statistics
        return ter
    if language == "ja":
        with require_extra("ja"):
            import MeCab  # noqa: F401
    tokenizer = _CJK_BLEU_TOKENIZERS.get(language, _DEFAULT_BLEU_TOKENIZER)
    return BLEU(lowercase=lowercase, force=True, tokenize=tokenizer)


@dataclass(frozen=True)
class MetricStatistics:
    """A metric's sufficient statistics for each sentence, from which any subset can be scored."""

    name: str
    language: str
    lowercase: bool
    rows: FloatArray
    """Has shape (sentences, statistics)."""
    signature: str
    """sacreBLEU's description of the metric's settings."""

    @property
    def score(self) -> float:
        """The corpus-level score."""
        return float(self.compute_weighted_scores(np.ones((1, len(self.rows))))[0])

    def compute_weighted_scores(self, weights: NDArray[Any]) -> FloatArray:
        """Return a corpus-level score for each row of `weights`.

        `weights` has shape (samples, sentences), and gives how often each sentence is counted.
        """
        return np.array(self._score_rows(weights @ self.rows))

    def compute_sentence_scores(self) -> list[float]:
        """Return the score of each sentence on its own."""
        return self._score_rows(self.rows)

    def _score_rows(self, rows: FloatArray) -> list[float]:
        metric = _create_metric(self.name, self.language, self.lowercase)
        return [metric._compute_score_from_stats(row).score for row in rows.tolist()]


def compute_metric_statistics(
    name: str,
    hypotheses: Sequence[str],
    references: Sequence[str],
    language: str,
    lowercase: bool = False,
) -> MetricStatistics:
    """Return the statistics of the metric `name` for `hypotheses` against `references`.

    `name` is one of `METRIC_NAMES`, and `language` is the target language, which selects the
    tokenizer. The metric is case-sensitive unless `lowercase` is true.
    """
    metric = _create_metric(name, language, lowercase)
    rows = np.array(metric._extract_corpus_statistics(hypotheses, [references]), np.float64)
    return MetricStatistics(name, language, lowercase, rows, str(metric.get_signature()))


def concatenate_statistics(shards: Sequence[MetricStatistics]) -> MetricStatistics:
    """Return the statistics of a whole test set, given those of its consecutive `shards`."""
    return replace(shards[0], rows=np.concatenate([shard.rows for shard in shards]))
