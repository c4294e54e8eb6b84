"""Seeded corruption of the files that our own parsers read. HYBRIDMT_FUZZ multiplies the rounds.

Also run these tests on a build with bounds checks; see docs/architecture.md.
"""

import io
import os
import random
import re
import shutil

import pytest
from support.samples import generate_sentences

from hybridmt.formats.arpa import write_arpa
from hybridmt.lm.estimation import estimate_language_model
from hybridmt.text.corpus import Corpus

ROUND_COUNT = 60 * int(os.environ.get("HYBRIDMT_FUZZ", 1))
SPECIAL_TOKENS = [
    *rb"""||| | 0-9 9-0 -1 0 nan inf -inf 1e999 99999999999 <s> </s> <unk> = [ ] < > / " & || \data\
    \end\ \2-grams: ngram <wall/> <zone> </zone> </n> prob="0" path=. 0-300 order=1 <UNK>
    1e-7 , 0,1 a|b iARPA [weight-t] [ttable-file] lambda=0 components=TM""".split(),
    *(b"", b"\n", b"\r", b"\t", b"\0", b"\xff", b"\xe2\x80\xa8", b"w1 " * 300),
]
MOSES_INI = """[mapping]
0 T 0
[distortion-limit]
6
[feature]
UnknownWordPenalty
WordPenalty
Distortion
PhraseDictionaryMemory name=TM num-features=2 path=table table-limit=5
LexicalReordering name=LR num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering
KENLM name=LM path=arpa order=3
[weight]
WordPenalty0= -1
Distortion0= 0.3
TM= 0.2 0.2
LR= 0.1 0.1 0.1 0.1 0.1 0.1
LM= 0.5
"""
LEGACY_INI = """[input-factors]
0
1
[ttable-file]
0 0 0 2 table
[ttable-limit]
5
[lmodel-file]
1 0 3 arpa
0 0 2 arpa
[lmodel-oov-feature]
1
[distortion-file]
0-0 msd-bidirectional-fe 6 reordering
[weight-d]
0.3 0.1 0.1 0.1 0.1 0.1 0.1
[weight-l]
0.5 -1 0.2
[weight-t]
0.2 0.2
[weight-w]
-1
"""
MULTI_MODEL_INI = """[mapping]
0 T 3
1 T 4
[feature]
PhraseDictionaryCompact name=A tuneable=false num-features=2 path=table.minphr table-limit=1
PhraseDictionaryMemory name=C tuneable=false num-features=3 path=counts
PhraseDictionaryMemory name=T tuneable=false num-features=1 path=targets
PhraseDictionaryMultiModel name=M num-features=2 mode=interpolate lambda=1,2 components=A,A
PhraseDictionaryMultiModelCounts name=N components=C target-table=T lex-e2f=lex lex-f2e=lex
[weight]
M= 0.2 0.2
N= 0.2 0.2 0.2 0.2
"""
MARKUP = 'a <zone> <n translation="w1||w2 w3" prob="0.5||0.2">b c</n> <wall/> a </zone> d b\n'
PHRASE_PAIRS = [
    ("a", "w1", "0-0"),
    ("a", "w2 w0", "0-1"),
    ("a b", "w3 w1", "1-0 0-1"),
    ("b", "w3", "0-0"),
]


def corrupt_data(data, rng):
    """Apply one to three random mutations to the tokens of `data`."""
    tokens = re.split(rb"([ \n\t=])", data)
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(tokens))
        other_index = rng.randrange(len(tokens))
        match rng.choice(["insert", "replace", "copy", "duplicate", "delete"]):
            case "insert":
                tokens.insert(index, rng.choice(SPECIAL_TOKENS))
            case "replace":
                tokens[index] = rng.choice(SPECIAL_TOKENS)
            case "copy":
                tokens[index] = tokens[other_index]
            case "duplicate":
                tokens[index:index] = tokens[other_index : other_index + rng.randrange(40)]
            case "delete":
                tokens[index : index + rng.choice([1, 4, len(tokens)])] = [b""]
    return b"".join(tokens)


def has_output_or_error_message(result, expected_line_count):
    """Return whether a command wrote `expected_line_count` lines, or failed with a message."""
    if result.status != 0:
        return result.status == 1 and result.stderr.splitlines()[-1].startswith("hybridmt: ")
    return result.stdout.count("\n") == expected_line_count


@pytest.fixture(scope="module")
def valid_files():
    """The contents of a small Moses model and of an input for it, by file name."""
    arpa_stream = io.BytesIO()
    corpus = Corpus.from_sentences(generate_sentences(1, sentence_count=6, vocabulary_size=4))
    write_arpa(estimate_language_model(corpus, 3), arpa_stream)
    phrase_table = ""
    reordering_table = ""
    for source, target, links in PHRASE_PAIRS:
        phrase_table += f"{source} ||| {target} ||| 0.5 0.25 ||| {links} ||| 2 2 1\n"
        reordering_table += f"{source} ||| {target} ||| 0.6 0.2 0.2 0.6 0.2 0.2\n"
    return {
        "table": phrase_table.encode(),
        "reordering": reordering_table.encode(),
        "arpa": arpa_stream.getvalue(),
        "moses.ini": MOSES_INI.encode(),
        "legacy.ini": LEGACY_INI.encode(),
        "multi.ini": MULTI_MODEL_INI.encode(),
        "table.minphr": b"\0",
        "counts": phrase_table.replace("0.5 0.25", "1 2 2").encode(),
        "targets": b"w1 ||| X ||| 2\n",
        "lex": b"w1 a 1 2\na w1 1 2\nw2 NULL 1 4\n",
        "input": MARKUP.encode(),
    }


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("ini_name", "corrupt_name"),
    [
        *(("moses.ini", name) for name in ("table", "reordering", "arpa", "moses.ini", "input")),
        *(("legacy.ini", name) for name in ("legacy.ini", "arpa")),
        *(("multi.ini", name) for name in ("multi.ini", "counts", "lex")),
    ],
)
def test_decoder_translates_or_reports_error(
    run_cli, valid_files, tmp_path, ini_name, corrupt_name
):
    for name, data in valid_files.items():
        (tmp_path / name).write_bytes(data)
    command = "moses", "-f", tmp_path / ini_name, "-xml-input", "inclusive", "-t"
    assert run_cli(*command, stdin=MARKUP).status == 0
    for seed in range(ROUND_COUNT if ini_name == "moses.ini" else ROUND_COUNT // 3):
        data = corrupt_data(valid_files[corrupt_name], random.Random(seed))
        (tmp_path / corrupt_name).write_bytes(data)
        input_data = (tmp_path / "input").read_bytes()
        line_count = len(re.findall(rb".*\n|.+", input_data))
        assert has_output_or_error_message(run_cli(*command, stdin=input_data), line_count), seed


def test_corrupt_alignment_is_symmetrized_or_reported(run_cli, tmp_path):
    links = b"0-0 1-2 2-1\n\n1-1 0-3\n"
    (tmp_path / "valid").write_bytes(links)
    for seed in range(ROUND_COUNT):
        (tmp_path / "corrupt").write_bytes(corrupt_data(links, random.Random(seed)))
        result = run_cli("symmetrize", tmp_path / "valid", tmp_path / "corrupt")
        assert has_output_or_error_message(result, 3), seed


def test_flipped_bit_in_index_is_reported_or_has_no_effect(run_cli, tmp_path):
    corpus_path = tmp_path / "corpus"
    corpus_path.write_text("".join(" ".join(words) + "\n" for words in generate_sentences(2)))
    phrases = "w0\nw1 w0\n"
    expected = run_cli("entropy", corpus_path, "--save", tmp_path / "index", stdin=phrases).stdout
    for seed in range(ROUND_COUNT):
        rng = random.Random(seed)
        directory = shutil.copytree(tmp_path / "index", tmp_path / "copy", dirs_exist_ok=True)
        path = rng.choice([path for path in sorted(directory.iterdir()) if path.stat().st_size])
        data = bytearray(path.read_bytes())
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        result = run_cli("entropy", directory, stdin=phrases)
        if result.stdout != expected:
            assert has_output_or_error_message(result, 0), seed
            assert str(directory) in result.stderr, seed
