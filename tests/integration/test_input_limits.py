"""Input beyond the documented limits, in a process with limits on its memory and CPU time."""

import gzip
import io
import resource
import subprocess
import sys
import zipfile

import pytest
from openpyxl import Workbook
from support.paths import DATA_DIRECTORY

MODEL_DIRECTORY = DATA_DIRECTORY / "format1" / "model"
MAX_MEMORY_BYTES = 1 << 30
MAX_CPU_SECONDS = 60
DEPTH_MESSAGE = "Excessive depth in document"
XLIFF_START = b'<xliff version="1.2"><file><body><trans-unit id="1"><source>'
XLIFF_END = b"</source></trans-unit></body></file></xliff>"


def create_huge_gzip(prefix, repeated_bytes):
    """Return gzip data that decompresses to `prefix` and ten gigabytes of `repeated_bytes`."""
    member = gzip.compress(repeated_bytes * (10**7 // len(repeated_bytes)))
    return gzip.compress(prefix) + member * 1000


def create_nested_entity_xliff():
    """Return an XLIFF file with an entity that expands to 10**10 words."""
    declarations = '<!ENTITY a0 "Rohr">'
    for level in range(10):
        references = f"&a{level};" * 10
        declarations += f'<!ENTITY a{level + 1} "{references}">'
    return f"<!DOCTYPE xliff [{declarations}]>".encode() + XLIFF_START + b"&a10;" + XLIFF_END


def create_workbook(row_xml, repeat_count=1):
    """Return a one-entry glossary with `repeat_count` copies of `row_xml` added to its sheet."""
    workbook = Workbook()
    workbook.active.append(["Rohr", "tube"])
    original_data = io.BytesIO()
    workbook.save(original_data)
    modified_data = io.BytesIO()
    with (
        zipfile.ZipFile(original_data) as original,
        zipfile.ZipFile(modified_data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as modified,
    ):
        for name in original.namelist():
            head, closing_tag, tail = original.read(name).partition(b"</sheetData>")
            inserted_rows = [row_xml] * repeat_count if closing_tag else []
            with modified.open(name, "w") as member:
                member.writelines([head, *inserted_rows, closing_tag, tail])
    return modified_data.getvalue()


def create_wide_workbook():
    """Return a glossary with 10,000 rows that have an empty cell in the last possible column."""
    rows = (b'<row r="%d"><c r="XFD%d"/></row>' % (number, number) for number in range(2, 10_000))
    return create_workbook(b"".join(rows))


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))


def run_limited_translation(*options):
    command = [sys.executable, "-m", "hybridmt", "translate", "--model", MODEL_DIRECTORY]
    result = subprocess.run(
        [*command, "--system", "smt", "--threads", "1", *options],
        input="Rohr\n",
        capture_output=True,
        text=True,
        preexec_fn=set_resource_limits,
    )
    assert "Traceback" not in result.stderr
    return result


@pytest.mark.parametrize(
    ("name", "create_data", "expected_status", "message"),
    [
        ("a.txt.gz", lambda: create_huge_gzip(b"", b"Rohr "), 1, "over 10,000,000 characters"),
        ("a.txt", lambda: b"Rohr " * 10**6, 3, "over 200,000 characters"),
        ("a.xlf.gz", lambda: create_huge_gzip(XLIFF_START, b"<g>"), 1, DEPTH_MESSAGE),
        ("a.xlf.gz", lambda: create_huge_gzip(XLIFF_START, b"Rohr "), 1, "over 128 MB"),
        ("a.xlf.gz", lambda: create_huge_gzip(XLIFF_START, b"<!---->"), 1, "3,000,000 tags"),
        ("a.xlf", lambda: XLIFF_START + b"<g>" * 300, 1, "maximum depth of 256"),
        ("a.xlf", create_nested_entity_xliff, 1, "amplification"),
    ],
)
def test_oversized_input_is_reported(tmp_path, name, create_data, expected_status, message):
    (tmp_path / name).write_bytes(create_data())
    result = run_limited_translation("-i", tmp_path / name)
    assert result.returncode == expected_status
    assert message in result.stderr


@pytest.mark.parametrize(
    ("row_xml", "repeat_count", "message"),
    [
        (b" " * 10**6, 270, "over 256 MB"),
        (b'<row r="2000000000"/>', 1, "more rows"),
        (b"<row><c", 1, "not an XLSX workbook"),
    ],
    ids=["size", "row-count", "syntax"],
)
def test_oversized_or_invalid_workbook_is_rejected(tmp_path, row_xml, repeat_count, message):
    (tmp_path / "glossary.xlsx").write_bytes(create_workbook(row_xml, repeat_count))
    result = run_limited_translation("--glossary", tmp_path / "glossary.xlsx")
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "create_data", "expected"),
    [
        ("wide.xlsx", create_wide_workbook, "tube"),
        ("long-term.tsv", lambda: b"Rohr " * 10**5 + b"\tx", "pipe"),
    ],
)
def test_extreme_glossary_is_read_within_limits(tmp_path, name, create_data, expected):
    (tmp_path / name).write_bytes(create_data())
    result = run_limited_translation("--glossary", tmp_path / name)
    assert (result.returncode, result.stdout.lower()) == (0, f"{expected}\n")


def test_decoder_rejects_line_over_word_limit(run_cli, tmp_path):
    ini_path = run_cli("export", "--model", MODEL_DIRECTORY, "--out", tmp_path).stdout.strip()
    result = run_cli("moses", "-f", ini_path, stdin="rohr\n" + "rohr " * 20_001)
    assert (result.status, result.stdout) == (1, "pipe \n")
    assert "line 2: " in result.stderr
    assert "20,000 words" in result.stderr
