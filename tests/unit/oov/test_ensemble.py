"""Tests of interpolating OOV methods, with hand-calculated values."""

import pytest
from support.terms import build_language_model

from hybridmt.oov.ensemble import OovEnsemble, OovWeights
from hybridmt.terms.types import Origin


def test_semantic_methods_divide_the_weight_that_transliteration_leaves(tmp_path):
    methods = {
        Origin.COMPOSED: lambda word: ({("a",): 0.0}, 1.0),
        Origin.DECODED: lambda word: ({("b",): 0.0}, 1.0),
        Origin.TRANSLITERATED: lambda word: ({("c",): 0.0}, 0.2),
    }
    lm = build_language_model(tmp_path, [["a", "b", "c"]])
    ensemble = OovEnsemble(methods, lm, OovWeights(decoder_weight=3.0))
    assert ensemble.translate_oov("word") == {
        ("a",): (pytest.approx(0.2), Origin.COMPOSED),
        ("b",): (pytest.approx(0.6), Origin.DECODED),
        ("c",): (pytest.approx(0.2), Origin.TRANSLITERATED),
    }


def test_weights_use_format_1_keys():
    weights = OovWeights(lm_weight=0.5, decoder_weight=3.0)
    assert weights.to_json() == {"lm": 0.5, "decoder": 3.0}
    assert OovWeights.from_json({"lm": 0.5, "decoder": 3.0}) == weights
