"""Translation of directories, with a scripted translator."""

import hashlib
import stat
from dataclasses import replace

import pytest
from support.documents import FAILING_WORD, create_scripted_translator, translate_by_rule

from hybridmt import InputError
from hybridmt.documents.directory import DirectoryTranslator
from hybridmt.documents.journal import JOURNAL_FILE


def write_files(directory, texts_by_name):
    for name, text in texts_by_name.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_visible_files(directory):
    paths = (path for path in directory.rglob("[!.]*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def translate_directory(source, target, model_version="1", protected_paths=(), **settings):
    translator = create_scripted_translator(**settings)
    DirectoryTranslator(
        translator, source, target, model_version, protected_paths
    ).translate_files()
    return translator.summary


@pytest.fixture
def source(tmp_path):
    write_files(tmp_path / "in", {"a.txt": "Rohr\n"})
    return tmp_path / "in"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "out"


def test_only_supported_visible_files_are_translated(source, target):
    names = ["sub/b.de", "c.en", "d.rst", "e.json", ".hidden/f.txt"]
    write_files(source, dict.fromkeys(names, "Hebel\n"))
    translate_directory(source, target)
    assert read_visible_files(target) == {"a.txt": "pipe\n", "sub/b.de": "lever\n"}


def record_batches(source, target, **settings):
    batches = []

    def translate_lines(lines):
        batches.append(list(lines))
        return list(map(translate_by_rule, lines))

    translator = replace(create_scripted_translator(**settings), translate_lines=translate_lines)
    DirectoryTranslator(translator, source, target, "1").translate_files()
    return batches, translator.summary


def test_small_files_share_one_batch(source, target):
    catalog = 'msgid "das Rohr"\nmsgstr ""\n'
    write_files(source, {"b.md": "Das **Hebel**\n\nRohr\n", "c.po": catalog, "d.xlf": "<broken"})
    batches, summary = record_batches(source, target)
    assert batches == [["Rohr", "Das Hebel", "das Rohr"]]
    assert (target / "b.md").read_text() == "The **lever**\n\npipe\n"
    assert (summary.written_file_count, summary.translated_segment_count) == (3, 4)
    assert len(summary.failures) == 1


def test_batch_omits_finished_files_and_those_with_edited_outputs(source, target):
    write_files(source, {"b.txt": "Hebel\n"})
    translate_directory(source, target)
    write_files(target, {"b.txt": "edited\n"})
    write_files(source, {"c.txt": "Das\n", "d.txt": "hier\n"})
    assert record_batches(source, target)[0] == [["Das", "hier"]]


def test_consistent_files_are_translated_separately(source, target):
    write_files(source, {"b.txt": "Hebel\n"})
    assert record_batches(source, target, consistent=True)[0] == [["Rohr"], ["Hebel"]]


def test_directory_without_supported_file_is_rejected(tmp_path, target):
    write_files(tmp_path / "json", {"a.json": "Rohr\n"})
    with pytest.raises(InputError, match="no file with a supported suffix"):
        translate_directory(tmp_path / "json", target)


def test_second_run_repeats_only_incomplete_and_changed_files(source, target):
    write_files(source, {"b.txt": f"{FAILING_WORD}\n", "c.txt": "Rohr\n"})
    translate_directory(source, target)
    write_files(source, {"c.txt": "Hebel\n"})
    summary = translate_directory(source, target)
    assert (summary.resumed_file_count, summary.written_file_count) == (1, 2)
    assert (target / "c.txt").read_text() == "lever\n"


@pytest.mark.parametrize("change", [{"model_version": "2"}, {"beam": 2}])
def test_other_model_or_settings_invalidate_outputs(source, target, change):
    translate_directory(source, target)
    summary = translate_directory(source, target, **change)
    assert (summary.written_file_count, summary.failures) == (1, [])


def test_edited_output_is_preserved(source, target):
    translate_directory(source, target)
    write_files(target, {"a.txt": "Edited\n"})
    (failure,) = translate_directory(source, target).failures
    assert "edited" in failure.partition("a.txt")[2]
    assert "--overwrite" in failure
    assert (target / "a.txt").read_text() == "Edited\n"


def test_output_edited_during_translation_is_preserved(source, target):
    def edit_output_and_translate(line):
        write_files(target, {"a.txt": "Edited\n"})
        return translate_by_rule(line)

    summary = translate_directory(source, target, translate_line=edit_output_and_translate)
    assert len(summary.failures) == 1
    assert (target / "a.txt").read_text() == "Edited\n"


def test_overwrite_replaces_edited_output_and_keeps_its_permissions(source, target):
    write_files(target, {"a.txt": "Edited\n"})
    (target / "a.txt").chmod(0o640)
    translate_directory(source, target, overwrite=True)
    assert (target / "a.txt").read_text() == "pipe\n"
    assert stat.S_IMODE((target / "a.txt").stat().st_mode) == 0o640


@pytest.mark.parametrize(("output_name", "jsonl"), [("a.txt", False), ("a.txt.jsonl", True)])
def test_output_in_released_journal_is_replaceable(source, target, output_name, jsonl):
    output_hash = hashlib.sha256(b"('a.txt',)Old output\n").hexdigest()
    write_files(target, {output_name: "Old output\n", JOURNAL_FILE: f"\n{'0' * 64} {output_hash}"})
    assert translate_directory(source, target, jsonl=jsonl).failures == []
    assert "pipe" in (target / output_name).read_text()


def test_output_directory_may_contain_source_directory(source, tmp_path):
    assert translate_directory(source, tmp_path).failures == []
    assert read_visible_files(tmp_path) == {"a.txt": "pipe\n", "in/a.txt": "Rohr\n"}


def test_nested_output_directory_is_not_read_as_input(source):
    translate_directory(source, source / "out")
    translate_directory(source, source / "out")
    assert read_visible_files(source) == {"a.txt": "Rohr\n", "out/a.txt": "pipe\n"}


def test_output_is_never_written_into_source_directory(source, tmp_path):
    write_files(source, {"in/a.txt": "Hebel\n", "in/b.txt": "Hebel\n"})
    expected_files = read_visible_files(source)
    summary = translate_directory(source, tmp_path, overwrite=True)
    assert ["among the inputs" in failure for failure in summary.failures] == [True, True]
    assert read_visible_files(source) == expected_files


def test_output_never_replaces_file_that_an_input_links_to(source, target):
    write_files(target, {"a.txt": "Hebel\n"})
    (source / "b.txt").symlink_to(target / "a.txt")
    translate_directory(source, target, overwrite=True)
    assert read_visible_files(target) == {"a.txt": "Hebel\n", "b.txt": "lever\n"}


def test_output_never_replaces_protected_path(source, target):
    write_files(target, {"a.txt": "Rohr\ttube\n"})
    protected_paths = [target / "a.txt"]
    summary = translate_directory(source, target, protected_paths=protected_paths, overwrite=True)
    assert len(summary.failures) == 1
    assert (target / "a.txt").read_text() == "Rohr\ttube\n"
