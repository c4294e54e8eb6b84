"""Translation from end to end, with a model of the model-written toy language."""

import json
import re
from unittest.mock import ANY

import pytest
from support.toy import generate_toy_pairs

import hybridmt
from hybridmt.systems.registry import NEURAL_SYSTEM_NAMES

SYSTEMS_AND_FLOWS = [
    ("smt", None),
    ("placeholder", "table"),
    ("placeholder", "smt"),
    ("hybrid", "table"),
    ("hybrid", "rerank"),
]


@pytest.fixture(scope="module")
def model(model_directory):
    with hybridmt.load(model_directory) as loaded_model:
        yield loaded_model


@pytest.mark.parametrize(("system", "flow"), SYSTEMS_AND_FLOWS)
def test_unseen_sentences_are_translated(model, system, flow):
    sources, references = zip(*generate_toy_pairs(40, 2), strict=True)
    outputs = map(str, model.translate(sources, system, flow=flow))
    correct_count = sum(map(str.__eq__, outputs, references))
    assert correct_count >= (20 if system == "smt" or flow == "rerank" else 38)


@pytest.mark.parametrize(("system", "flow"), SYSTEMS_AND_FLOWS)
def test_rare_word_and_code_are_reported_as_terms(model, system, flow):
    (result,) = model.translate(["Das Dichtung hier das Z99999 prüft."], system, flow=flow)
    assert [(term.source, term.target) for term in result.terms] == [
        ("Dichtung", "sealing ring"),
        ("Z99999", "Z99999"),
    ]
    assert result.terms[1].origin == "copy"


@pytest.mark.parametrize("system", ["smt", "placeholder", "hybrid"])
def test_hard_lines_lose_nothing(run_cli, model_directory, system):
    codes = [f"Q{index}x" for index in range(30)]
    lines = [
        "",
        "  ",
        "Das\rRohr\u2028hier\x85das\x0cHebel prüft.",
        "Das Rohr hier das Hebel prüft.",
        '<T1> <unk> <s> unkpos_1 foo@@ ||| a[0] & "quoted"',
        " , ".join(codes),
        " ".join(f"Das Rohr hier das W{index} prüft." for index in range(350)),
    ]
    options = "--model", model_directory, "--system", system
    result = run_cli("translate", *options, stdin="\ufeff" + "\r\n".join(lines))
    outputs = result.stdout.split("\n")
    assert result.status == 0
    assert len(outputs) == len(lines) + 1
    assert [line.strip() for line in outputs[:2]] == ["", ""]
    assert outputs[2] == outputs[3]
    for text in ("<", ">", "T1", "unk", "unkpos_1", "@", "|||", "a[0]", "&", '"', "quoted"):
        assert outputs[4].count(text) == lines[4].count(text), text
    assert sorted(re.findall(r"Q\d+x", outputs[5])) == sorted(codes)
    assert re.findall(r"W\d+", outputs[6]) == [f"W{index}" for index in range(350)]


@pytest.mark.parametrize("word", ["Udevadm", "Mkfifo"])
def test_word_without_a_translation_is_copied_and_flagged(model, word):
    (result,) = model.translate([f"Das {word} hier das Rohr prüft."], "hybrid")
    assert result.translation.count(word) == 1
    assert [(term.target, term.check) for term in result.terms] == [(word, ["untranslated"])]


def test_text_in_a_third_script_is_copied_without_a_flag(model):
    (result,) = model.translate(["Das автомобиль hier das Rohr prüft."], "hybrid")
    assert [(term.target, term.origin, term.check) for term in result.terms] == [
        ("автомобиль", "copy", [])
    ]


def test_jsonl_reports_each_term(run_cli, model_directory, tmp_path):
    (tmp_path / "in").write_text("Das Flansch hier das Rohr öffnet.\n", encoding="utf-16")
    options = "--jsonl", "-i", tmp_path / "in", "-o", tmp_path / "out", "--encoding", "utf-16"
    result = run_cli("translate", "--model", model_directory, "--system", "placeholder", *options)
    assert result.status == 0
    assert json.loads((tmp_path / "out").read_text(encoding="utf-8")) == {
        "source": "Das Flansch hier das Rohr öffnet.",
        "translation": "The flange here opens the pipe.",
        "terms": [
            {
                "source": "Flansch",
                "target": "flange",
                "origin": "table",
                "alternatives": ["Flansch"],
                "source_span": [4, 11],
                "target_span": [4, 10],
                "confidence": ANY,
                "check": [],
            }
        ],
    }


@pytest.mark.parametrize(("system", "min_code_lines"), [("nmt", 0), ("bpe", 0), ("posunk", 12)])
def test_baselines_learn_the_toy_language(model, system, min_code_lines):
    sources, references = zip(*generate_toy_pairs(40, 2), strict=True)
    correct_code_lines = 0
    for result, reference in zip(model.translate(sources, system), references, strict=True):
        if re.search(r"\d", reference):
            correct_code_lines += str(result) == reference
        else:
            assert str(result) == reference
    assert correct_code_lines >= min_code_lines


def test_control_tokens_in_the_input_are_text(model):
    (result,) = model.translate(["Das unkpos_1 hier das Rohr prüft."], "posunk")
    assert str(result) == "The unkpos_1 here checks the pipe."


def test_all_networks_have_one_size_and_update_count(model):
    records = [model.training(name) for name in NEURAL_SYSTEM_NAMES]
    keys = "arch", "encoder_layers", "width", "updates"
    assert len({tuple(record[key] for key in keys) for record in records}) == 1
    pair_counts = [record["pairs_seen"] for record in records]
    assert max(pair_counts) < 1.1 * min(pair_counts)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("translate --system rbmt", "no system 'rbmt'"),
        ("markup", "line 2: <n> is never closed"),
    ],
)
def test_mistake_gets_one_sentence(run_cli, model_directory, command, message):
    result = run_cli(*command.split(), "--model", model_directory, stdin="a\n<n>\n")
    assert result.status == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
