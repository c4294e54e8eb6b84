"""Recasing, spacing and the stored form of text processors. The samples are model-written."""

import pytest

from hybridmt.text.casing import CasingModel
from hybridmt.text.corpus import Corpus
from hybridmt.text.processor import (
    PretokenizedTextProcessor,
    RawTextProcessor,
    load_text_processor,
    tokenize_block,
    train_surface_models,
)
from hybridmt.text.spacing import SpacingModel
from hybridmt.text.tokenizer import join_surface_tokens

PRETOKENIZED_LINE = "A &amp; b < <T1> ||| [x]"
FORMAT_1_RECORD = {
    "languages": ["de", "en"],
    "casing": {
        "usual": {"york": "York"},
        "initial": {"ph": "pH"},
        "after": {"york times": "Times"},
        "before": {"new york": "New"},
        "abbreviations": ["cf"],
        "capitalizes": True,
    },
    "spacing": {"exceptions": {"<word> !": True}},
}


@pytest.fixture(scope="module")
def processor():
    lines = [
        'Open the "file" in Python (or not).',
        "The file is in New York.",
        "A new file is open.",
    ]
    corpus = Corpus.from_text([tokenize_block("en", lines * 3)])
    return RawTextProcessor(("zh", "en"), *train_surface_models(corpus))


def detokenize_text(processor, text, source_line="", copied_tokens=None):
    source = processor.tokenize_source(source_line)
    surface_tokens = processor.restore_surface_tokens(text.split(), source, copied_tokens or {})
    return join_surface_tokens(surface_tokens)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the &quot; file &quot; is in python ( or not ) .", 'The "file" is in Python (or not).'),
        ("open . a new file in new york", "Open. A new file in New York"),
    ],
)
def test_case_and_spacing_follow_the_corpus(processor, text, expected):
    assert detokenize_text(processor, text) == expected


@pytest.mark.parametrize(
    ("source_line", "text", "expected"),
    [
        ("调用 getValue(x,y)", "getvalue ( x , y ) is open", "getValue(x,y) is open"),
        ("当pH < 7时", "open ph &lt; 7", "Open pH < 7"),
    ],
)
def test_case_and_spacing_follow_the_source(processor, source_line, text, expected):
    assert detokenize_text(processor, text, source_line) == expected


def test_reordered_copied_tokens_keep_their_case(processor):
    copied_tokens = {0: "Foo", 2: "foo"}
    assert detokenize_text(processor, "foo is foo", "foo 和 Foo", copied_tokens) == "Foo is foo"


def test_phrase_is_not_capitalized_as_a_sentence(processor):
    assert processor.detokenize_phrase(["file", "in", "python"]) == "file in Python"


@pytest.mark.parametrize("is_escaped", [True, False])
def test_pretokenized_model_tokens_contain_no_moses_syntax(is_escaped):
    sentence = PretokenizedTextProcessor(is_escaped).tokenize_source(PRETOKENIZED_LINE)
    assert set("".join(sentence.tokens)).isdisjoint("<|[")


@pytest.mark.parametrize("is_escaped", [True, False])
def test_pretokenized_text_round_trips(is_escaped):
    processor = PretokenizedTextProcessor(is_escaped)
    text = " ".join(processor.tokenize_source(PRETOKENIZED_LINE).tokens)
    assert detokenize_text(processor, text, PRETOKENIZED_LINE) == PRETOKENIZED_LINE


@pytest.mark.parametrize("record", [FORMAT_1_RECORD, {"escaped": True}, {"escaped": False}])
def test_format_1_record_round_trips(record):
    assert load_text_processor(record).to_json() == record


def test_each_format_1_key_selects_its_rule():
    processor = load_text_processor(FORMAT_1_RECORD)
    text = "ph cf . the new york times ! new times"
    assert detokenize_text(processor, text) == "pH cf. the New York Times ! New times"


def test_continuation_is_not_capitalized(processor):
    source = processor.tokenize_source("")
    tokens = processor.restore_surface_tokens(["open", "python"], source, {}, is_continuation=True)
    assert join_surface_tokens(tokens) == "open Python"


@pytest.mark.parametrize(
    ("language", "source_line", "text", "expected"),
    [
        ("tr", "", "istemci adı", "İstemci adı"),
        ("az-Latn", "", "i\u0307stək və i\u0307ş", "İstək və iş"),
        ("tr", "", "işık", "Işık"),
        ("en", "", "item", "Item"),
        ("de", "It takes 5 min. to print", "dauert 5 min . zum druck", "Dauert 5 min. zum druck"),
        ("de", "Ink etc. Then go", "tinte usw . dann los", "Tinte usw. Dann los"),
        ("de", "“Go,” he says", "„ los , “ sagt er", "„Los,“ sagt er"),
        ("de", '"g" is it', "&quot; g &quot; ist es", '"g" ist es'),
        ("de", "", "mit » a « und “ b ” oder", "Mit »a« und “b” oder"),
        ("de", 'Use "x" y', "&quot; use &quot; x", '"Use" x'),
        ("de", "Save 😀 and", "sichern 😀 und", "Sichern 😀 und"),
        ("de", "size = width", "maß = breite", "Maß = breite"),
        ("fr", "50% of it", "50 % de « cela »", "50% de « cela »"),
        ("de", "View - Notes", "ansicht – text ein - oder aus", "Ansicht – text ein- oder aus"),
        ("de", "", "50 % ige", "50%ige"),
    ],
)
def test_conventions_override_the_corpus_exceptions(language, source_line, text, expected):
    exceptions = {"% <word>": False, "= <word>": False, "« <word>": True, "<word> »": True}
    exceptions["<word> -"] = False
    processor = RawTextProcessor(("en", language), CasingModel(), SpacingModel(exceptions))
    assert detokenize_text(processor, text, source_line) == expected
