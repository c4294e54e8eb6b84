"""Translating documents from the command line with a trained model. Samples are model-written."""

import pytest
from support.documents import (
    SOURCE_SENTENCE,
    TARGET_SENTENCE,
    XLIFF_1_TEMPLATE,
    find_element_contents,
)

OVERLONG_LINE = "x" * 200_001


@pytest.fixture
def run_translate(run_cli, model_directory):
    def run_with_placeholder_system(*arguments):
        return run_cli(
            "translate", "--model", model_directory, "--system", "placeholder", *arguments
        )

    return run_with_placeholder_system


@pytest.mark.parametrize(
    ("source", "expected_target"),
    [
        ('Das Rohr hier das <g id="1">Hebel</g> <g id="2">prüft</g>.',
         'The pipe here <g id="2">checks</g> the <g id="1">lever</g>.'),
        ('<x id="1"/>Das Rohr hier das <x id="2"/> prüft.<x id="3"/>',
         '<x id="1"/>The pipe here checks the <x id="2"/>.<x id="3"/>'),
        ('Das Rohr hier das <bpt id="1">&lt;b&gt;</bpt>Hebel<ept id="1">&lt;/b&gt;</ept> prüft.',
         'The pipe here checks the <bpt id="1">&lt;b&gt;</bpt>lever<ept id="1">&lt;/b&gt;</ept>.'),
        (f' <mrk mtype="x-a">{SOURCE_SENTENCE}</mrk>  <mrk mtype="x-b">{SOURCE_SENTENCE}</mrk>\n',
         f' <mrk mtype="x-a">{TARGET_SENTENCE}</mrk>  <mrk mtype="x-b">{TARGET_SENTENCE}</mrk>\n'),
        ('Das Rohr hier das H<g id="1">2</g>O prüft.',
         'The pipe here checks the H<g id="1">2</g>O.'),
        ('Das Rohr hier das <mrk mtype="protected">Hebel</mrk> prüft.',
         'The pipe here checks the <mrk mtype="protected">Hebel</mrk>.'),
        (f'<g id="1">{SOURCE_SENTENCE} Das <g id="2">Kessel</g> hier das Rohr öffnet.</g>',
         f'<g id="1">{TARGET_SENTENCE} The <g id="2">boiler</g> here opens the pipe.</g>'),
    ],
    ids=["reordered", "variable", "code pair", "sentences", "within word", "protected", "nested"],
)  # fmt: skip
def test_inline_tags_enclose_translated_words(run_translate, tmp_path, source, expected_target):
    unit = f'<trans-unit id="1"><source>{source}</source></trans-unit>'
    (tmp_path / "a.xlf").write_text(XLIFF_1_TEMPLATE.format(unit), "utf-8")
    result = run_translate("-i", tmp_path / "a.xlf")
    assert result.status == 0, result.stderr
    assert find_element_contents("source", result.stdout) == [source]
    assert find_element_contents("target", result.stdout) == [expected_target]


@pytest.fixture
def source_directory(tmp_path):
    """An undecodable file, one with an overlong line, a valid file and two unsupported ones."""
    directory = tmp_path / "in"
    (directory / "sub").mkdir(parents=True)
    (directory / "a.txt").write_bytes(b"\xff")
    (directory / "b.txt").write_text(f"{OVERLONG_LINE}\n{SOURCE_SENTENCE}\n", "utf-8")
    (directory / "sub/c.de").write_text(f"{SOURCE_SENTENCE} {SOURCE_SENTENCE}\r\n", "utf-8-sig")
    (directory / "d.png").write_bytes(b"\x89")
    (directory / "e.json").write_text('["Rohr"]')
    return directory


def test_directory_translation_continues_after_failures(run_translate, source_directory, tmp_path):
    target = tmp_path / "out"
    result = run_translate("-i", source_directory, "-o", target)
    assert result.status == 3
    assert "a.txt, line 1: " in result.stderr
    assert "b.txt, line 1 is left untranslated" in result.stderr
    assert "d.png is skipped" in result.stderr
    assert "e.json is skipped: it is a JSON file" in result.stderr
    assert not (target / "a.txt").exists()
    assert (target / "b.txt").read_text() == f"{OVERLONG_LINE}\n{TARGET_SENTENCE}\n"
    assert (target / "sub/c.de").read_text() == f"{TARGET_SENTENCE} {TARGET_SENTENCE}\n"


def test_directory_translation_resumes_after_correction(run_translate, source_directory, tmp_path):
    target = tmp_path / "out"
    run_translate("-i", source_directory, "-o", target)
    completed_inode = (target / "sub/c.de").stat().st_ino
    for name in ("a.txt", "b.txt"):
        (source_directory / name).write_text(SOURCE_SENTENCE, "utf-8")
    assert run_translate("-i", source_directory, "-o", target).status == 0
    assert (target / "sub/c.de").stat().st_ino == completed_inode
    for name in ("a.txt", "b.txt"):
        assert (target / name).read_text() == f"{TARGET_SENTENCE}\n"


def test_output_never_replaces_glossary(run_translate, tmp_path):
    glossary_path = tmp_path / "glossary.tsv"
    glossary_path.write_text("Rohr\ttube\n")
    result = run_translate("--glossary", glossary_path, "-o", glossary_path, "--overwrite")
    assert result.status == 1
    assert glossary_path.read_text() == "Rohr\ttube\n"
