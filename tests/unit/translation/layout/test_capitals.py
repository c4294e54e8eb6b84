"""Parts that are typed in capitals. The samples are model-written."""

import pytest
from support.layout import assemble_line, list_part_texts


@pytest.mark.parametrize(
    ("languages", "line", "text", "output", "expected"),
    [
        ("en de", "DO NOT CLOSE.", "do not close.", "Nicht schließen.", "NICHT SCHLIESSEN."),
        ("en de", "OPEN A PDF FILE", "open a PDF file", "PDF-Datei", "PDF-DATEI"),
        ("en de", "COPY A TO B", "copy A to B", "A nach B", "A NACH B"),
        ("en de", "USE 3 mm %s", "use 3 mm %s", "Nimm 3 mm %s", "NIMM 3 mm %s"),
        ("en de", "USE `git add`", "use `git add`", "Nimm `git add`", "NIMM `git add`"),
        ("en tr", "DELETE", "delete", "Satırı sil", "SATIRI SİL"),
        ("tr en", "İŞLEM SAYISI", "işlem sayısı", "Job limit", "JOB LIMIT"),
        ("de en", "GRÖSSE", "größe", "Size", "SIZE"),
    ],
)
def test_capitals_are_translated_as_ordinary_text(languages, line, text, output, expected):
    assert list_part_texts(line, languages) == [text]
    assert assemble_line(line, [output], languages) == expected


@pytest.mark.parametrize("line", ["PDF, XML", "MAX_FILE_SIZE", "Do NOT close", "OPEN 文件", "A"])
def test_acronyms_and_mixed_case_are_not_in_capitals(line):
    assert list_part_texts(line) == [line]
    assert assemble_line(line, ["Text"]) == "Text"
