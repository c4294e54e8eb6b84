"""Tokenization of raw text. The samples are model-written."""

import random
import sys
import time

import pytest

from hybridmt.errors import MissingExtraError
from hybridmt.text import tokenizer
from hybridmt.text.tokenizer import Tokenizer, get_surface_form, join_surface_tokens, to_model_token

LITERALS = """os.path.join --verbosity=2 C++ a[0] close() Ca(OH)2 1,234.5 %s %1
    https://example.org/a_(b)?c=1 /etc/apt/sources.list x86-64 {name} 02:30""".split()


def tokenize_to_forms(language, line):
    return [get_surface_form(token) for token in Tokenizer(language).tokenize_line(line)]


def generate_lines():
    rng = random.Random(1)
    alphabet = [*"ab1 .-_/<>|&[]()'\"%{}=+文件のカ。", "&lt;", "<T1>", "<unk>", "@@", " "]
    return ["".join(rng.choices(alphabet, k=rng.randint(0, 14))) for _ in range(500)]


@pytest.mark.parametrize(
    ("language", "template"),
    [
        ("en", "Use {}, then stop."),
        ("de", "Nimm „{}“."),
        ("zh", "使用{}函数。"),
        ("ja", "まず{}を使う。"),
    ],
)
def test_literal_is_one_token_in_every_language(language, template):
    for literal in LITERALS:
        assert literal in tokenize_to_forms(language, template.format(literal))


@pytest.mark.parametrize(
    ("language", "line", "expected"),
    [
        ("en", "It's read/write (mostly).", "It 's read / write ( mostly ) ."),
        ("fr", "l'eau", "l' eau"),
        ("ja", "地上アナログテレビジョン放送", "地上 アナログ テレビジョン 放送"),
    ],
)
def test_line_is_split_into_words_clitics_and_punctuation(language, line, expected):
    assert tokenize_to_forms(language, line) == expected.split()


@pytest.mark.parametrize("language", ["de", "fr"])
def test_shortcut_for_plain_words_agrees_with_the_pattern(language, monkeypatch):
    words = ["a", "www", "Größe", "слово", "한국", "aǅ", "a々", "x²"]
    line = " ".join(word + mark for word in words for mark in ["", ".", ",", ";", ":", "..", ".b."])
    tokens = Tokenizer(language).tokenize_line(line)
    monkeypatch.setattr("hybridmt.text.tokenizer.is_spaced_letters", lambda _: False)
    assert tokens == Tokenizer(language).tokenize_line(line)


def test_character_variants_are_normalized():
    assert tokenize_to_forms("de", "\ufeffTu\u0308r\xa0Ａ１\u3000zu\r") == ["Tür", "A1", "zu"]


@pytest.mark.parametrize("language", ["en", "zh", "ja"])
def test_joining_surface_tokens_restores_the_line(language):
    tokenize_line = Tokenizer(language).tokenize_line
    for line in generate_lines():
        assert join_surface_tokens(tokenize_line(line)) == " ".join(line.split())


@pytest.mark.parametrize("language", ["en", "zh", "ja"])
def test_model_tokens_contain_no_moses_syntax(language):
    tokenize_line = Tokenizer(language).tokenize_line
    for line in generate_lines():
        model_text = "".join(map(to_model_token, tokenize_line(line)))
        assert set(model_text).isdisjoint("<>|[] ")


@pytest.mark.parametrize("pattern", ["a.", "-", "a-", "%(", "{a", "a(", "www.", "文"])
def test_long_repetition_takes_linear_time(pattern):
    line = pattern * 20_000
    start_time = time.process_time()
    assert join_surface_tokens(Tokenizer("zh").tokenize_line(line)) == line
    assert time.process_time() - start_time < 10


def test_missing_segmenter_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    tokenizer._load_word_segmenter.cache_clear()
    with pytest.raises(MissingExtraError, match=r"\[zh\]"):
        Tokenizer("zh-CN")
