"""Kneser-Ney estimation, compared with a direct implementation of the equations."""

import math
from collections import Counter
from functools import cache

import kenlm
import pytest
from support.samples import generate_sentences

from hybridmt.formats.arpa import read_arpa, write_arpa
from hybridmt.formats.kenlm_binary import write_probing_model
from hybridmt.lm.estimation import estimate_language_model
from hybridmt.lm.model import LanguageModel, open_scorer
from hybridmt.text.corpus import Corpus

FALLBACK_DISCOUNTS = [0, 0.5, 1, 1.5]


def count_ngrams(sentences, order):
    """Return raw counts for the highest order and for n-grams at <s>, else continuation counts."""
    raw_counts = Counter()
    for sentence in sentences:
        words = ("<s>", *sentence, "</s>")
        for length in range(1, order + 1):
            raw_counts.update(
                words[start : start + length] for start in range(len(words) - length + 1)
            )
    del raw_counts[("<s>",)]
    continuation_counts = Counter(ngram[1:] for ngram in raw_counts)
    return {
        ngram: count if len(ngram) == order or ngram[0] == "<s>" else continuation_counts[ngram]
        for ngram, count in raw_counts.items()
    }


def build_reference_model(sentences, order):
    """Return a function from an n-gram to its last word's probability (Chen and Goodman 1998)."""
    counts = count_ngrams(sentences, order)

    @cache
    def compute_discounts(length):
        histogram = Counter(count for ngram, count in counts.items() if len(ngram) == length)
        if not (histogram[1] and histogram[2] and histogram[3]):
            return FALLBACK_DISCOUNTS
        scale = histogram[1] / (histogram[1] + 2 * histogram[2])
        discounts = [0]
        for count in (1, 2, 3):
            discounts.append(count - (count + 1) * scale * histogram[count + 1] / histogram[count])
        is_valid = all(0 < discounts[count] <= count for count in (1, 2, 3))
        return discounts if is_valid else FALLBACK_DISCOUNTS

    @cache
    def compute_probability(ngram):
        if not ngram:
            vocabulary_size = sum(len(other) == 1 for other in counts) + 1  # with <unk>
            return 1 / vocabulary_size
        lower_order_probability = compute_probability(ngram[1:])
        context_counts = [count for other, count in counts.items() if other[:-1] == ngram[:-1]]
        if not context_counts:
            return lower_order_probability
        discounts = compute_discounts(len(ngram))
        ngram_count = counts.get(ngram, 0)
        discounted_count = ngram_count - discounts[min(ngram_count, 3)]
        backoff_mass = sum(discounts[min(count, 3)] for count in context_counts)
        return (discounted_count + backoff_mass * lower_order_probability) / sum(context_counts)

    return compute_probability


@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize(
    "sentences",
    [generate_sentences(1, 80, 25), generate_sentences(2, 4), [["w1"]], [["w0"] * 7] * 3],
)
def test_every_reader_gives_the_reference_probabilities(tmp_path, sentences, order):
    arpa_path = tmp_path / "lm.arpa"
    binary_path = tmp_path / "lm.bin"
    with arpa_path.open("wb") as stream:
        write_arpa(estimate_language_model(Corpus.from_sentences(sentences), order), stream)
    write_probing_model(read_arpa(arpa_path), binary_path)
    compute_probability = build_reference_model(sentences, order)
    arpa_model = kenlm.Model(str(arpa_path))
    scorer = open_scorer(binary_path)
    model = LanguageModel(binary_path)

    for sentence in sentences[:5] + generate_sentences(9, 10, 30):
        words = ("<s>", *sentence, "</s>")
        ngrams = [words[max(stop - order, 0) : stop] for stop in range(2, len(words) + 1)]
        expected = [math.log10(compute_probability(ngram)) for ngram in ngrams]
        assert scorer.score_words(words)[1:] == pytest.approx(expected, abs=1e-4)
        assert arpa_model.score(" ".join(sentence)) == pytest.approx(sum(expected), abs=1e-3)
        log_probability, _ = model.score_continuation(model.get_start_state(), words[1:])
        assert log_probability == pytest.approx(sum(expected) * math.log(10), abs=1e-3)


def test_lm_command_escapes_reserved_tokens(run_cli, tmp_path):
    (tmp_path / "text").write_text("<s> a <unk>\n")
    (tmp_path / "lm.arpa").write_text(run_cli("lm", tmp_path / "text", "--order", 3).stdout)
    assert read_arpa(tmp_path / "lm.arpa").words[3:] == ["&lt;s&gt;", "a", "&lt;unk&gt;"]
