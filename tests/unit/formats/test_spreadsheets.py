import pytest

from hybridmt.errors import InputError
from hybridmt.formats.spreadsheets import read_columns, write_rows

# The complement of the production "Char" in XML 1.0, section 2.2.
FORBIDDEN_CONTROLS = "".join(chr(code) for code in range(0x20) if chr(code) not in "\t\n\r")
FORBIDDEN_CODE_POINTS = "".join(map(chr, [*range(0xD800, 0xE000), 0xFFFE, 0xFFFF]))

with_each_format = pytest.mark.parametrize("name", ["sheet.xlsx", "sheet.csv", "sheet.tsv"])


@with_each_format
def test_characters_forbidden_in_xml_are_removed(tmp_path, name):
    text = f"a{FORBIDDEN_CONTROLS}b{FORBIDDEN_CODE_POINTS}c\U00020bb7"
    write_rows(tmp_path / name, [("Count", "Text"), (3, text)])
    rows = read_columns(tmp_path / name, ["text", "count"], "utf-8")
    assert rows == [(2, ["a bc\U00020bb7", "3"])]


def test_formula_is_escaped_after_forbidden_characters_are_removed(tmp_path):
    write_rows(tmp_path / "sheet.tsv", [("\uffff=A1",)])
    assert (tmp_path / "sheet.tsv").read_text() == "'=A1\n"


@with_each_format
def test_user_file_is_replaced_only_with_overwrite(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write_rows(tmp_path / name, [("text",), ("new",)])
    assert (tmp_path / name).read_text() == "mine"
    write_rows(tmp_path / name, [("text",), ("new",)], overwrite=True)
    assert read_columns(tmp_path / name, ["text"], "utf-8") == [(2, ["new"])]


def test_missing_header_is_reported(tmp_path):
    (tmp_path / "sheet.csv").write_text("1,good\n")
    with pytest.raises(InputError, match="no header row with the columns id and score"):
        read_columns(tmp_path / "sheet.csv", ["id", "score"], "utf-8")
