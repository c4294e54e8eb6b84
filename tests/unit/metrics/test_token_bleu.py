"""Token-level BLEU, checked against sacreBLEU."""

import numpy as np
import pytest
from sacrebleu.metrics import BLEU
from support.samples import generate_sentences

from hybridmt.metrics.token_bleu import TokenBleuScorer
from hybridmt.text.corpus import Corpus


@pytest.mark.parametrize("seed", range(3))
def test_counts_and_score_equal_sacrebleu(seed):
    hypotheses = generate_sentences(seed, 200, 4)
    references = generate_sentences(seed + 5, 200, 3, 11)
    expected = BLEU(tokenize="none").corpus_score(
        list(map(" ".join, hypotheses)), [list(map(" ".join, references))]
    )
    scorer = TokenBleuScorer(Corpus.from_sentences(references))
    counts = scorer.count_ngram_matches(Corpus.from_sentences(hypotheses), np.arange(200))
    assert counts.sum(axis=0).tolist() == [*expected.counts, *expected.totals, expected.ref_len]
    assert scorer.compute_bleu(hypotheses) == pytest.approx(expected.score)
