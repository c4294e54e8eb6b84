"""Reading other tools' translations."""

import json

import pytest

from hybridmt.errors import InputError
from hybridmt.evaluation.system_output import SystemOutput, read_system_output

LANGUAGES = ("de", "en")


def test_repairs_of_restore_take_precedence_over_term_flags():
    repaired_term = {"check": ["repaired"], "origin": "table"}
    records = [
        {"translation": "a", "terms": [repaired_term], "repairs": ["first", "second"]},
        {"translation": "b", "terms": [repaired_term, {"check": [], "origin": "copy"}]},
    ]
    assert SystemOutput(records).count_repairs() == 3


@pytest.mark.parametrize(
    "record",
    ["text", {"translation": 1}, {"translation": "a", "terms": [{"check": []}]}],
    ids=["string", "number", "term-without-origin"],
)
def test_malformed_jsonl_is_refused(tmp_path, record):
    path = tmp_path / "output.jsonl"
    path.write_text(json.dumps(record) + "\n")
    with pytest.raises(InputError, match="not in the format that --jsonl writes"):
        read_system_output(path, "utf-8", LANGUAGES)


def test_structured_file_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="is an HTML document"):
        read_system_output(tmp_path / "output.html", "utf-8", LANGUAGES)
