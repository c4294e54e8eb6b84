"""Language detection by word frequencies. The samples are model-written."""

from collections import Counter
from types import SimpleNamespace

import pytest

from hybridmt.text.casing import CasingModel
from hybridmt.text.processor import RawTextProcessor
from hybridmt.text.spacing import SpacingModel
from hybridmt.translation.layout.language_detection import LanguageDetector


def create_statistics(**counts):
    return SimpleNamespace(get_word_count=Counter(counts).__getitem__)


@pytest.fixture(scope="module")
def detector():
    statistics = SimpleNamespace(
        source=create_statistics(the=900, file=90, empty=20, die=2, linux=50, pdf=90),
        target=create_statistics(die=800, datei=90, ist=300, leer=20, the=5, linux=50, pdf=30),
    )
    processor = RawTextProcessor(("en", "de"), CasingModel({"pdf": "PDF"}), SpacingModel())
    return LanguageDetector(processor, statistics)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Die Datei ist leer.", True),
        ("Die Linux Datei ist voll.", True),
        ("The file is empty.", False),
        ("The Datei ist leer.", False),
        ("Die Datei File ist leer, die Datei ist voll.", True),
        ("Die Datei the ist leer, die Datei ist voll.", False),
        ("Die", False),
        ("Linux PDF", False),
        ("Die leer semiconductor substrates", False),
    ],
)
def test_target_language_needs_target_words_and_no_source_word(detector, text, expected):
    assert detector.is_target_language(text) is expected


@pytest.mark.parametrize(
    ("word", "expected"), [("FILE", True), ("pdf", False), ("die", True), ("xyz", False)]
)
def test_acronym_or_unknown_word_is_not_a_source_word(detector, word, expected):
    assert detector.is_source_word(word) is expected
