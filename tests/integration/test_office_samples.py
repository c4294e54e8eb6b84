"""Round trips of real DOCX and patent files, which are not part of the repository."""

import lzma
import os
from pathlib import Path

import pytest
from support.office import (
    create_copying_translator,
    describe_docx,
    describe_patent,
    swap_ascii_case,
    translate_bytes,
)
from support.paths import SHARED_DIRECTORY

SAMPLE_DIRECTORY = Path(
    os.environ.get("HYBRIDMT_OFFICE_SAMPLES", SHARED_DIRECTORY / "data" / "patent-xml")
)
SAMPLE_PATHS = sorted(path for path in SAMPLE_DIRECTORY.rglob("*") if path.is_file())


@pytest.mark.skipif(not SAMPLE_PATHS, reason="needs ../shared or HYBRIDMT_OFFICE_SAMPLES")
@pytest.mark.parametrize("path", SAMPLE_PATHS, ids=lambda path: path.name)
def test_rewritten_sample_is_equivalent(path):
    source = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    is_docx = source.startswith(b"PK")
    translator = create_copying_translator(swap_ascii_case)
    output = translate_bytes(source, "docx" if is_docx else "xml", translator)
    describe_document = describe_docx if is_docx else describe_patent
    assert describe_document(output) == describe_document(source)
