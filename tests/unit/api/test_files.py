"""What `translate_files` may overwrite, and what it refuses. Uses the stored toy model."""

import io
import stat

import pytest
from support.documents import XLIFF_1_TEMPLATE, find_element_contents
from support.paths import DATA_DIRECTORY

import hybridmt
from hybridmt import InputError

XLIFF = XLIFF_1_TEMPLATE.format('<trans-unit id="1"><source>Rohr</source></trans-unit>')


@pytest.fixture(scope="module")
def model():
    with hybridmt.load(DATA_DIRECTORY / "format1" / "model") as stored_model:
        yield stored_model


@pytest.fixture
def translate(model):
    def translate_with_smt(source, target, protected_paths=(), **settings):
        settings = hybridmt.FileSettings("smt", **settings)
        return hybridmt.translate_files(
            model, source, target, settings, protected_paths=protected_paths
        )

    return translate_with_smt


@pytest.fixture
def source(tmp_path):
    (tmp_path / "job.xlf").write_text(XLIFF)
    return tmp_path / "job.xlf"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "job.en.xlf"


def read_targets(path):
    return [text.lower() for text in find_element_contents("target", path.read_text())]


def test_unedited_output_is_replaced(translate, source, target):
    translate(source, target)
    source.write_text(XLIFF.replace("Rohr", "Hebel"))
    translate(source, target)
    assert read_targets(target) == ["lever"]


def test_post_edited_output_is_rejected_before_translation(
    translate, model, source, target, monkeypatch
):
    translate(source, target)
    edited_text = target.read_text().replace("</target>", " edited</target>")
    target.write_text(edited_text)
    monkeypatch.setattr(model, "translate_lines", lambda *_: pytest.fail("the model was used"))
    with pytest.raises(InputError, match=r"job\.en\.xlf .*edited.*--overwrite"):
        translate(source, target)
    assert target.read_text() == edited_text


def test_stream_input_does_not_replace_existing_file(translate, target):
    target.write_text("Notes\n")
    with pytest.raises(InputError, match="--overwrite"):
        translate(io.BytesIO(b"Rohr\n"), target)
    assert target.read_text() == "Notes\n"


def test_overwrite_replaces_existing_file_and_keeps_its_permissions(translate, source, target):
    target.write_text("Notes\n")
    target.chmod(0o600)
    translate(source, target, overwrite=True)
    assert read_targets(target) == ["pipe"]
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["a.txt", "."], ids=["file", "directory"])
def test_output_never_replaces_source(translate, tmp_path, name, overwrite):
    (tmp_path / "a.txt").write_text("Rohr\n")
    with pytest.raises(InputError, match="same file as the input"):
        translate(tmp_path / name, tmp_path / name, overwrite=overwrite)
    assert (tmp_path / "a.txt").read_text() == "Rohr\n"


def test_output_never_replaces_file_of_input_stream(translate, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("Rohr\n")
    with path.open("rb") as stream, pytest.raises(InputError, match="same file as the input"):
        translate(stream, path, overwrite=True)
    assert path.read_text() == "Rohr\n"


def test_output_never_replaces_protected_path(translate, source, target):
    target.write_text("Rohr\ttube\n")
    with pytest.raises(InputError, match="same file as the input"):
        translate(source, target, protected_paths=[target], overwrite=True)
    assert target.read_text() == "Rohr\ttube\n"


def test_xliff_is_filled_in_place(translate, source):
    translate(source, source)
    assert read_targets(source) == ["pipe"]


def test_xliff_filled_in_place_does_not_become_replaceable(translate, source):
    translate(source, source)
    with pytest.raises(InputError, match="--overwrite"):
        translate(io.BytesIO(b"Hebel\n"), source)


@pytest.mark.parametrize("suffix", ["rst", "mo", "json", "mdx", "tsv"])
def test_unsupported_type_is_rejected_without_output(translate, tmp_path, target, suffix):
    source = tmp_path / f"a.{suffix}"
    source.write_text("Rohr\n")
    with pytest.raises(InputError, match=rf"a\.{suffix} is .*--format text"):
        translate(source, target)
    assert not target.exists()


def test_format_text_translates_unsupported_type_as_lines(translate, tmp_path):
    (tmp_path / "a.md").write_text("Rohr\n")
    output = io.BytesIO()
    translate(tmp_path / "a.md", output, format="text")
    assert output.getvalue().lower() == b"pipe\n"


def test_directory_cannot_be_written_to_stream(translate, tmp_path):
    with pytest.raises(InputError, match="specify an output directory"):
        translate(tmp_path, io.BytesIO())


@pytest.mark.parametrize("name", ["job.xlf", "job.en.xlf", "glossary.tsv"])
def test_report_never_replaces_an_input_or_the_output(translate, source, target, tmp_path, name):
    with pytest.raises(InputError, match="is the same file as"):
        translate(
            source, target, [tmp_path / "glossary.tsv"], report=tmp_path / name, overwrite=True
        )
    assert source.read_text() == XLIFF
    assert not target.exists()


def test_edited_report_is_replaced_only_with_overwrite(translate, source, target, tmp_path):
    report_path = tmp_path / "report.html"
    translate(source, target, report=report_path)
    translate(source, target, report=report_path)
    report_path.write_text("My comments")
    with pytest.raises(InputError, match="was edited"):
        translate(source, target, report=report_path)
    translate(source, target, report=report_path, overwrite=True)
    assert report_path.read_text().startswith("<!doctype html>")
