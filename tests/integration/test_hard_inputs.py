"""Each command that reads text, on files as people save them and on syntax-like text."""

import gzip
import json
import re
import unicodedata

import pytest
from support.toy import generate_toy_pairs

import hybridmt
from hybridmt.text.escaping import escape_text

SYNTAX_LIKE_LINES = [
    "pH < 7 & T > 5",
    "input | output",
    "left ||| right",
    'a[0] "quoted"',
    "<T1> <unk> <s> unkpos_1 foo@@",
    "=1+1 <script>",
]
PAIRS = [
    (source.lower().replace(".", " ."), target.lower().replace(".", " ."))
    for source, target in generate_toy_pairs(12, 4)
]
TEXTS = {
    "a.de": [source for source, _ in PAIRS],
    "a.en": [target for _, target in PAIRS],
    "links": ["0-0 1-1 2-2 3-4 4-5 5-3 6-6"] * len(PAIRS),
}
FILTER_COMMANDS = {
    "translate": "translate --model MODEL --system hybrid -i a.de",
    "tokenize": "tokenize --model MODEL -i a.de",
    "detokenize": "detokenize --model MODEL -i a.en --source a.de",
    "mark": "mark --model MODEL --terms out/terms -i a.de",
    "restore": "restore --model MODEL --terms TERMS -i a.en",
    "markup": "markup --model MODEL -i a.de",
    "fill": "fill --model MODEL -i a.de",
    "moses": "moses -f INI -i a.de",
    "entropy": "entropy a.de -i a.de",
    "align": "align a.de a.en",
    "symmetrize": "symmetrize links links",
}
OTHER_COMMANDS = {
    "analyze": "analyze --model MODEL -i a.de --reference a.en",
    "terms": "terms a.de a.en --min-count 1",
    "compare": "compare --model MODEL a.de a.en --systems smt --output b=a.en --out out",
    "phrases": "phrases a.de a.en links --out out",
    "lm": "lm a.de",
    "tune": "tune a.de a.en -f INI --rounds 1",
    "train": "train a.de a.en --dev a.de a.en --model out --systems smt",
}
COMMANDS = FILTER_COMMANDS | OTHER_COMMANDS


@pytest.fixture(scope="module")
def model_paths(model_directory, tmp_path_factory):
    model, directory = hybridmt.load(model_directory), tmp_path_factory.mktemp("hard")
    marked = model.mark(TEXTS["a.de"])
    (directory / "terms").write_text("".join(f"{line.to_json()}\n" for line in marked))
    return {
        "MODEL": model_directory,
        "INI": model.export(directory / "moses"),
        "TERMS": directory / "terms",
    }


@pytest.fixture
def run_command(run_cli, model_paths, tmp_path_factory, monkeypatch):
    """Runs a command on the texts as `encode_file` writes them, and returns all that it made."""

    def run_command(name, encode_file=lambda name, text: text.encode(), *options):
        monkeypatch.chdir(directory := tmp_path_factory.mktemp("work"))
        (directory / "out").mkdir()
        for file, lines in TEXTS.items():
            (directory / file).write_bytes(
                encode_file(file, "".join(f"{line}\n" for line in lines))
            )
        result = run_cli(
            *(model_paths.get(word, word) for word in COMMANDS[name].split()), *options
        )
        artifacts = [
            gzip.decompress(path.read_bytes()) for path in sorted(directory.glob("out/*.gz"))
        ]
        artifacts += [path.read_bytes() for path in sorted(directory.glob("out/table-*/cells.bin"))]
        if name == "compare" and not result.status:
            systems = json.loads((directory / "out/report.json").read_text())["systems"]
            return result._replace(stdout=""), [scores["chrf"] for scores in systems.values()]
        return result, artifacts

    return run_command


def encode_as_windows_file(name, text):
    decomposed = unicodedata.normalize("NFD", text)
    decomposed = re.sub(" (hier|here) ", "\xa0\\1\u3000", decomposed)
    return ("\ufeff" + decomposed.replace("\n", "\r\n")[:-2]).encode()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_from_windows_gives_what_a_clean_one_does(run_command, name):
    (clean, expected), (saved, artifacts) = (
        run_command(name),
        run_command(name, encode_as_windows_file),
    )
    assert (
        (clean.status, saved.status) == (0, 0)
        and (clean.stdout or expected)
        and artifacts == expected
    )
    assert saved.stdout == clean.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_bytes_that_are_not_utf_8_are_named_with_the_remedy(run_command, name):
    result, _ = run_command(name, lambda _, text: text.encode().replace(b"\n", b"\n\xe9", 1))
    assert result.status == 1 and re.search(
        r"(a\.de|a\.en|links), line 2.*-encoding", result.stderr
    )


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"train", "tune", "terms", "align"}))
def test_another_encoding_can_be_named(run_command, name):
    clean, other = (
        run_command(name),
        run_command(name, lambda _, t: t.encode("utf-16"), "--encoding", "utf-16"),
    )
    assert (other[0].stdout, other[1]) == (clean[0].stdout, clean[1])


@pytest.mark.parametrize("name", FILTER_COMMANDS)
def test_only_a_line_feed_ends_a_line_and_a_blank_one_stays_blank(run_command, name):
    def encode_file(file, text):
        lines = text.split("\n")
        for index, separator in enumerate("\r\u2028\x85\f" * (file != "links")):
            lines[index] = lines[index].replace(" ", separator, 1)
        lines[5] = ""
        return "\n".join(lines).encode()

    lines = run_command(name, encode_file)[0].stdout.split("\n")
    assert len(lines) == len(PAIRS) + 1 and all(lines[:5]) and (name == "restore" or not lines[5])


@pytest.mark.parametrize(
    "name", [name for name, line in COMMANDS.items() if "a.de" in line and "a.en" in line]
)
def test_texts_of_different_lengths_are_refused_with_both_counts(run_command, name):
    result, _ = run_command(name, lambda file, text: (text + "end\n" * (file == "a.en")).encode())
    assert result.status == 1 and {"12", "13"} <= set(re.findall(r"\d+", result.stderr))


def test_syntax_like_text_goes_through_a_whole_moses_pipeline(run_cli, tmp_path):
    source, target, model = tmp_path / "a.de", tmp_path / "a.en", ("--model", tmp_path / "m")
    source.write_text("".join(f"Rohr {line}\n" for line in SYNTAX_LIKE_LINES))
    expected = "".join(f"Pipe {line}\n" for line in SYNTAX_LIKE_LINES)
    target.write_text(expected)
    assert run_cli("train", source, target, *model, "--systems", "smt").status == 0
    assert run_cli("translate", *model, "-i", source).stdout == expected
    ini = run_cli("export", *model, "--out", tmp_path / "moses").stdout.strip()
    text = run_cli("tokenize", *model, "-i", source).stdout
    assert not set("<>|[]") & set(text)
    for step in (
        ("markup", *model),
        ("moses", "-f", ini, "-xml-input", "exclusive"),
        ("fill", *model),
    ):
        text = run_cli(*step, stdin=text).stdout
    assert run_cli("detokenize", *model, "--source", source, stdin=text).stdout == expected


def test_syntax_like_text_survives_mark_and_restore(run_cli, model_directory, tmp_path):
    options, text = (
        ("--model", model_directory, "--terms", tmp_path / "terms"),
        "\n".join([*SYNTAX_LIKE_LINES, ""]),
    )
    marked = run_cli("mark", *options, stdin=text).stdout
    assert run_cli("restore", *options, stdin=marked).stdout.lower() == text.lower()


def test_syntax_like_text_breaks_no_table_of_the_single_steps(run_cli, tmp_path):
    text, links = tmp_path / "text", tmp_path / "links"
    text.write_text("".join(f"{line}\n" for line in SYNTAX_LIKE_LINES))
    links.write_text(run_cli("align", text, text).stdout)
    assert run_cli("phrases", text, text, links, "--out", tmp_path / "out").status == 0
    rows = gzip.decompress((tmp_path / "out/phrase-table.gz").read_bytes()).decode().splitlines()
    assert len({row.count("|||") for row in rows}) == 1 and any(
        escape_text("|||") in r for r in rows
    )
    words = re.findall(r"(?m)^\S+\t(\S+)(?:\t\S+)?$", run_cli("lm", text, "--order", 2).stdout)
    assert words.count("<s>") == words.count("<unk>") == 1 and escape_text("<s>") in words
    assert run_cli("entropy", text, stdin="|||\n<s>\n").stdout.split()[1::4] == ["1", "1"]


@pytest.mark.parametrize("name", ["tokenize", "mark", "markup", "fill", "moses"])
def test_a_paragraph_of_two_thousand_words_is_not_cut_off(run_command, name):
    result, _ = run_command(name, lambda _, text: (text.replace("\n", " ") * 25).encode())
    assert (
        result.stdout.count("\n") == 1
        and len(re.findall(r"\b(?:hier|here)\b", result.stdout)) == 300
    )
