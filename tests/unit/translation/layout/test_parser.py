"""Splitting a line into parts and assembling it again. The samples are model-written."""

import pickle
import random
import re
import time

import pytest
from support.layout import assemble_line, create_parser, create_term, list_part_texts

from hybridmt.text.spans import Span
from hybridmt.translation.results import Check, CheckFailure, Translation

FRAGMENTS = [
    *("Open", "the", "file", "SAVE", "FILE", "GRÖSSE", "&Print", "E&xit", "_Open", "文件(&F)"),
    *("R&D", "%s", "3 mm", "`a (b`", "- ", "2. ", "(i) ", "【0005】", "<b>", "</b>", "<p>", "</p>"),
    *("{n, plural, one {", "} other {", "}}", "#", '"Close it."', "(see it.)", "😀"),
    *('"', "„", "“", "(", ")", ".", "\t", "  ", "\u00a0"),
]


def translate_identically(text):
    spans = [match.span() for match in re.finditer(r"[^\W_]+", text)]
    return Translation(text, text, [create_term(text, span, text, span) for span in spans])


def fold_word(text):
    return re.sub("[&_]", "", text).casefold()


@pytest.mark.parametrize(
    ("line", "outputs", "expected"),
    [
        ("  Enter your name: ", ["Name:"], "  Name: "),
        ("\tName\t\tSize \t42 %\t-", ["A", "B", "C"], "\tA\t\tB \tC\t-"),
        ("<p>One.</p> <p>Two.</p>", ["Eins.", "Zwei."], "<p>Eins.</p> <p>Zwei.</p>"),
        ("Open\tDie Datei ist leer.", ["Öffnen"], "Öffnen\tDie Datei ist leer."),
    ],
)
def test_whitespace_and_columns_are_literal(line, outputs, expected):
    assert assemble_line(line, outputs) == expected


@pytest.mark.parametrize("line", ["", " \t ", "-----", "* * *", "😀 …", "Die Datei ist leer."])
def test_line_without_translatable_text_is_unchanged(line):
    assert assemble_line(line, []) == line


@pytest.mark.parametrize("separator", "\r\f\v\x85\u2028\u2029")
def test_line_separator_gives_one_output_line(separator):
    line = f"{separator}- Open{separator}it \t{separator}Save{separator}"
    assert list_part_texts(line) == ["Open it", "Save"]
    assert assemble_line(line, ["A", "B"]) == "- A \t B"


@pytest.mark.parametrize("line", ["a) Type", "(Type)", "Type\tB", "&Type"])
def test_whole_span_is_not_cut(line):
    assert list_part_texts(line, whole_spans=[Span(0, len(line))]) == [line]


def test_glossary_match_is_translated_in_target_language_text():
    assert list_part_texts("Die Datei ist leer.", whole_spans=[Span(4, 9)]) != []


@pytest.mark.parametrize(
    ("line", "expected"),
    [("(used here)", True), ("a) a housing", True), ("- Open", False), ("open it", False)],
)
def test_lower_case_part_inside_layout_is_a_continuation(line, expected):
    assert create_parser().parse_line(line).parts[0].is_continuation is expected


def test_line_span_maps_to_the_text_of_its_part():
    part = create_parser().parse_line("- &Open file\tx").parts[0]
    assert part.to_text_span(Span(8, 12)) == (5, 9)
    assert part.to_text_span(Span(8, 14)) is None


def test_failure_span_maps_to_the_line():
    layout = create_parser().parse_line("- &Open file")
    failure = CheckFailure(Check.OMISSION, "missing", Span(5, 9))
    result = layout.assemble([Translation("Open file", "Öffnen", [], failed_checks=[failure])])
    assert result.failed_checks[0].source_span == (8, 12)


def test_identity_translation_round_trips_with_valid_term_spans():
    rng = random.Random(16)
    parser = create_parser("de de")
    for _ in range(3000):
        fragments = rng.choices(FRAGMENTS, k=rng.randint(0, 7))
        line = "".join(fragment + rng.choice(["", " ", " "]) for fragment in fragments)
        layout = pickle.loads(pickle.dumps(parser.parse_line(line)))
        translations = [translate_identically(part.text) for part in layout.parts]
        result = layout.assemble(translations)
        assert (result.source, result.translation) == (line, line)
        original_terms = [term for translation in translations for term in translation.terms]
        for term, original in zip(result.terms, original_terms, strict=True):
            assert line[slice(*term.source_span)] == term.source
            assert line[slice(*term.target_span)] == term.target
            if "(&F)" not in term.source + term.target:
                assert fold_word(term.source) == fold_word(original.source), line
                assert fold_word(term.target) == fold_word(original.target), line


@pytest.mark.parametrize(
    "unit", ["(", "- ", "<b>", "<b ", "{n, plural, one {", "&a", "/", " ", "A", "a-", "'", '"a." ']
)
def test_long_line_is_parsed_in_linear_time(unit):
    line = unit * (20_000 // len(unit)) + "A&b_ </b>"
    start_time = time.process_time()
    layout = create_parser("en en").parse_line(line)
    result = layout.assemble([Translation(part.text, part.text, []) for part in layout.parts])
    assert result.translation == line
    assert time.process_time() - start_time < 2
