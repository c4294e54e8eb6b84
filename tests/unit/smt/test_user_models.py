"""The variants of a Moses model that users have, decoded through `hybridmt moses`.

The toy model is model-written, and the expected scores are calculated from its numbers.
"""

import gzip
import math
import random
import struct
from collections import Counter

import numpy as np
import pytest

from hybridmt.cli.main import main
from hybridmt.formats.arpa import read_arpa
from hybridmt.formats.kenlm_binary import write_probing_model
from hybridmt.formats.moses_encoding import decode_bytes, encode_text
from hybridmt.formats.moses_ini import MosesIni, parse_weights
from hybridmt.smt.export import export_model
from hybridmt.smt.from_ini import load_ini, parse_model
from hybridmt.smt.mbr import select_minimum_risk

LN_10 = math.log(10)
TABLE = """das ||| the ||| 1 ||| 0-0
haus ||| chalet ||| 0.9 ||| 0-0
haus ||| café ||| 0.1 ||| 0-0
tür ||| café ||| 1 ||| 0-0
"""
ARPA = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-3\t<unk>
-99\t<s>\t-0.5
-1\t</s>
-1\tthe\t-0.25
-1\tcafé

\\2-grams:
-0.5\t<s> the
-0.5\tthe café

\\3-grams:
-0.125\t<s> the café

\\end\\
"""
INI = """[input-factors]
0
[distortion-limit]
6
[feature]
KENLM order=3 path=lm
Distortion
WordPenalty
UnknownWordPenalty
PhraseDictionaryMemory num-features=1 table-limit=5 path=table
[weight]
KENLM0= 0.5
Distortion0= 0.3
WordPenalty0= -1
PhraseDictionaryMemory0= 0.2
"""
LEGACY_INI = """[input-factors]
0
[distortion-limit]
6
[ttable-file]
0 0 0 1 table
[ttable-limit]
5
0
[lmodel-file]
8 0 3 lm
# the distortion weight
[weight-d]
0.3
[weight-l]
0.5
[weight-t]
0.2
[weight-w]
-1
"""
MULTI_MODEL_INI = """[mapping]
0 T {index}
[feature]
{components}
[weight]
TM= {weights}
"""


@pytest.fixture
def ini_path(tmp_path):
    for name, text in {"table": TABLE, "lm": ARPA, "moses.ini": INI}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / "moses.ini"


@pytest.fixture
def decode_features(run_cli, ini_path):
    """A function that returns the feature values of each distinct translation of a line."""

    def decode_line(line, *flags):
        command = "moses", "-f", ini_path, "-n-best-list", "-", 50, "distinct", "-b", 0
        result = run_cli(*command, *flags, stdin=line)
        assert result.stderr == ""
        entries = [entry.split(" ||| ") for entry in result.stdout.splitlines()]
        return {target.strip(): parse_weights(values, "") for _, target, values, _ in entries}

    return decode_line


def edit_file(path, old_text, new_text):
    text = path.read_text(encoding="utf-8")
    assert old_text in text
    path.write_text(text.replace(old_text, new_text), encoding="utf-8")


def approximate_log10(*values):
    return pytest.approx([value * LN_10 for value in values], rel=1e-5)


@pytest.mark.parametrize("table_line", ["0 0 0 1 table", "0 0 1 table", "0 0 0 1 table sparse"])
def test_legacy_ini_defines_the_same_model(ini_path, table_line):
    lines = LEGACY_INI.replace("0 0 0 1 table", table_line).splitlines()
    assert parse_model(MosesIni.parse(lines, ini_path)) == parse_model(MosesIni.read(ini_path))


def test_legacy_distortion_weights_continue_with_the_reordering_weights(ini_path):
    text = LEGACY_INI.replace("0.3\n", "0.3\n1\n2\n3\n[distortion-file]\n0-0 msd-fe 3 ro\n")
    weights = parse_model(MosesIni.parse(text.splitlines(), ini_path)).weights
    assert (weights["Distortion0"], weights["LexicalReordering0"]) == ([0.3], [1, 2, 3])


def test_new_weights_are_written_to_the_legacy_sections(ini_path):
    ini = MosesIni.parse(LEGACY_INI.splitlines(), ini_path)
    assert ini.format_with_weights({"KENLM0": [0.75]}) == LEGACY_INI.replace("0.5", "0.75")


def test_weight_section_from_mert_overrides_the_legacy_weights(ini_path):
    ini = MosesIni.parse(f"{LEGACY_INI}[weight]\nKENLM0= 2".splitlines(), ini_path)
    assert parse_model(ini).weights["KENLM0"] == [2]


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ("0.2\n", "0.2\n0.1\n", "[weight-t]: expected 1 weights, one for each score, found 2"),
        ("8 0 3 lm", "8 lm", "line 11: a line of [lmodel-file] must be 'TYPE FACTOR ORDER FILE'"),
        ("8 0 3 lm", "5 0 3 lm", "line 11: the feature LanguageModelType5 is not supported"),
    ],
)
def test_invalid_legacy_ini_is_reported(run_cli, ini_path, old_text, new_text, message):
    ini_path.write_text(LEGACY_INI.replace(old_text, new_text))
    assert message in run_cli("moses", "-f", ini_path).stderr


def test_uppercase_unknown_word_in_arpa_is_the_unknown_word(ini_path, decode_features):
    edit_file(ini_path.with_name("lm"), "<unk>", "<UNK>")
    assert decode_features("x")["x"]["KENLM0"] == approximate_log10(-0.5 - 3 - 1)


def test_irstlm_gives_an_oov_word_a_fixed_probability(ini_path, decode_features):
    edit_file(ini_path, "KENLM", "IRSTLM")
    assert decode_features("x")["x"]["IRSTLM0"] == approximate_log10(-0.5 - 7 - 1)


def test_irstlm_pads_the_first_context(ini_path, decode_features):
    edit_file(ini_path, "KENLM", "IRSTLM")
    lm_path = ini_path.with_name("lm")
    edit_file(lm_path, "2=2\nngram 3=1", "2=3\nngram 3=2")
    edit_file(lm_path, "\\2-grams:\n", "\\2-grams:\n-1\t<s> <s>\t-2\n")
    edit_file(lm_path, "\\3-grams:\n", "\\3-grams:\n1e-7\t<s> <s> the\n")
    assert decode_features("das tür")["the café"]["IRSTLM0"] == approximate_log10(0 - 0.125 - 1)
    assert decode_features("tür")["café"]["IRSTLM0"] == approximate_log10(-2 - 0.5 - 1 - 1)


def test_srilm_ignores_ngrams_above_its_order(ini_path, decode_features):
    edit_file(ini_path, "KENLM", "SRILM")
    edit_file(ini_path, "order=3", "order=2")
    assert decode_features("das tür")["the café"]["SRILM0"] == approximate_log10(-0.5 - 0.5 - 1)


@pytest.mark.parametrize(
    ("header", "converter"),
    [("iARPA", "compile-lm"), ("blmt 3", "compile-lm"), ("SRILM_BINARY_NGRAM_002", "-write-lm")],
)
def test_other_language_model_format_names_its_converter(run_cli, ini_path, header, converter):
    ini_path.with_name("lm").write_text(f"{header}\n{ARPA}", encoding="utf-8")
    assert converter in run_cli("moses", "-f", ini_path).stderr


def test_oov_feature_counts_oov_words_and_is_exported(run_cli, ini_path, decode_features):
    assert run_cli("moses", "-f", ini_path, stdin="haus").stdout == "café \n"
    edit_file(ini_path, "path=lm", "path=lm num-features=2 oov-feature=1")
    edit_file(ini_path, "KENLM0= 0.5", "KENLM0= 0.5 5")
    translations = decode_features("haus x", "-dl", 0)
    assert [(target, values["KENLM0"][1]) for target, values in translations.items()] == [
        ("chalet x", 2),
        ("café x", 1),
    ]
    exported_path = export_model(load_ini(MosesIni.read(ini_path)), ini_path.parent / "export")
    assert run_cli("moses", "-f", exported_path, stdin="haus").stdout == "chalet \n"


def test_escaped_bytes_round_trip():
    rng = random.Random(1)
    for _ in range(500):
        data = bytes(rng.choices(b"a \x80\xa0\xc3\xe2\xed\xfc\xff", k=rng.randrange(8)))
        assert encode_text(decode_bytes(data).encode().decode()) == data


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("encoding", ["latin-1", "gbk"])
@pytest.mark.parametrize("has_flag", [False, True])
def test_model_in_another_encoding_is_decoded(ini_path, capfdbinary, encoding, has_flag, is_binary):
    lm_path = ini_path.with_name("lm")
    if is_binary:
        # Only the appended words matter: the vocabulary's hash table is rebuilt from them.
        write_probing_model(read_arpa(lm_path), ini_path.with_name("binary"))
        data = ini_path.with_name("binary").read_bytes()
        lm_path.write_bytes(data.replace("café".encode(), "café".encode(encoding)))
    else:
        lm_path.write_bytes(ARPA.encode(encoding))
    ini_path.with_name("table").write_bytes(TABLE.encode(encoding))
    ini_path.write_bytes(f"# Tür\n{INI}".encode(encoding))
    input_path = ini_path.with_name("input")
    input_path.write_bytes("das tür\nhaus\n".encode(encoding))
    flags = ["-encoding", encoding] if has_flag else []
    assert main(["moses", "-f", str(ini_path), "-i", str(input_path), "-v", "1", *flags]) == 0
    output, log = capfdbinary.readouterr()
    assert output == "the café \ncafé \n".encode("utf-8" if has_flag else encoding)
    assert f"[total={2 + 0.5 * LN_10 * -1.625:.3f}]".encode() in log


def test_utf8_model_is_not_read_in_the_input_encoding(run_cli, ini_path):
    with ini_path.with_name("table").open("ab") as file:
        file.write(b"truncated\xc3 ||| x ||| 1\n")
    result = run_cli("moses", "-f", ini_path, "-encoding", "cp1252", stdin=b"t\xfcr")
    assert result.stdout == "café \n"


def test_invalid_input_for_a_utf8_model_is_reported(run_cli, ini_path):
    result = run_cli("moses", "-f", ini_path, stdin=b"das\nt\xfcr\n")
    assert (result.status, result.stdout) == (1, "the \n")
    assert "stdin, line 2: not valid utf-8" in result.stderr


def test_trie_with_words_in_another_encoding_is_reported(run_cli, ini_path):
    lm_path = ini_path.with_name("lm")
    write_probing_model(read_arpa(lm_path), lm_path)
    data = bytearray(lm_path.read_bytes().replace("café".encode(), b"caf\xe9"))
    model_type_offset, trie_type = 96, 2
    struct.pack_into("<I", data, model_type_offset, trie_type)
    lm_path.write_bytes(data)
    assert "build_binary probing" in run_cli("moses", "-f", ini_path).stderr


@pytest.mark.parametrize(
    ("kind", "path", "binary_name", "text_name"),
    [
        ("PhraseDictionaryCompact", "pt", "pt.minphr", "pt.gz"),
        ("PhraseDictionaryCompact", "pt.0-0.1.minphr", "pt.0-0.1.minphr", "pt.0-0.1.sorted.gz"),
        ("PhraseDictionaryBinary", "pt.gz", "pt.gz.binphr.idx", "pt.gz"),
        ("PhraseDictionaryOnDisk", "pt.bin/", "pt.bin/Misc.dat", "pt.gz"),
        ("ProbingPT", "probing", "probing/config", "phrase-table.gz"),
    ],
)
def test_text_table_beside_a_binarized_one_is_used(
    run_cli, ini_path, kind, path, binary_name, text_name
):
    binary_path = ini_path.parent / binary_name
    binary_path.parent.mkdir(exist_ok=True)
    binary_path.write_bytes(b"\0\1")
    edit_file(ini_path, "PhraseDictionaryMemory", kind)
    edit_file(ini_path, "path=table", f"path={path}")
    assert f"--text-table {kind}0=FILE" in run_cli("moses", "-f", ini_path).stderr
    ini_path.with_name(text_name).write_bytes(gzip.compress(b"das ||| beside ||| 1\n"))
    assert run_cli("moses", "-f", ini_path, stdin="das").stdout == "beside \n"
    for value in (ini_path.with_name("table"), f"{kind}0=table"):
        result = run_cli("moses", "-f", ini_path, "--text-table", value, stdin="das")
        assert result.stdout == "the \n"


def test_ambiguous_text_tables_are_listed(run_cli, ini_path):
    ini_path.with_name("probing").mkdir()
    edit_file(ini_path, "PhraseDictionaryMemory", "ProbingPT")
    edit_file(ini_path, "path=table", "path=probing")
    for name in ("phrase-table", "phrase-table.0-0"):
        ini_path.with_name(name).write_text(TABLE, encoding="utf-8")
    assert "several text tables lie beside it" in run_cli("moses", "-f", ini_path).stderr


@pytest.mark.parametrize("argument", ["path=reordering-table.msd", "property-index=0"])
def test_text_of_a_binarized_reordering_table_is_used(ini_path, decode_features, argument):
    ini_path.with_name("reordering-table.msd.minlexr").write_bytes(b"\0")
    ini_path.with_name("reordering-table.msd.txt").write_text("das ||| the ||| 0.1 0.4 0.5\n")
    edit_file(ini_path, "[weight]", f"LexicalReordering name=LR type=msd-fe {argument}\n[weight]")
    edit_file(ini_path, "KENLM0=", "LR= 1 1 1\nKENLM0=")
    assert decode_features("das")["the"]["LR"] == approximate_log10(-1, 0, 0)


@pytest.mark.parametrize(
    ("sections", "line"),
    [
        ("0\n1\n", "das|ART x|NN"),
        ("1\n0\n[factor-delimiter]\n++\n", "ART++das NN++x"),
    ],
)
def test_unused_input_factors_are_dropped(run_cli, ini_path, sections, line):
    edit_file(ini_path, "[input-factors]\n0\n", f"[input-factors]\n{sections}")
    assert run_cli("moses", "-f", ini_path, stdin=line).stdout == "the x \n"


def test_early_distortion_includes_the_jump_to_the_end(decode_features):
    for flags, expected in (([], [0, -3, -4]), (["-early-distortion-cost"], [0, -4, -4])):
        translations = decode_features("a b c", *flags)
        targets = "a b c", "a c b", "b a c"
        assert [translations[target]["Distortion0"][0] for target in targets] == expected


def test_monotone_at_punctuation_keeps_words_on_their_side(decode_features):
    assert set(decode_features("a b , c d", "-mp")) == {
        f"{left} , {right}" for left in ("a b", "b a") for right in ("c d", "d c")
    }


def test_minimum_risk_prefers_the_consensus_unless_the_best_dominates():
    hypotheses = [text.split() for text in ("x y z", "a b c d", "a b c e", "a b c", "")]
    assert select_minimum_risk(hypotheses, np.array([0, -0.1, -0.2, -9, -9])) == 1
    assert select_minimum_risk(hypotheses, np.array([0.0, -5, -5, -9, -9])) == 0


def test_minimum_risk_maximizes_the_expected_bleu_of_a_slow_reference():
    def compute_bleu(hypothesis, reference):
        score = math.exp(min(1 - len(reference) / len(hypothesis), 0))
        for order in range(1, 5):
            hypothesis_counts, reference_counts = (
                Counter(tuple(words[i : i + order]) for i in range(len(words) - order + 1))
                for words in (hypothesis, reference)
            )
            smoothing = order > 1
            match_count = (hypothesis_counts & reference_counts).total() + smoothing
            score *= (match_count / (hypothesis_counts.total() + smoothing)) ** 0.25
        return score

    rng = random.Random(1)
    for _ in range(20):
        hypotheses = [rng.choices("abc", k=rng.randint(1, 7)) for _ in range(6)]
        scores = np.array([rng.random() for _ in hypotheses])
        gains = [
            np.exp(scores) @ [compute_bleu(hypothesis, reference) for reference in hypotheses]
            for hypothesis in hypotheses
        ]
        assert gains[select_minimum_risk(hypotheses, scores)] == pytest.approx(max(gains))


def test_mbr_flag_changes_the_translation(run_cli, ini_path):
    lines = [f"a ||| {target}\n" for target in ("x y ||| 0.4", "b c ||| 0.35", "b d ||| 0.3")]
    ini_path.with_name("table").write_text("".join(lines))
    assert run_cli("moses", "-f", ini_path, stdin="a").stdout == "x y \n"
    assert run_cli("moses", "-f", ini_path, "-mbr", stdin="a\n\n").stdout == "b c \n\n"


def test_multi_model_interpolates_its_components(run_cli, ini_path, decode_features):
    ini_path.with_name("other").write_text("haus ||| chalet ||| 0.5\nhaus ||| hut ||| 0.4\n")
    components = """
PhraseDictionaryMemory name=A tuneable=false num-features=1 path=table table-limit=1
PhraseDictionaryMemory name=B tuneable=false num-features=1 path=other
PhraseDictionaryMultiModel name=TM num-features=1 mode=interpolate lambda=1,3 components=A,B"""
    ini_path.write_text(MULTI_MODEL_INI.format(index=2, components=components, weights=1))
    probabilities = {
        target: math.exp(values["TM"][0]) for target, values in decode_features("haus").items()
    }
    assert probabilities == pytest.approx({"chalet": 0.6, "hut": 0.3}, rel=1e-5)
    expected = "TM= 1.000000\nA UNTUNEABLE\nB UNTUNEABLE\n"
    assert run_cli("moses", "-f", ini_path, "-show-weights").stdout == expected
    edit_file(ini_path, "lambda=1,3", "lambda=1,3,1")
    assert "lambda= must list" in run_cli("moses", "-f", ini_path).stderr


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("instance_weighting", [2 / 10, 1 / 8, 2 / 8, 3 / 4]),
        ("interpolate", [1 / 4, 1 / 8, 1 / 5, 3 / 4]),
    ],
)
def test_count_model_combines_counts(ini_path, decode_features, mode, expected):
    files = {
        "a": "s ||| t ||| 2 4 5 ||| 0-0\n",
        "b": "s ||| u ||| 3 3 3 ||| 0-0\n",
        "targets": "t ||| X ||| 6\n",
        "e2f": "s t 1 8\nskipped\n",
        "f2e": "t s 3 4\n",
    }
    for name, text in files.items():
        ini_path.with_name(name).write_text(text)
    components = "".join(
        f"PhraseDictionaryMemory name={name} tuneable=false num-features={count} path={name}\n"
        for name, count in (("a", 3), ("b", 3), ("targets", 1))
    )
    components += (
        f"PhraseDictionaryMultiModelCounts name=TM mode={mode} lambda=1,1 components=a,b"
        " target-table=targets,targets lex-e2f=e2f,e2f lex-f2e=f2e,f2e"
    )
    ini_path.write_text(MULTI_MODEL_INI.format(index=3, components=components, weights="1 0 0 0"))
    assert np.exp(decode_features("s")["t"]["TM"]) == pytest.approx(expected, rel=1e-5)
