"""`mark` and `restore` around an external NMT engine."""

import json
import random

import pytest
import torch
from support.toy import generate_toy_pairs

import hybridmt

LINE = "Das Flansch hier das Z77 prüft."
EXPECTED = "The flange here checks the Z77."


def train_marian(sources, targets):
    """A tiny MarianMT of Hugging Face's transformers, which knows nothing of terms."""
    from transformers import MarianConfig, MarianMTModel

    words = ["</s>", "<pad>", *sorted({w for line in sources + targets for w in line.split()})]

    def encode_batch(lines, padding=1):
        rows = [torch.tensor([*map(words.index, line.split()), 0]) for line in lines]
        return torch.nn.utils.rnn.pad_sequence(rows, True, padding)

    torch.manual_seed(0)
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}
    config = MarianConfig(
        vocab_size=len(words), d_model=48, dropout=0.0, scale_embedding=True, init_std=0.1,
        eos_token_id=0, forced_eos_token_id=0, pad_token_id=1, decoder_start_token_id=1,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )  # fmt: skip
    engine = MarianMTModel(config)
    optimizer = torch.optim.Adam(engine.parameters(), 3e-3)
    inputs, labels = encode_batch(sources), encode_batch(targets, -100)
    for rows in torch.randint(len(sources), (200, 32)):
        engine(inputs[rows], inputs[rows] != 1, labels=labels[rows]).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    def translate(lines):
        rows = engine.eval().generate(encode_batch(lines), max_new_tokens=12).tolist()
        return "".join(" ".join(words[s] for s in row if s > 1) + "\n" for row in rows)

    return translate


def test_mark_and_restore_work_around_a_real_engine(run_cli, model_directory, tmp_path):
    files, terms = (tmp_path / "marked.de", tmp_path / "marked.en"), ("--terms", tmp_path / "terms")
    assert run_cli("mark", "--model", model_directory, "--corpus", *files).status == 0
    engine = train_marian(*(path.read_text("utf-8").splitlines() for path in files))
    sources, targets = zip(*generate_toy_pairs(20, 2), (LINE, EXPECTED), strict=True)
    marked = run_cli(
        "mark", "--model", model_directory, *terms, stdin="\n".join(sources)
    ).stdout.splitlines()
    assert marked[-1] == "das <T1> hier das <T2> prüft ."
    result = run_cli("restore", "--model", model_directory, *terms, stdin=engine(marked))
    assert (tuple(result.stdout.splitlines()), result.stderr) == (targets, "")


@pytest.mark.parametrize(
    ("output", "repairs"),
    [
        ("the < t1 > here checks the T2 .", []),
        ("the &lt;T1&gt; here checks the <T2>.", []),
        ("the <T1> here checks the <T3> .", ["invented <T3>", "lost <T2>"]),
        ("the <T1> here checks the <T1> .", ["doubled <T1>", "lost <T2>"]),
        ("the <T1> <T1> here checks the <T2> .", ["doubled <T1>"]),
        ("the flange here checks the <T2> .", ["lost <T1>"]),
        ("the here checks the <T2> .", ["lost <T1>"]),
    ],
)
def test_engine_errors_are_repaired_and_reported(
    run_cli, model_directory, tmp_path, output, repairs
):
    options = "--model", model_directory, "--terms", tmp_path / "terms"
    run_cli("mark", *options, stdin=LINE)
    result = run_cli("restore", *options, "--jsonl", stdin=output)
    record = json.loads(result.stdout)
    assert (record["translation"], record.get("repairs", [])) == (EXPECTED, repairs)
    assert all(repair in result.stderr for repair in repairs)
    flagged = sum("repaired" in term["check"] for term in record["terms"])
    assert flagged == sum("lost" in repair for repair in repairs)


@pytest.mark.parametrize("seed", range(5))
def test_every_term_comes_out_once_whatever_the_engine_writes(model_directory, seed):
    model, rng = hybridmt.load(model_directory), random.Random(seed)
    codes = [f"Q{n}x" for n in range(rng.randint(1, 20))]
    glossary = hybridmt.Glossary([("Hebel", "<T1> Handle")])
    marked = model.mark([" , ".join([*codes, "Hebel", "<T2>"])], glossary=glossary)
    words = [*str(marked[0]).split(), "<T99>", "the"]
    (result,) = model.restore([" ".join(rng.choices(words, k=rng.randrange(30)))], marked)
    assert all(str(result).count(text) == 1 for text in [*codes, "<T1> Handle", "T2"])


def test_lines_that_do_not_match_the_term_file_are_refused(run_cli, model_directory, tmp_path):
    options = "--model", model_directory, "--terms", tmp_path / "terms"
    assert run_cli("mark", *options, stdin=f"{LINE}\n\n").stdout.count("\n") == 2
    for text, message in (("a\n", "fewer lines"), ("a\n\nb\n", "more lines")):
        assert message in run_cli("restore", *options, "-o", tmp_path / "out", stdin=text).stderr
    assert not (tmp_path / "out").exists()
    (tmp_path / "terms").write_text("{}\n")
    assert "terms, line 1: this is not" in run_cli("restore", *options, stdin="a\n").stderr
