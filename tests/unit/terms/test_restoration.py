"""Tests of choosing candidates with a language model."""

import itertools
import math
import random

import pytest
from support.samples import generate_sentences
from support.terms import build_language_model, create_term

from hybridmt.terms.restoration import restore_terms
from hybridmt.terms.settings import RestorationWeights
from hybridmt.terms.types import Candidate, Term

LENGTH_BONUS = 0.5


def generate_template(seed, length, term_fraction):
    rng = random.Random(seed)
    template = []
    for position in range(length):
        if rng.random() < term_fraction:
            targets = rng.sample(["w1", "w2 w0", "w3", "w4 w4", "new"], 3)
            probabilities = {target: rng.random() for target in targets}
            template.append(create_term(position, position + 1, probabilities))
        else:
            template.append(f"w{position % 6}")
    return template


def restore_by_exhaustive_search(template, lm):
    def score_choices(choices):
        words = []
        log_probability = 0.0
        for choice in choices:
            if isinstance(choice, Candidate):
                words += choice.target
                log_probability += math.log(choice.probability)
            else:
                words.append(choice)
        lm_score, _ = lm.score_continuation(lm.get_start_state(), [*words, "</s>"])
        return log_probability + lm_score + LENGTH_BONUS * len(words), words

    options = [item.candidates if isinstance(item, Term) else [item] for item in template]
    _, best_words = max(map(score_choices, itertools.product(*options)))
    return best_words


@pytest.mark.parametrize(("length", "term_fraction"), [(8, 0.6), (30, 0.1)])
@pytest.mark.parametrize("seed", range(5))
def test_restoration_matches_exhaustive_search(tmp_path, seed, length, term_fraction):
    lm = build_language_model(tmp_path, generate_sentences(seed, 200))
    template = generate_template(seed, length, term_fraction)
    expected = restore_by_exhaustive_search(template, lm)

    hypothesis = restore_terms(template, lm, RestorationWeights(1.0, LENGTH_BONUS))

    assert hypothesis.tokens == expected
    assert len(hypothesis.terms) == sum(isinstance(item, Term) for item in template)
    for aligned_term in hypothesis.terms:
        assert tuple(expected[slice(*aligned_term.target_span)]) == aligned_term.candidate.target
