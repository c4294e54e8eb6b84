"""Keyboard accelerator marks. The samples are model-written."""

import pytest
from support.layout import assemble_line, list_part_texts


@pytest.mark.parametrize(
    ("languages", "line", "text", "output", "expected"),
    [
        ("en de", "Print &Preview", "Print Preview", "Druckvorschau", "&Druckvorschau"),
        ("en de", "Save &As...", "Save As...", "Datei als...", "Datei &als..."),
        ("en de", "_Open", "Open", "Dokument öffnen", "D_okument öffnen"),
        ("en de", "~Save %s", "Save %s", "%s ablegen", "%s ~ablegen"),
        ("en de", "E&xit", "Exit", "Beenden", "&Beenden"),
        ("en de", "&SAVE FILE", "save file", "Datei speichern", "DATEI &SPEICHERN"),
        ("zh en", "文件(&F)...", "文件...", "Open file...", "Open &file..."),
        ("en ja", "&Open PDF...", "Open PDF...", "PDFを開く...", "PDFを開く(&O)..."),
    ],
)
def test_mark_moves_to_a_letter_of_the_output(languages, line, text, output, expected):
    assert list_part_texts(line, languages) == [text]
    assert assemble_line(line, [output], languages) == expected


@pytest.mark.parametrize(
    "line",
    [
        *("R&D", "Q&A", "AT&T", "Save &amp; close", "Save & close", "Use drag&drop", "a=1&b=2"),
        *("Use file_name", "Use __init__", "Use _this_ now", "Call _start", "Use ~5 mm"),
        *("Open ~/file", "Use `x &file y`", "&Open or &Save"),
    ],
)
def test_other_use_of_a_mark_is_not_an_accelerator(line):
    assert list_part_texts(line) == [line]
