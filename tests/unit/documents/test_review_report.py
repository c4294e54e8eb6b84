"""The review report and the counts of failed checks, with a scripted translator."""

import io
import json
from dataclasses import replace

import pytest
from support.documents import (
    FAILING_WORD,
    FAILURE_MESSAGE,
    FLAGGED_WORD,
    XLIFF_1_TEMPLATE,
    XLIFF_2_TEMPLATE,
    create_scripted_translator,
    translate_by_rule,
)

from hybridmt import InputError, TermReport
from hybridmt.documents.directory import DirectoryTranslator
from hybridmt.text.spans import Span

FLAGGED_LINE = f"Rohr {FLAGGED_WORD}"


@pytest.fixture
def report_path(tmp_path):
    return tmp_path / "report.jsonl"


def read_entries(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def translate_document(path, text, **settings):
    path.write_text(text)
    translator = create_scripted_translator(**settings)
    with translator.open_report() as write_review_entry:
        translator.translate_document(path, io.BytesIO(), write_review_entry)
    return translator.summary


def test_only_flagged_lines_are_listed(tmp_path, report_path):
    translate_document(tmp_path / "a.txt", f"Rohr\n{FLAGGED_LINE}\n", report=report_path)
    failure = {"check": "negation", "message": FAILURE_MESSAGE, "source_span": [5, 10]}
    assert read_entries(report_path) == [
        {
            "file": str(tmp_path / "a.txt"),
            "line": 2,
            "source": FLAGGED_LINE,
            "translation": f"pipe {FLAGGED_WORD}",
            "terms": [],
            "failed_checks": [failure],
        }
    ]


def test_term_is_listed_only_if_it_is_flagged(tmp_path, report_path):
    def translate_with_term(line):
        flags = ["composed"] if line == "Hebel" else []
        term = TermReport(line, "x", "table", [], Span(0, 4), Span(0, 4), 0.5, flags)
        return replace(translate_by_rule(line), terms=[term])

    summary = translate_document(
        tmp_path / "a.txt", "Rohr\nHebel\n", translate_line=translate_with_term, report=report_path
    )
    (entry,) = read_entries(report_path)
    assert (entry["source"], entry["failed_checks"]) == ("Hebel", [])
    assert summary.flagged_segment_count == 0


def test_line_that_exceeds_a_limit_is_listed(tmp_path, report_path):
    translate_document(tmp_path / "a.txt", FAILING_WORD, report=report_path)
    (entry,) = read_entries(report_path)
    assert entry["failed_checks"][0]["message"] == "Left untranslated: scripted failure."


@pytest.mark.parametrize(
    ("name", "template", "expected_location"),
    [
        ("a.xlf", XLIFF_1_TEMPLATE.format('<trans-unit id="u">{}</trans-unit>'), (4, "u")),
        (
            "a.xlf",
            XLIFF_2_TEMPLATE.format('<unit id="u"><segment/><segment id="s">{}</segment></unit>'),
            (2, "u/s"),
        ),
        ("a.tmx", '<tmx><tu tuid="u">\n<tuv lang="de"><seg>{}</seg></tuv></tu></tmx>', (2, "u")),
        ("a.xml", '<p id="u">{}</p>', (1, "u")),
    ],
    ids=["xliff 1", "xliff 2", "tmx", "xml"],
)
def test_entry_locates_its_unit(tmp_path, report_path, name, template, expected_location):
    document = template.format(f"<source>{FLAGGED_LINE}</source>")
    translate_document(tmp_path / name, document, xpath="//p", report=report_path)
    (entry,) = read_entries(report_path)
    assert (entry["line"], entry["unit"]) == expected_location


def test_segment_counts_once_for_each_check(tmp_path):
    document = f"<d><p>{FLAGGED_LINE} {FLAGGED_LINE}<br/>{FLAGGED_LINE}</p><p>Rohr</p></d>"
    summary = translate_document(tmp_path / "a.xml", document, xpath="//p")
    assert (summary.translated_segment_count, summary.flagged_segment_count) == (2, 1)
    assert summary.failed_check_counts == {"negation": 1}


@pytest.fixture
def translate_directory(tmp_path, report_path):
    """A function that translates tmp_path/in, which has a flagged line in a.txt and in b.txt."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text(f"{FLAGGED_LINE}\n")
    (tmp_path / "in/b.txt").write_text(f"Hebel {FLAGGED_WORD}\n")

    def translate_files(report=report_path, **settings):
        translator = create_scripted_translator(report=report, **settings)
        DirectoryTranslator(translator, tmp_path / "in", tmp_path / "out", "1").translate_files()
        return translator.summary

    return translate_files


def read_sources(report_path):
    return [entry["source"].split()[0] for entry in read_entries(report_path)]


def test_resumed_run_reports_the_files_of_the_interrupted_run(
    translate_directory, report_path, monkeypatch
):
    monkeypatch.setattr("hybridmt.documents.prefetching._GROUP_BYTES_PER_WORKER", 1)

    def interrupt_at_second_file(line):
        if "Hebel" in line:
            raise KeyboardInterrupt
        return translate_by_rule(line)

    with pytest.raises(KeyboardInterrupt):
        translate_directory(translate_line=interrupt_at_second_file)
    assert not report_path.exists()
    assert translate_directory().resumed_file_count == 1
    assert read_sources(report_path) == ["Rohr", "Hebel"]


def test_changed_and_deleted_files_lose_their_entries(translate_directory, tmp_path, report_path):
    translate_directory()
    (tmp_path / "in/a.txt").write_text("Rohr\n")
    (tmp_path / "in/b.txt").unlink()
    translate_directory()
    assert read_sources(report_path) == []


def test_files_of_a_run_without_a_report_are_reported(translate_directory, report_path):
    translate_directory(report=None)
    translate_directory()
    assert read_sources(report_path) == ["Rohr", "Hebel"]


def test_another_report_path_needs_no_new_translation(translate_directory, tmp_path):
    translate_directory()
    assert translate_directory(report=tmp_path / "in/other.jsonl").resumed_file_count == 2
    assert read_sources(tmp_path / "in/other.jsonl") == ["Rohr", "Hebel"]


def test_keep_numbers_makes_outputs_out_of_date(translate_directory):
    translate_directory()
    assert translate_directory(keep_numbers=True).resumed_file_count == 0


def test_file_with_an_edited_output_keeps_its_entries(translate_directory, tmp_path, report_path):
    translate_directory()
    (tmp_path / "out/a.txt").write_text("Edited\n")
    assert len(translate_directory().failures) == 1
    assert read_sources(report_path) == ["Rohr", "Hebel"]


def test_malformed_file_has_no_entries(translate_directory, tmp_path, report_path):
    unit = f"<trans-unit><source>{FLAGGED_LINE}</source></trans-unit>"
    (tmp_path / "in/c.xlf").write_text(XLIFF_1_TEMPLATE.format(unit)[:-10])
    assert len(translate_directory().failures) == 1
    assert read_sources(report_path) == ["Rohr", "Hebel"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in/a.txt", "same file as the input"),
        ("out/b.txt", "same file as the output"),
        ("in/new.txt", "would be among the inputs"),
    ],
)
def test_report_is_neither_input_nor_output(translate_directory, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        translate_directory(report=tmp_path / name, overwrite=True)
    assert not (tmp_path / "out").exists()
