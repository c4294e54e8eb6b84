"""List markers and paragraph numbers. The samples are model-written."""

import pytest
from support.layout import assemble_line, list_part_texts

MARKERS = "- • * # ## > a) (a) (i) iv. B. 2. 12) 1.2 1.2.3 1.2. [0005] 【0005】 ①".split()


@pytest.mark.parametrize("marker", [*MARKERS, "- [x]", "1. a)"])
def test_marker_is_output_as_typed(marker):
    assert assemble_line(f"{marker}  Close it", ["Schließen"]) == f"{marker}  Schließen"
    assert list_part_texts(f"{marker} Close it") == ["Close it"]


@pytest.mark.parametrize(
    ("line", "languages"),
    [
        ("-5 is the minimum", "en de"),
        ("--all lists them", "en de"),
        ("1.5 mm is enough", "en de"),
        ("2.4 GHz band", "en de"),
        ("1.2.3 is the version", "en de"),
        ("#include it", "en de"),
        ("E. coli grows", "en de"),
        ("3. Mai ist ein Feiertag", "de en"),
        ("2. Auflage", "de-CH en"),
        ("1.000 Dateien", "de en"),
        ("z. B. eine Datei", "de en"),
        ("2. kapitola", "cs en"),
        ("1、2、3 是数字", "zh en"),
    ],
)
def test_start_of_a_sentence_is_not_a_marker(line, languages):
    assert list_part_texts(line, languages) == [line]


def test_german_list_number_is_a_marker():
    assert list_part_texts("2. Schließen Sie es", "de en") == ["Schließen Sie es"]


@pytest.mark.parametrize("marker", ["【0005】", "1.", "（1）", "1、"])
@pytest.mark.parametrize(("languages", "separator"), [("zh en", " "), ("zh ja", "")])
def test_space_follows_a_marker_in_a_spaced_target_language(marker, languages, separator):
    assert assemble_line(f"{marker}关闭窗口。", ["X"], languages) == f"{marker}{separator}X"
