"""BLEU, chrF and TER on raw text, checked against sacreBLEU."""

import random

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from support.samples import generate_sentences

from hybridmt.metrics.corpus_metrics import compute_metric_statistics, concatenate_statistics


def generate_mixed_case_lines(seed):
    generator = random.Random(seed)
    return [
        " ".join(generator.choice([word, word.upper()]) for word in words)
        for words in generate_sentences(seed, 60, 4, 12, 4)
    ]


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("name", ["bleu", "chrf", "ter"])
def test_score_and_signature_equal_sacrebleu(name, lowercase):
    metric = {
        "bleu": BLEU(lowercase=lowercase),
        "chrf": CHRF(lowercase=lowercase),
        "ter": TER(normalized=True, case_sensitive=not lowercase),
    }[name]
    hypotheses = generate_mixed_case_lines(1)
    references = generate_mixed_case_lines(3)
    statistics = compute_metric_statistics(name, hypotheses, references, "en", lowercase)
    assert statistics.score == pytest.approx(metric.corpus_score(hypotheses, [references]).score)
    assert statistics.signature == str(metric.get_signature())


def test_bleu_is_case_sensitive_by_default():
    references = ["Das Ventil öffnet das Rohr am Kessel."]
    hypotheses = [references[0].lower()]
    expected = BLEU().corpus_score(hypotheses, [references]).score
    assert expected < 20
    statistics = compute_metric_statistics("bleu", hypotheses, references, "de")
    assert statistics.score == pytest.approx(expected)


def test_concatenated_shards_score_as_the_whole_test_set():
    hypotheses = generate_mixed_case_lines(1)
    references = generate_mixed_case_lines(3)
    shards = [
        compute_metric_statistics("bleu", hypotheses[shard], references[shard], "en")
        for shard in (slice(25), slice(25, None))
    ]
    expected = BLEU().corpus_score(hypotheses, [references]).score
    assert concatenate_statistics(shards).score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("language", "text", "tokenizer"),
    [("zh-CN", "返回一个新的列表。", "tok:zh"), ("ja", "リストを返します。", "tok:ja-mecab")],
)
def test_identical_cjk_text_scores_100(language, text, tokenizer):
    statistics = compute_metric_statistics("bleu", [text], [text], language)
    assert statistics.score == pytest.approx(100)
    assert tokenizer in statistics.signature


def generate_edited_pair(generator, max_length, vocabulary_size):
    """Return a hypothesis with a shifted span and substitutions, and its random reference."""
    length = generator.randint(1, max_length)
    words = [f"w{generator.randrange(vocabulary_size)}" for _ in range(length)]
    start, stop = sorted(generator.choices(range(length + 1), k=2))
    shifted_words = words[start:stop] + words[:start]
    hypothesis = [word if generator.random() < 0.8 else "x" for word in shifted_words]
    if generator.randint(0, 1):
        hypothesis += words[stop:]
    return " ".join(hypothesis), " ".join(words)


@pytest.mark.parametrize(
    ("max_length", "vocabulary_size", "pair_count"),
    [(3, 2, 24), (12, 4, 140), (25, 12, 34), (70, 60, 6), (130, 300, 3)],
)
def test_ter_edit_counts_equal_sacrebleu(max_length, vocabulary_size, pair_count):
    generator = random.Random(max_length)
    pairs = [("", "a"), ("a b", ""), ("a", "b " * 120 + "a")]
    for _ in range(pair_count):
        pairs.append(generate_edited_pair(generator, max_length, vocabulary_size))
    expected = [TER().sentence_score(hypothesis, [reference]) for hypothesis, reference in pairs]
    statistics = compute_metric_statistics("ter", *zip(*pairs, strict=True), "en")
    assert statistics.rows.tolist() == [[score.num_edits, score.ref_length] for score in expected]
