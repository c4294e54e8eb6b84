"""All sentences are model-written."""

import re

import pytest
from support.lexicons import StaticLexicon

from hybridmt.translation.checks.negation import NegationCheck
from hybridmt.translation.checks.negation_patterns import NEGATION_PATTERNS
from hybridmt.translation.checks.words import split_spaced_words
from hybridmt.translation.protection.protector import SpanProtector
from hybridmt.translation.results import Check

# For each language, the same sentence with and without its negation.
SENTENCES = {
    "en": ("Do not open the valve.", "Open the valve."),
    "de": ("Öffnen Sie das Ventil nicht.", "Öffnen Sie das Ventil."),
    "fr": ("N'ouvrez pas la vanne.", "Ouvrez la vanne."),
    "es": ("No abra la válvula.", "Abra la válvula."),
    "zh": ("不要打开阀门。", "打开阀门。"),
    "ja": ("弁を開けないでください。", "弁を開けてください。"),
}
NEGATIVE_WORDS = (
    "nobody, none, neither a nor b, can't, no longer, nonlinear, free of, invalid, incorrect,"
    " incompatible, insoluble, unknown, impossible, impermeable, weder, keineswegs, unlösbar,"
    " nichtleitend, non valide, inconnu, desconocido, imposible, jamás, 禁止吸烟, 非法, 勿, 沒有,"
    " なかった, なしに"
)


def create_check(*languages):
    return NegationCheck(languages, StaticLexicon({"error": "fehle"}), split_spaced_words)


def find_failures(languages, source, translation, is_strict=False):
    spans = SpanProtector(*languages).find_spans(source)
    return list(create_check(*languages).find_failures(source, translation, spans, is_strict))


@pytest.mark.parametrize("source_language", SENTENCES)
@pytest.mark.parametrize("target_language", SENTENCES)
def test_only_a_change_of_polarity_fails(source_language, target_language):
    for source_index, source in enumerate(SENTENCES[source_language]):
        for target_index, translation in enumerate(SENTENCES[target_language]):
            failures = find_failures((source_language, target_language), source, translation)
            expected = [] if source_index == target_index else [Check.NEGATION]
            assert [failure.check for failure in failures] == expected, (source, translation)


@pytest.mark.parametrize(
    ("languages", "source", "translation"),
    [
        ("en de", "The name is not valid.", "Der Name ist ungültig."),
        ("en de", "The name is invalid.", "Der Name ist nicht gültig."),
        ("en de", "A nonconducting wall.", "Eine nichtleitende Wand."),
        ("en de", "A nonconducting wall.", "Eine nonconducting Wand."),
        ("en de", "It is not only small.", "Es ist klein."),
        ("en de", "Test whether or not it runs.", "Prüfe, ob es läuft."),
        ("en de", "The gas contains NO.", "Das Gas enthält NO."),
        ("en de", "See No. 7.", "Siehe Nr. 7."),
        ("zh en", "使用管道而不是文件。", "Use a pipe rather than a file."),
        ("zh en", "需要不到 5 秒。", "It takes under 5 seconds."),
        ("zh en", "两个值不同。", "The two values differ."),
        ("en de", "It returns None.", "Es gibt None zurück."),
        ("en de", "Select -none-.", "Wählen Sie -keine-."),
        ("zh en", "确定是否存在未检测到的传播。", "Identify whether there is undetected spread."),
        ("zh en", "从不同的线程调用。", "Call it from another thread."),
        ("zh en", "结果因系统而不同。", "The result varies by system."),
        ("zh en", "你有没有发烧？", "Do you have a fever?"),
        ("zh en", "它是不是打开了？", "Is it open?"),
        ("zh en", "症状各不相同。", "Symptoms vary."),
        ("zh en", "禁止吸烟。", "Smoking is banned."),
        ("zh en", "不得不关闭。", "It has to be closed."),
        ("zh en", "非典型肺炎。", "An atypical pneumonia."),
        ("en tr", "Do not open it.", "Onu açma."),
    ],
)
def test_equivalent_wording_passes(languages, source, translation):
    assert find_failures(languages.split(), source, translation) == []


@pytest.mark.parametrize(
    ("languages", "source", "translation"),
    [
        ("en de", "It cannot open and cannot close.", "Es kann nicht öffnen und kann schließen."),
        ("en de", "Select -none-.", "Wählen Sie -none-."),
        ("en de", "Nobody can read it.", "Man kann es lesen."),
        ("en de", "Don't run it.", "Führen Sie es aus."),
        ("en de", "It runs without oil.", "Es läuft mit Öl."),
        ("en de", "A nonconducting wall.", "Eine leitende Wand."),
        ("en de", "Use no more than 30 g.", "Verwenden Sie mehr als 30 g."),
        ("en de", "The error is not shown.", "Der Fehler wird angezeigt."),
        ("zh en", "此方法不可用。", "This method is available."),
        ("zh en", "找不到文件。", "The file is found."),
        ("zh en", "目前尚无补丁。", "There is a patch now."),
        ("zh en", "使用非交互模式。", "Use the interactive mode."),
        ("zh en", "该名称未定义。", "The name is defined."),
        ("zh en", "两个值不一致。", "The two values are consistent."),
        ("zh en", "不得打开阀门。", "The valve may be opened."),
        ("zh en", "无需重启。", "A restart is needed."),
    ],
)
def test_lost_negation_fails(languages, source, translation):
    [failure] = find_failures(languages.split(), source, translation)
    assert failure.message.startswith("The translation lacks a negation")


def test_restrictive_word_stands_for_a_negation_unless_strict():
    arguments = ("en", "de"), "It does not run unless oiled.", "Es läuft nur geölt."
    assert find_failures(*arguments) == []
    assert len(find_failures(*arguments, is_strict=True)) == 1


def test_copied_keyword_that_the_corpus_translates_fails_if_strict():
    assert len(find_failures(("en", "de"), "Choose None.", "Wählen Sie None.", is_strict=True)) == 1


def test_label_between_hyphens_is_forced_whole():
    [constraint] = create_check("en", "de").create_constraints("Select -none- here.", "Wählen.")
    assert (constraint.span, constraint.translations) == ((7, 13), ("-keine-",))


@pytest.mark.parametrize("language", NEGATION_PATTERNS)
def test_hint_is_found_in_every_negation(language):
    patterns = NEGATION_PATTERNS[language]
    texts = [text for renderings in patterns.renderings.values() for text in renderings]
    texts += NEGATIVE_WORDS.split(", ")
    negations = [
        text
        for text in texts
        if re.search(patterns.explicit, text) or re.search(patterns.affixal, text)
    ]
    assert len(negations) > 5
    assert [text for text in negations if not re.search(patterns.hint, text)] == []


def test_constraint_forces_the_negator_of_the_same_meaning():
    source = "Never run it without oil."
    constraints = create_check("en", "de").create_constraints(source, "Mit Öl betreiben.")
    assert [(source[slice(*item.span)], item.translations[0]) for item in constraints] == [
        ("Never", "nie"),
        ("without", "ohne"),
    ]


def test_none_of_these_does_not_negate_a_verb():
    source, translation = "Do not run this command.", "Keine dieser Befehl ausführen."
    assert [failure.check for failure in find_failures(("en", "de"), source, translation)] == [
        Check.NEGATION
    ]
    (constraint,) = create_check("en", "de").create_constraints(source, translation)
    assert constraint.translations == ("nicht",)
    assert not find_failures(
        ("en", "de"), "Do not run these tools.", "Keines dieser Tools starten."
    )
