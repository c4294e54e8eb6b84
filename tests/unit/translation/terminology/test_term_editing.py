"""Tests of glossary terms in whole lines, with a system whose outputs are scripted."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from support.paths import STORED_MODEL_DIRECTORY

import hybridmt
from hybridmt.terms.german_nouns import Gender, analyze_noun
from hybridmt.text.processor import load_text_processor
from hybridmt.translation.checked_translator import CheckedTranslator
from hybridmt.translation.checks.checker import create_checker
from hybridmt.translation.checks.lexicon import PhraseTranslation
from hybridmt.translation.glossary import create_segment
from hybridmt.translation.layout.parser import create_layout_parser
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.results import Check, Translation
from hybridmt.translation.segmentation import Segmenter
from hybridmt.translation.terminology.german_gender import GenderEstimator
from hybridmt.translation.terminology.planner import TermPlanner

ENTRIES = [
    ("folder", "Mappe"),
    ("directory", "Verzeichnis"),
    ("sheet", "Arbeitsblatt"),
    ("cell", "Kästchen"),
    ("button", "Knopf"),
    ("customer", "Kunde"),
    ("name", "Name"),
    ("relative reference", "relativer Bezug"),
    ("hidden", "verborgen"),
    ("add", "anfügen"),
    ("blue", "blau"),
    ("phone", "iPhone"),
    ("pane", "Fensterchen", "exact"),
    ("Do not open the cover", "Deckel nicht öffnen"),
]


@dataclass
class ConstantTranslator:
    """Answers every request with `output`, in which no term is located."""

    segmenter: Segmenter
    output: str
    requests: list = field(default_factory=list)

    def translate_segments(self, segments, options):
        self.requests += segments
        return [Translation(segment.text, self.output, []) for segment in segments]


@pytest.fixture(scope="module")
def resources():
    return hybridmt.load(STORED_MODEL_DIRECTORY).resources


def create_processor(resources, languages):
    return load_text_processor(resources.text_processor.to_json() | {"languages": languages})


@pytest.fixture
def translate_line(resources):
    """A function that returns the result for a line, given the system's output for it."""

    def translate_with_output(line, output, entries=ENTRIES, languages=("en", "de")):
        processor = create_processor(resources, languages)
        checker = create_checker(resources, languages)
        statistics = resources.corpus_statistics
        parser = create_layout_parser(
            languages, processor, statistics, checker.protector.find_spans
        )
        system = ConstantTranslator(Segmenter(processor, resources.candidate_finder), output)
        translator = CheckedTranslator(
            system, checker, parser, is_neural=False, fallback_system=None
        )
        segment = create_segment(line, hybridmt.Glossary(entries), processor)
        (result,) = translator.translate_segments([segment], TranslationOptions())
        for term in result.terms:
            assert result.translation[slice(*term.target_span)] == term.target
        return result

    return translate_with_output


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("Size of the directory", "Größe des Verzeichnis", "Größe des Verzeichnisses"),
        ("Size of the button", "Größe der Knopf", "Größe des Knopfes"),
        (
            "Use a new sheet.",
            "Nutzen Sie eine neue Arbeitsblatt.",
            "Nutzen Sie ein neues Arbeitsblatt.",
        ),
        ("Press the button.", "Drücken Sie die Knopf.", "Drücken Sie den Knopf."),
        ("The button is red.", "Die Knopf ist rot.", "Der Knopf ist rot."),
        ("In the folder", "Im Mappe", "In der Mappe"),
        ("Go to the sheet.", "Gehe zur Arbeitsblatt.", "Gehe zum Arbeitsblatt."),
        ("Work with sheets", "Arbeit mit Arbeitsblätter", "Arbeit mit Arbeitsblättern"),
        ("Clear the cell.", "Leeren Sie die Kästchen.", "Leeren Sie das Kästchen."),
        ("Clear the cells.", "Leeren Sie das Kästchen.", "Leeren Sie die Kästchen."),
        ("Ask your customer.", "Fragen Sie Ihre Kunde.", "Fragen Sie Ihren Kunden."),
        ("With a relative reference", "Mit einer relativer Bezug", "Mit einem relativen Bezug"),
        ("In the hidden folder", "Im verborgen Mappe", "In der verborgenen Mappe"),
        ("The folder name", "Die Mappe Name", "Der Mappenname"),
        ("Open the target folder.", "Öffne den Ziel Mappe.", "Öffne die Zielmappe."),
        ("Add a row.", "anfügen Sie eine Zeile ein.", "Fügen Sie eine Zeile an."),
        ("Add a row.", "Anfügen eine Zeile.", "Fügen Sie eine Zeile an."),
        ("Blue is nice.", "blau ist schön.", "Blau ist schön."),
        ("Phone is on.", "iPhone ist an.", "iPhone ist an."),
        ("Size of the pane", "Größe der Fensterchen", "Größe des Fensterchen"),
        ("Do not open the cover!", "Sie Deckel nicht öffnen die", "Deckel nicht öffnen!"),
        ("_Folders", "", "_Mappen"),
        ("New fol&der", "Neuer Mappe", "&Neue Mappe"),
    ],
)
def test_german_term_is_fitted_into_the_sentence(translate_line, line, output, expected):
    result = translate_line(line, output)
    assert result.translation == expected
    assert Check.GLOSSARY not in {failure.check for failure in result.failed_checks}


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("A disk that holds the folders", "Eine Platte, die Mappen enthält"),
        ("Give the folder a title.", "Geben Sie der Mappe einen Titel."),
        ("The button Print", "Der Knopf Drucken"),
        ("The sheet to be used", "Das zu verwendende Arbeitsblatt"),
        ("In a very large folder", "In einer sehr großen Mappe"),
        ("Add a row", "Anfügen einer Zeile"),
        ("Add it.", "Fügen Sie es an."),
    ],
)
def test_correct_german_is_unchanged(translate_line, line, output):
    result = translate_line(line, output)
    assert result.translation == output
    assert Check.GLOSSARY not in {failure.check for failure in result.failed_checks}


def test_term_inside_a_derived_word_is_reported_missing(translate_line):
    result = translate_line("Set a border.", "Eine Umrandung setzen.", [("border", "Rand")])
    assert Check.GLOSSARY in {failure.check for failure in result.failed_checks}


@pytest.mark.parametrize(
    ("target", "article"), [("entry", "an"), ("user", "a"), ("hour", "an"), ("XML file", "an")]
)
def test_english_article_fits_the_term(translate_line, target, article):
    output = f"Use {'a' if article == 'an' else 'an'} {target}."
    result = translate_line("Nimm ein Ding.", output, [("Ding", target)], ("de", "en"))
    assert result.translation == f"Use {article} {target}."


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("Open the folder.", "Öffne den Ordner.", "Öffne die Mappe."),
        ("Open the folder.", "Öffne den Ordner Mappe.", "Öffne die Mappe."),
        ("A folder {Ordner}", "Eine Mappe {Ordner}", "Eine Mappe {Ordner}"),
        ("A folder or a binder", "Eine Mappe oder ein Ordner", "Eine Mappe oder ein Ordner"),
        ("Save the file.", "Sichere die Dateien.", "Sichere die file."),
    ],
)
def test_forbidden_word_is_replaced_if_every_repair_fails(translate_line, line, output, expected):
    entries = [("folder", "Mappe"), ("folder", "Ordner", "forbid"), ("binder", "Ordner")]
    result = translate_line(line, output, [*entries, ("file", "Datei", "forbid")])
    assert result.translation == expected


TABLE = {
    "table": [("tabelle", 0.7), ("tafel", 0.1)],
    "table of contents": [("inhaltsverzeichnis", 0.9)],
    "new table": [("neue tabelle", 0.9)],
}


@pytest.mark.parametrize(
    ("entry", "line", "is_repair", "expected"),
    [
        (("table", "Tabelle"), "A new table", False, []),
        (("table", "Tabelle"), "A new table", True, [("Tabelle",)]),
        (("table", "Tabelle", "exact"), "A new table", False, [("Tabelle",)]),
        (("table", "Mappe", "suggest"), "A new table", False, [("Mappe",)]),
        (("table", "Mappe", "suggest"), "A table of contents", False, []),
        (("table", "Tabelle", "forbid"), "A new table", False, []),
        (("table", "Tabelle", "forbid"), "A new table", True, [("tafel",)]),
    ],
)
def test_planner_forces_what_the_table_would_not_write(resources, entry, line, is_repair, expected):
    lexicon = SimpleNamespace(
        list_translations=lambda tokens: [
            PhraseTranslation(tuple(text.split()), probability, 10)
            for text, probability in TABLE.get(" ".join(tokens), [])
        ],
        is_source_content_word=lambda word: len(word) > 2,
        is_target_stop_word=lambda word: False,
    )
    processor = create_processor(resources, ("en", "de"))
    segment = create_segment(line, hybridmt.Glossary([entry]), processor)
    constraints = TermPlanner(lexicon, processor).plan_request(segment, is_repair).constraints
    assert [constraint.translations for constraint in constraints] == expected
    assert all(constraint.is_forced for constraint in constraints)


def test_corpus_decides_the_gender_that_the_forms_leave_open():
    noun = analyze_noun("Nebensemester")
    lexicon = SimpleNamespace(
        target_words=["hauptsemester"],
        count_target_phrase=lambda words: int(words == ["das", "hauptsemester"]),
    )
    assert noun.genders[0] is Gender.MASCULINE
    assert GenderEstimator(lexicon).list_genders(noun) == (Gender.NEUTER,)


@pytest.mark.parametrize(
    ("line", "expected_tokens", "expected_span"),
    [("Die XML-Datei fehlt", "die xml -datei fehlt", (2, 3)), ("Die Datei", "die datei", (1, 2))],
)
def test_token_is_cut_at_a_term_inside_it(resources, line, expected_tokens, expected_span):
    processor = resources.text_processor
    segment = create_segment(line, hybridmt.Glossary({"Datei": "dossier"}), processor)
    tokenized, (term,) = Segmenter(processor, resources.candidate_finder).tokenize_segment(segment)
    assert (" ".join(tokenized.tokens), term.span) == (expected_tokens, expected_span)
