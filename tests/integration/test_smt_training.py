"""Word alignment, phrase model training and tuning, on generated corpora."""

import random

import pytest
from support.random_smt_model import RandomSmtModel
from support.samples import build_aligned_corpus, generate_sentences, get_link_sets

from hybridmt._native.aligner import MAX_SENTENCE_TOKENS
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.lm.model import open_scorer
from hybridmt.smt.align import align_corpus
from hybridmt.smt.decoder import Decoder
from hybridmt.smt.symmetrize import symmetrize_alignments
from hybridmt.smt.training import train_phrase_model
from hybridmt.smt.tuning import tune
from hybridmt.text.corpus import Corpus

BLANK_TARGET_INDEX = 5


@pytest.fixture(scope="module")
def reversal_corpus():
    """The source, target and true links of a word-for-word translation in reverse order."""
    rng = random.Random(1)
    sources = [[f"f{n}" for n in rng.sample(range(30), rng.randint(2, 6))] for _ in range(300)]
    targets = [[word.replace("f", "e") for word in reversed(words)] for words in sources]
    targets[BLANK_TARGET_INDEX] = []
    links = [{(i, len(words) - 1 - i) for i in range(len(words))} for words in targets]
    return Corpus.from_sentences(sources), Corpus.from_sentences(targets), links


@pytest.mark.parametrize("max_warmup_tokens", [1000, 10_000])
def test_aligner_recovers_the_true_links(reversal_corpus, monkeypatch, max_warmup_tokens):
    monkeypatch.setattr("hybridmt.smt.align._MAX_WARMUP_TOKENS", max_warmup_tokens)
    source, target, true_links = reversal_corpus
    links = get_link_sets(symmetrize_alignments(*align_corpus(source, target)))
    assert links[BLANK_TARGET_INDEX] == set()
    assert sum(actual == expected for actual, expected in zip(links, true_links, strict=True)) > 285


def test_links_depend_on_the_seed_but_not_on_the_thread_count(monkeypatch):
    monkeypatch.setattr("hybridmt.smt.align._MIN_WORD_PAIRS_PER_THREAD", 1)
    monkeypatch.setattr("hybridmt.smt.align._MAX_REPETITIONS", 1)
    source = Corpus.from_sentences(generate_sentences(1, 200, 30, prefix="f"))
    target = Corpus.from_sentences(generate_sentences(2, 200, 30, prefix="e"))
    expected = list(map(get_link_sets, align_corpus(source, target, threads=1)))
    assert list(map(get_link_sets, align_corpus(source, target, threads=3))) == expected
    assert list(map(get_link_sets, align_corpus(source, target, seed=2))) != expected


def test_aligner_links_identical_words_that_occur_once():
    source = Corpus.from_sentences([f"a{n}", f"b{n}", f"c{n}"] for n in range(20))
    target = Corpus.from_sentences([f"c{n}", f"a{n}", f"b{n}"] for n in range(20))
    for alignment in align_corpus(source, target):
        assert get_link_sets(alignment) == [{(2, 0), (0, 1), (1, 2)}] * 20


@pytest.mark.parametrize("length", [0, MAX_SENTENCE_TOKENS + 1])
def test_aligner_gives_an_empty_or_overlong_pair_no_links(length):
    source, target = Corpus.from_sentences([["a"] * length]), Corpus.from_sentences([["a"]])
    assert list(map(get_link_sets, align_corpus(source, target))) == [[set()], [set()]]


def test_aligner_accepts_a_pair_of_the_maximum_length(monkeypatch):
    monkeypatch.setattr("hybridmt.smt.align._MAX_REPETITIONS", 1)
    corpus = Corpus.from_sentences([[f"w{n}" for n in range(MAX_SENTENCE_TOKENS)]])
    [links] = get_link_sets(symmetrize_alignments(*align_corpus(corpus, corpus)))
    assert sum(source == target for source, target in links) > 0.9 * MAX_SENTENCE_TOKENS


def test_trained_phrase_model_translates_with_the_requested_sizes(tmp_path):
    sources = generate_sentences(1, 60, 8, prefix="f")
    targets = [[word.replace("f", "e") for word in words] for words in sources]
    links = [[(i, i) for i in range(len(words))] for words in sources]
    model = train_phrase_model(
        build_aligned_corpus(sources, targets, links),
        tmp_path / "table",
        tmp_path / "lm.bin",
        max_phrase_length=2,
        language_model_order=3,
    )
    derivation = Decoder(model).translate_sentences([["f0", "f3", "f1"]])[0]
    assert derivation.words == ["e0", "e3", "e1"]
    assert PhraseTable(tmp_path / "table").max_source_length == 2
    assert open_scorer(tmp_path / "lm.bin").order == 3


@pytest.fixture(scope="module")
def tuning_task(tmp_path_factory):
    """A model, a copy with uniform weights, and a source with the first model's translations."""
    random_model = RandomSmtModel(tmp_path_factory.mktemp("model"), 1)
    sentences = generate_sentences(5, 120, 4, 8, 3, "f")
    derivations = Decoder(random_model.model).translate_sentences(sentences)
    target = Corpus.from_sentences(derivation.words for derivation in derivations)
    uniform_weights = {name: [0.1] * len(values) for name, values in random_model.weights.items()}
    uniform_model = random_model.model.with_weights(uniform_weights)
    return random_model.model, uniform_model, Corpus.from_sentences(sentences), target


def test_tuning_approaches_the_weights_that_generated_the_references(tuning_task):
    _, uniform_model, source, target = tuning_task
    result = tune(uniform_model, source, target)
    assert result.bleu > max(result.initial_bleu + 10, 80)


def test_tuning_keeps_optimal_initial_weights(tuning_task):
    optimal_model, _, source, target = tuning_task
    assert tune(optimal_model, source, target).model == optimal_model


def test_tuning_stops_at_its_timeout(tuning_task):
    _, uniform_model, source, target = tuning_task
    result = tune(uniform_model, source, target, timeout_seconds=0)
    assert (result.model, result.bleu) == (uniform_model, result.initial_bleu)
