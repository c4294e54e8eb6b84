"""Tests of term mining and of citation forms. The sentences are model-written."""

import pytest

from hybridmt.formats.alignment import Alignment
from hybridmt.terms.citation_forms import CitationFormFinder
from hybridmt.terms.lemmatized_corpus import LemmatizedCorpus, find_base_forms
from hybridmt.terms.mining import mine_terms
from hybridmt.terms.term_pairs import measure_consistencies, select_term_pairs
from hybridmt.terms.term_translation import TermTranslator
from hybridmt.text.corpus import Corpus
from hybridmt.text.tokenizer import Tokenizer

TEMPLATES = [
    "Open the {} with this.",
    "You can see a {} if you click.",
    "Each {} is hidden.",
    "Close your {}, and click on it.",
]


def create_corpus(lines, language):
    surface = Corpus.from_sentences(map(Tokenizer(language).tokenize_line, lines))
    return LemmatizedCorpus.from_surface_corpus(surface, language)


def list_term_counts(lines, language, min_count=3):
    corpus = create_corpus(lines, language)
    find_form = CitationFormFinder(corpus).find_form
    terms = mine_terms(corpus, min_count)
    return {find_form(term.positions, term.length).text: len(term.positions) for term in terms}


def fill_templates(*phrases):
    return [template.format(phrase) for phrase in phrases for template in TEMPLATES]


def list_pairs(rows, languages):
    """Return the entries for `rows` of source, target and links such as "0-0 1-2"."""
    sources, targets, links = zip(*rows, strict=True)
    source, target = map(create_corpus, (sources, targets), languages)
    alignment = Alignment.from_links(
        [tuple(map(int, link.split("-"))) for link in text.split()] for text in links
    )
    pairs = select_term_pairs(mine_terms(source, 3), TermTranslator(source, target, alignment), 10)
    consistencies = measure_consistencies(pairs, len(source.classes))
    return {
        (pair.source.text, pair.target.text): consistency
        for pair, consistency in zip(pairs, consistencies, strict=True)
    }


def test_most_frequent_terms_are_listed_without_verbs_or_fragments():
    terms = list_term_counts(fill_templates("toolbar", "context menu") * 5, "en")
    assert set(list(terms)[:2]) == {"toolbar", "context menu"}
    assert not {"click", "hidden", "context", "the"} & set(terms)


def test_specific_word_outranks_a_more_frequent_general_word():
    lines = fill_templates("flange", "picture", "picture") + ["It is not what it was."] * 1000
    assert list(list_term_counts(lines, "en"))[:2] == ["flange", "picture"]


def test_inflected_and_capitalized_forms_count_as_one_term():
    lines = fill_templates("context menus", "Context Menu", "context menus")
    assert list_term_counts(lines, "en")["context menu"] == 12


def test_term_with_a_fixed_context_is_listed():
    assert list_term_counts(["The valve is in it."] * 3, "en") == {"valve": 3}
    assert list_term_counts(["The valve is in it."], "en", min_count=1) == {"valve": 1}


def test_min_count_omits_rarer_terms():
    assert "flange" not in list_term_counts(fill_templates("flange"), "en", min_count=5)


@pytest.mark.parametrize(
    ("language", "words", "expected"),
    [
        ("en", "bearing bearings means vertices", {"bearings": "bearing", "vertices": "vertex"}),
        ("en", "netlist netlists", {"netlists": "netlist"}),
        ("de", "Spalte Spalten Messdaten Einfügen", {"Spalten": "Spalte"}),
        (
            "de",
            "Ordnernamen Ordnernamens",
            dict.fromkeys(["Ordnernamen", "Ordnernamens"], "Ordnername"),
        ),
        ("und", "valves", {}),
    ],
)
def test_base_forms_keep_the_part_of_speech(language, words, expected):
    assert find_base_forms(words.split(), language) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["Mit dem relativen Bezug", "Für den relativen Bezug.", "Die relativen Bezüge,"],
            "relativer Bezug",
        ),
        (
            ["Mit dem latenten Bild", "In einem latenten Bild.", "Des latenten Bildes,"],
            "latentes Bild",
        ),
        (
            [
                "Mit der digitalen Signatur",
                "In einer digitalen Signatur.",
                "Die digitalen Signaturen,",
            ],
            "digitale Signatur",
        ),
    ],
)
def test_german_term_is_in_the_nominative_without_an_article(lines, expected):
    assert list_term_counts(lines, "de")[expected] == 3


@pytest.mark.parametrize("term", ["迭代器", "裝飾器"])
def test_chinese_term_joins_its_segments(term):
    pytest.importorskip("rjieba")
    lines = [f"返回一個{term}。", f"該{term}是空的", f"这个{term}，", f"列表的{term}和元组"]
    assert list_term_counts(lines, "zh") == {term: 4}


def test_japanese_term_excludes_particles_and_verbs():
    pytest.importorskip("fugashi")
    lines = ["環境変数を読む。", "この環境変数が必要", "新しい環境変数は空", "また、環境変数の値"]
    assert list_term_counts(lines, "ja") == {"環境変数": 4}


def test_partly_aligned_translation_is_completed():
    rows = [
        ("Das Bremssystem ist", "The brake system is", "0-0 1-1 2-3"),
        ("Ein Bremssystem mit", "A brake system with", "0-0 1-1 2-3"),
        ("Die Bremssysteme und", "The brake systems and", "0-0 1-1 2-3"),
    ]
    assert list_pairs(rows, ["de", "en"]) == {("Bremssystem", "brake system"): 3 / 4}


def test_compound_is_not_the_translation_of_its_part():
    rows = [
        (f"{left} {source} {right}", f"Die {target} ist", links)
        for left, right in [("the", "is"), ("a", "of"), ("each", "in")]
        for source, target, links in [
            ("cell", "Zelle", "1-1"),
            *[("cell range", "Zellbereiche", "1-1 2-1")] * 2,
        ]
    ]
    pairs = list_pairs(rows, ["en", "de"])
    assert pairs == {("cell", "Zelle"): 3 / 4, ("cell range", "Zellbereich"): 6 / 7}


@pytest.mark.parametrize(
    ("source", "target", "is_listed"),
    [("router", "Router", True), ("Debian", "Debian", False), ("msgbox", "MsgBox", False)],
)
def test_copied_name_is_omitted_but_a_loanword_is_listed(source, target, is_listed):
    contexts = [("the", "is"), ("a", "of"), ("each", "in")]
    rows = [(f"{left} {source} {right}", f"der {target} ist", "1-1") for left, right in contexts]
    assert ((source, target) in list_pairs(rows, ["en", "de"])) == is_listed


def test_term_has_a_row_for_each_frequent_translation():
    targets = ["Kennwort"] * 7 + ["Passwort"] * 5 + ["Geheimnis"]
    rows = [("the password is", f"das {target} ist", "1-1") for target in targets]
    pairs = list_pairs(rows, ["en", "de"])
    assert pairs == {("password", "Kennwort"): 7 / 14, ("password", "Passwort"): 5 / 14}


def test_term_without_a_dominant_translation_is_omitted():
    targets = ["Taste", "Knopf", "Schalter", "Schaltfläche"] * 2
    rows = [("the button is", f"die {target} ist", "1-1") for target in targets]
    assert list_pairs(rows, ["en", "de"]) == {}


def test_compound_is_not_the_translation_of_its_only_aligned_part():
    rows = [("the context menu is", "das Kontextmenü ist", "2-1")] * 6
    rows += [("a menu of", "ein Menü ist", "1-1")] * 6
    assert set(list_pairs(rows, ["en", "de"])) == {
        ("menu", "Menü"),
        ("context menu", "Kontextmenü"),
    }


def test_french_term_is_singular_and_keeps_its_gender():
    lines = ["les chaînes latérales sont", "des chaînes latérales et", "ces chaînes latérales,"]
    assert list_term_counts(lines, "fr")["chaîne latérale"] == 3
