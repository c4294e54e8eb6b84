"""The ZIP container of DOCX files: sources, limits and corrupt data."""

import gzip
import io
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from support.documents import SOURCE_SENTENCE, TARGET_SENTENCE, create_scripted_translator
from support.office import create_docx, create_run, read_parts, translate_bytes

from hybridmt import InputError
from hybridmt.documents.directory import DirectoryTranslator

DOCUMENT = create_docx(f"<w:p>{create_run(SOURCE_SENTENCE)}</w:p>")


def add_part(data, name, content=b"", compression=ZIP_DEFLATED, declared_size=None):
    stream = io.BytesIO(data)
    with ZipFile(stream, "a", compression) as archive:
        archive.writestr(name, content)
        if declared_size is not None:
            archive.getinfo(name).file_size = declared_size
    return stream.getvalue()


def test_directory_with_plain_and_compressed_documents_is_translated(tmp_path):
    source_directory = tmp_path / "in"
    source_directory.mkdir()
    (source_directory / "a.DOCX").write_bytes(DOCUMENT)
    (source_directory / "b.docx.gz").write_bytes(gzip.compress(DOCUMENT))
    translator = create_scripted_translator()
    DirectoryTranslator(translator, source_directory, tmp_path / "out", "1").translate_files()
    output = (tmp_path / "out" / "a.DOCX").read_bytes()
    assert TARGET_SENTENCE in read_parts(output)["word/document.xml"].decode()
    assert gzip.decompress((tmp_path / "out" / "b.docx.gz").read_bytes()) == output


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (b"", "cannot be read as DOCX"),
        (DOCUMENT[:-40], "cannot be read as DOCX"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password, or has the format of Word 97-2003"),
        (add_part(b"", "content.xml"), "without a Word document"),
        (create_docx("<w:p>"), r"\(word/document.xml\) cannot be read as XML"),
        (add_part(DOCUMENT, "Word/Document.xml"), "two parts have the same name"),
        (add_part(DOCUMENT, "a.bin", compression=ZIP_BZIP2), "a.bin .* not compressed by Deflate"),
        (add_part(DOCUMENT, "a.bin", bytes(10**6), declared_size=10), "Bad CRC"),
        (add_part(DOCUMENT, "a.bin", declared_size=1 << 30), "over 1,024 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_package_is_rejected_without_output(tmp_path, data, expected_message):
    (tmp_path / "a.docx").write_bytes(data)
    output = io.BytesIO()
    with pytest.raises(InputError, match=rf"a\.docx.*{expected_message}"):
        create_scripted_translator().translate_document(tmp_path / "a.docx", output)
    assert output.getvalue() == b""


@pytest.mark.parametrize(
    ("limit", "expected_message"),
    [
        ("docx.MAX_TEXT_MEGABYTES", "over 0 MB of text and markup"),
        ("docx_package.MAX_PACKAGE_MEGABYTES", "over 0 MB of content"),
        ("docx_package.MAX_PART_COUNT", "3 parts, over the limit of 0"),
        ("docx_package._MAX_DIRECTORY_BYTES", "directory is too large"),
    ],
)
def test_limit_is_checked_before_any_translation(monkeypatch, limit, expected_message):
    monkeypatch.setattr(f"hybridmt.formats.documents.{limit}", 0)
    with pytest.raises(InputError, match=expected_message):
        translate_bytes(DOCUMENT, "docx", create_scripted_translator(pytest.fail))
