"""The decoder against exhaustive search, on small random models."""

import math
from collections import namedtuple

import kenlm
import pytest
from support.random_smt_model import (
    DISTORTION_LIMIT,
    LANGUAGE_MODEL_ORDERS,
    MAX_SOURCE_LENGTH,
    REORDERING_LAYOUTS,
    RandomSmtModel,
)
from support.samples import generate_sentences

from hybridmt.errors import InputError
from hybridmt.formats.moses_xml import MarkedSentence, parse_markup
from hybridmt.smt.decoder import Decoder
from hybridmt.smt.settings import DecoderSettings
from hybridmt.text.spans import Span

NO_PRUNING = {"stack_size": 10**6, "pop_limit": 0, "beam_threshold": 0}
UNKNOWN_WORD_SCORE = -100
MONOTONE, SWAP, DISCONTINUOUS_RIGHT, DISCONTINUOUS_LEFT = range(4)

AppliedPhrase = namedtuple("AppliedPhrase", "pair start stop")
SENTENCE_START = AppliedPhrase(None, -1, 0)


class ExhaustiveSearch:
    """Enumerates and scores every derivation under a `RandomSmtModel`."""

    def __init__(self, random_model):
        self.random_model = random_model
        self.weights = random_model.weights
        self.language_models = {
            name: kenlm.Model(str(random_model.directory / f"{name}.arpa"))
            for name in LANGUAGE_MODEL_ORDERS
        }

    def list_derivations(self, words):
        """Return the score and the target words of each derivation of `words`, best first."""
        derivations = self.expand_hypothesis(words, set(range(len(words))), SENTENCE_START, (), 0)
        return sorted(derivations, reverse=True)

    def expand_hypothesis(self, words, uncovered, previous, output, score):
        if not uncovered:
            log10_score = sum(
                self.weights[name][0] * model.score(" ".join(output))
                for name, model in self.language_models.items()
            )
            yield score + log10_score * math.log(10), output
            return
        first_gap = min(uncovered)
        for start in uncovered:
            for stop in range(start + 1, start + MAX_SOURCE_LENGTH + 1):
                span = set(range(start, stop))
                if not span <= uncovered or abs(start - previous.stop) > DISTORTION_LIMIT:
                    continue
                if start != first_gap and stop - first_gap > DISTORTION_LIMIT:
                    continue  # the jump back to the first gap would exceed the limit
                source = tuple(words[start:stop])
                for target, table_score in self.list_options(source):
                    phrase = AppliedPhrase((source, target), start, stop)
                    new_score = score + table_score + self.score_transition(previous, phrase)
                    new_score += self.weights["PhrasePenalty0"][0]
                    new_score -= self.weights["WordPenalty0"][0] * len(target)
                    yield from self.expand_hypothesis(
                        words, uncovered - span, phrase, output + target, new_score
                    )

    def list_options(self, source):
        """Return each translation of `source` with its weighted table scores."""
        first, second = (
            {
                target: sum(
                    weight * math.log(probability)
                    for weight, probability in zip(self.weights[name], scores, strict=True)
                )
                for (entry_source, target), scores in table.items()
                if entry_source == source
            }
            for name, table in self.random_model.phrase_tables.items()
        )
        if self.random_model.is_single_path:
            options = [(key, first[key] + second[key]) for key in first if key in second]
        else:
            options = [*first.items(), *second.items()]
        if not options and len(source) == 1:
            return [(source, UNKNOWN_WORD_SCORE)]
        return options

    def score_transition(self, previous, phrase):
        """Return the distortion and lexical reordering score of `phrase` after `previous`."""
        if phrase.start == previous.stop:
            orientation = MONOTONE
        elif phrase.stop == previous.start:
            orientation = SWAP
        elif phrase.start > previous.stop:
            orientation = DISCONTINUOUS_RIGHT
        else:
            orientation = DISCONTINUOUS_LEFT
        score = -self.weights["Distortion0"][0] * abs(phrase.start - previous.stop)
        layout = self.random_model.reordering_layout
        table = self.random_model.reordering_table
        for pair, columns in (
            (phrase.pair, layout.backward_columns),
            (previous.pair, layout.forward_columns),
        ):
            if columns and pair in table:
                column = columns[orientation]
                score += self.weights["R"][column] * math.log(table[pair][column])
        return score


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return RandomSmtModel(tmp_path_factory.mktemp("model"), 1).model


@pytest.fixture(
    scope="module",
    params=[
        (seed, reordering_type, is_single_path)
        for seed, reordering_type in enumerate(REORDERING_LAYOUTS)
        for is_single_path in (False, True)
    ],
    ids=str,
)
def search_cases(request, tmp_path_factory):
    """A list of (model, sentence, all of its derivations) for one model configuration."""
    random_model = RandomSmtModel(tmp_path_factory.mktemp("model"), *request.param)
    search = ExhaustiveSearch(random_model)
    return [
        (random_model.model, MarkedSentence(words), search.list_derivations(words))
        for words in generate_sentences(request.param[0], 6, 5, 5, 1, "f")
    ]


def decode_sentence(model, sentence, **settings):
    return Decoder(model, DecoderSettings(**settings)).decode_sentence(sentence)


def test_nbest_scores_match_exhaustive_search(search_cases):
    for model, sentence, derivations in search_cases:
        scores = decode_sentence(model, sentence, n_best=30, **NO_PRUNING).scores.tolist()
        assert scores == pytest.approx([score for score, _ in derivations[:30]], abs=1e-3)


def test_cube_pruning_with_a_high_limit_finds_the_best_score(search_cases):
    for model, sentence, derivations in search_cases:
        scores = decode_sentence(model, sentence, **(NO_PRUNING | {"pop_limit": 10**6})).scores
        assert scores.tolist() == pytest.approx([derivations[0][0]], abs=1e-3)


def test_distinct_nbest_scores_match_exhaustive_search(search_cases):
    for model, sentence, derivations in search_cases:
        best_score_by_output = {output: score for score, output in reversed(derivations)}
        expected = sorted(best_score_by_output.values(), reverse=True)[:5]
        nbest_list = decode_sentence(
            model, sentence, n_best=5, distinct=True, n_best_factor=10**4, **NO_PRUNING
        )
        assert nbest_list.scores.tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("distortion_limit", [0, 6, -1])
def test_narrow_search_covers_each_word_of_a_long_sentence_once(model, distortion_limit):
    sentence = MarkedSentence(generate_sentences(1, 1, 6, 600, 600, "f")[0])
    derivation = decode_sentence(
        model, sentence, stack_size=3, pop_limit=5, distortion_limit=distortion_limit
    )[0]
    positions = [position for phrase in derivation.phrases for position in range(*phrase.source)]
    assert sorted(positions) == list(range(600))


def test_results_are_independent_of_threads_and_input_order(model):
    sentences = generate_sentences(3, 60, 6, 20, prefix="f")
    settings = DecoderSettings(stack_size=5, pop_limit=10)
    expected = Decoder(model, settings).translate_sentences(sentences)
    actual = Decoder(model, settings, threads=3).translate_sentences(sentences[::-1])
    assert actual == expected[::-1]


def test_batch_gives_the_derivations_of_single_sentences(model):
    lines = [
        "f0 <zone> f1 f2 </zone> f3",
        "",
        '<n translation="x y">f0 f1</n> <wall/> new f2',
        "f3",
    ]
    sentences = list(map(parse_markup, lines))
    decoder = Decoder(model, DecoderSettings(xml_input="exclusive", pop_limit=10))
    expected = [decoder.decode_sentence(sentence)[0] for sentence in sentences]
    assert decoder.find_derivations(sentences) == expected


@pytest.mark.parametrize(
    ("line", "expected_orders"),
    [
        ("u v <wall/> w x", {"0123", "1023", "0132", "1032"}),
        ("u <zone> v w </zone>", {"012", "021", "120", "210"}),
        ("u <zone> v <wall/> w </zone>", {"012", "120"}),
    ],
)
def test_walls_and_zones_constrain_every_derivation(model, line, expected_orders):
    settings = {"xml_input": "ignore", "max_phrase_length": 1, "distortion_limit": 6}
    nbest_list = decode_sentence(model, parse_markup(line), n_best=3000, **settings, **NO_PRUNING)
    orders = {
        "".join(str(phrase.source.start) for phrase in nbest_list[rank].phrases)
        for rank in range(len(nbest_list))
    }
    assert orders == expected_orders


def test_constraint_selects_its_most_probable_translation(model):
    decoder = Decoder(model, DecoderSettings(xml_input="exclusive"))
    constraints = {Span(0, 2): [(["rare"], 0.1), (["likely"], 0.9)]}
    assert decoder.translate_sentences([["f0", "f1"]], [constraints])[0].words == ["likely"]


def test_tag_longer_than_63_words_is_rejected(model):
    sentence = parse_markup('<n translation="x">' + "f0 " * 64 + "</n>")
    with pytest.raises(InputError, match="a tag spans more than 63 words"):
        decode_sentence(model, sentence, xml_input="exclusive")
