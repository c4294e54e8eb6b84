"""`compare` and its report, with trained models."""

import json
import shutil
import subprocess
import sys
from functools import partial

import pytest
from support.bilingual_text import format_tmx, format_tsv
from support.paths import DATA_DIRECTORY, SHARED_DIRECTORY
from support.toy import generate_toy_pairs, write_parallel_files

import hybridmt
from hybridmt.metrics.corpus_metrics import METRIC_NAMES
from hybridmt.translation.results import Check

STORED_MODEL = DATA_DIRECTORY / "format1" / "model"
MARKUP_LINE = '=1+1 </script><img src=x onerror="document.title=1"> 𠮷 Flansch {report_json}'
TEST_PAIRS = list(generate_toy_pairs(5, 2))


@pytest.fixture(scope="module")
def report_directory(model_directory, tmp_path_factory):
    """A report on all systems, with a glossary and with the references as the output "perfect"."""
    directory = tmp_path_factory.mktemp("report")
    rare_pair = (
        "Das Dichtung hier das Rohrventil prüft.",
        "The sealing ring here checks the pipe valve.",
    )
    pairs = [*generate_toy_pairs(30, 2), rare_pair, ("", ""), (MARKUP_LINE, MARKUP_LINE)]
    source_path, reference_path = write_parallel_files(directory, "test", pairs)
    with hybridmt.load(model_directory) as model:
        hybridmt.compare(
            model,
            source_path,
            reference_path,
            directory,
            outputs={"perfect": reference_path},
            glossary=hybridmt.Glossary([("Hebel", "Handle")]),
            lowercase=True,
        )
    return directory


def read_report(directory):
    return json.loads((directory / "report.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def scores(report_directory):
    return read_report(report_directory)["systems"]


@pytest.fixture
def test_paths(tmp_path):
    return write_parallel_files(tmp_path, "test", TEST_PAIRS)


@pytest.fixture
def run_compare(run_cli, tmp_path):
    """A function that runs `compare` with the stored model's SMT system, into tmp_path/report."""

    def run_command(*arguments):
        options = ["--model", STORED_MODEL, "--out", tmp_path / "report", "--systems", "smt"]
        return run_cli("compare", *options, *arguments)

    return run_command


def test_report_has_every_system_and_the_bpe_baseline(report_directory, scores):
    assert len(scores) == 12
    assert read_report(report_directory)["baseline"] == "bpe"
    assert scores["placeholder"]["words_per_second"] > 0


def test_references_as_output_score_perfectly(scores):
    perfect = scores["perfect"]
    assert [perfect[name]["score"] for name in METRIC_NAMES] == [100, 100, 0]
    assert perfect["bleu"]["against"]["nmt"]["p"] < 0.01
    assert perfect["untranslated"] == 0 < scores["nmt"]["untranslated"]
    assert perfect["repaired"] is None


def test_glossary_is_applied_only_to_the_glossary_variants(scores):
    assert scores["hybrid"]["glossary"]["accuracy"] == 0
    assert scores["hybrid+glossary"]["glossary"]["accuracy"] == 1
    assert scores["hybrid"]["failed_checks"]["glossary"] > 0
    assert scores["hybrid+glossary"]["failed_checks"]["glossary"] == 0


def test_buckets_partition_the_test_set(scores):
    assert sum(bucket["sentences"] for bucket in scores["perfect"]["by_unknown"]) == 33


def test_lowercase_scores_equal_the_independent_scorer(corpus_paths, report_directory, scores):
    scorer_path = SHARED_DIRECTORY / "tools/score"
    if not scorer_path.exists():
        pytest.skip("needs ../shared/tools/score")
    output_paths = [report_directory / "outputs" / f"{name}.txt" for name in scores]
    output = subprocess.check_output(
        [sys.executable, scorer_path, corpus_paths[1], report_directory / "test.en", *output_paths]
    )
    for line, actual in zip(output.splitlines(), scores.values(), strict=True):
        expected = json.loads(line)
        for metric in ("bleu", "chrf"):
            assert actual[metric]["score"] == expected[metric]
        for band in ("rare", "unseen"):
            for rate in ("recall", "precision"):
                assert actual["words"][band][rate] == expected[f"{band}_{rate}"]


@pytest.fixture
def find_elements(browser, report_directory):
    """A function that selects elements of the report's page, which must log no error."""
    browser.get((report_directory / "report.html").as_uri())
    yield lambda selector: browser.find_elements("css selector", selector)
    assert browser.get_log("browser") == []


def select_option(find_elements, select_id, text):
    options = find_elements(f"#{select_id} option")
    next(option for option in options if option.text == text).click()


def test_page_shows_the_scores_and_charts(find_elements):
    assert len(find_elements("#scores tr")) == 13
    assert len(find_elements("svg")) == 4


def test_page_paginates_the_sentences(find_elements):
    assert len(find_elements("article")) == 25
    find_elements("#more")[0].click()
    assert len(find_elements("article")) == 33


def test_page_filters_terms_flagged_for_review(find_elements):
    select_option(find_elements, "system", "placeholder")
    select_option(find_elements, "filter", "with terms flagged for review")
    assert any("pipe valve (composed" in item.text for item in find_elements("article li"))


def test_page_shows_markup_as_text(browser, find_elements):
    select_option(find_elements, "system", "placeholder")
    find_elements("#search")[0].send_keys("</script>")
    assert [paragraph.text for paragraph in find_elements("article p")[:2]] == [MARKUP_LINE] * 2
    assert "Flansch" in [mark.text for mark in find_elements("article > div:first-child mark")]
    assert not find_elements("img")
    assert browser.title == "hybridmt comparison"


def test_command_prints_a_row_for_each_system_and_output(
    run_cli, run_compare, test_paths, tmp_path
):
    jsonl_path = tmp_path / "other.jsonl"
    options = ["--model", STORED_MODEL, "--system", "smt-markup", "--jsonl"]
    run_cli("translate", *options, "-i", test_paths[0], "-o", jsonl_path)
    # An option may stand between the two files.
    table = run_compare(test_paths[0], "--output", f"other={jsonl_path}", test_paths[1]).stdout
    assert [line.split()[0] for line in table.splitlines()[:3]] == ["System", "smt", "other"]
    assert "tok:13a" in table


@pytest.fixture
def faulty_table(run_compare, tmp_path):
    """The table for the outputs "good" and "bad", which loses a negation and changes a number."""
    pairs = [
        ("Das Rohr hier das Hebel nicht prüft.", "The pipe here does not check the lever."),
        ("Das Rohr hier 35 Hebel prüft.", "The pipe here checks 35 levers."),
    ]
    paths = write_parallel_files(tmp_path, "faulty", pairs)
    (tmp_path / "bad").write_text(paths[1].read_text().replace(" not", "").replace("35", "20"))
    outputs = ["--output", f"good={paths[1]}", "--output", tmp_path / "bad"]
    return run_compare(*paths, "--systems", "", *outputs).stdout


def test_failed_checks_are_counted_for_other_tools(faulty_table, tmp_path):
    systems = read_report(tmp_path / "report")["systems"]
    passing_counts = dict.fromkeys(Check, 0) | {"glossary": None}
    assert systems["good"]["failed_checks"] == passing_counts
    assert systems["bad"]["failed_checks"] == passing_counts | {"protected_span": 1, "negation": 1}
    rows = [" ".join(line.split()) for line in faulty_table.split("\n\n")[1].splitlines()]
    assert rows[1:] == [
        "System Protected span Negation Omission Repetition Untranslated",
        "good 0 0 0 0 0",
        "bad 1 1 0 0 0",
    ]


def test_page_counts_and_filters_failed_checks(browser, faulty_table, tmp_path):
    browser.get((tmp_path / "report/report.html").as_uri())
    find_elements = partial(browser.find_elements, "css selector")
    assert find_elements("#checks tr")[2].text == "bad 1 1 0 0 0"
    select_option(find_elements, "filter", "failed check: protected span")
    assert [mark.text for mark in find_elements("mark.failure")] == ["35"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "short"], "has 5 lines but"),
        (["--output", "../up=test.en"], "the output name '../up' is invalid"),
        (["--output", "smt=test.en"], "the output name 'smt' is invalid"),
        (["--baseline", "x"], "--baseline is 'x'; expected one of smt"),
        (["--systems", "x"], "'x'"),
        (["--systems", ""], "--systems is empty"),
        (["--seed", "-1"], "--seed is -1"),
    ],
)
def test_invalid_option_is_named(run_compare, test_paths, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short").write_text("a\n")
    result = run_compare(*test_paths, *options)
    assert result.status == 1
    assert message in result.stderr


@pytest.fixture
def lowercase_output(tmp_path):
    path = tmp_path / "lower"
    path.write_text("".join(f"{reference.lower()}\n" for _, reference in TEST_PAIRS))
    return path


@pytest.mark.parametrize(
    ("options", "ignores_case"), [([], False), (["--cased"], False), (["--lowercase"], True)]
)
def test_command_ignores_case_only_with_lowercase(
    run_compare, test_paths, lowercase_output, tmp_path, options, ignores_case
):
    run_compare(*test_paths, "--systems", "", "--output", lowercase_output, *options)
    report = read_report(tmp_path / "report")
    assert (report["systems"]["lower"]["bleu"]["score"] == 100) == ignores_case
    assert ("case:lc" if ignores_case else "case:mixed") in report["signatures"]["bleu"]


@pytest.mark.parametrize("cased", [True, False])
def test_cased_keyword_is_the_opposite_of_lowercase(test_paths, lowercase_output, cased):
    with hybridmt.load(STORED_MODEL) as model:
        outputs = {"lower": lowercase_output}
        report = hybridmt.compare(model, *test_paths, systems=[], outputs=outputs, cased=cased)
    assert (report["systems"]["lower"]["bleu"]["score"] < 100) == cased


@pytest.mark.parametrize(("name", "format_file"), [("t.tmx", format_tmx), ("t.tsv", format_tsv)])
def test_bilingual_file_is_read_in_the_model_direction(run_compare, tmp_path, name, format_file):
    expected_pairs = [*TEST_PAIRS, TEST_PAIRS[0]]  # Unlike training, evaluation keeps duplicates.
    (tmp_path / name).write_text(format_file([*expected_pairs, ("Das Rohr", "")]), "utf-8")
    result = run_compare(tmp_path / name)
    assert "skipped 1 of 7 pairs" in result.stderr
    sentences = read_report(tmp_path / "report")["sentences"]
    assert [(row["source"], row["reference"]) for row in sentences] == expected_pairs


def test_plain_source_requires_a_reference(run_compare, test_paths):
    assert "no reference was specified" in run_compare(test_paths[0]).stderr


def test_structured_test_set_is_refused_by_name(run_compare, test_paths):
    assert "test.html is an HTML document" in run_compare(test_paths[0], "test.html").stderr


def test_report_never_replaces_an_output_that_it_scores(run_compare, test_paths, tmp_path):
    path = tmp_path / "report/outputs/other.txt"
    path.parent.mkdir(parents=True)
    shutil.copy(test_paths[1], path)
    result = run_compare(*test_paths, "--output", f"other={path}", "--overwrite")
    assert "is the same file as the input" in result.stderr
    assert "Translating" not in result.stderr


def test_retraining_during_a_comparison_does_not_change_the_scores(test_paths, tmp_path):
    pairs = list(generate_toy_pairs(60, 1))
    settings = hybridmt.TrainSettings(systems=("smt",), minutes=1)
    runtime = hybridmt.Runtime(threads=1)

    def train_model(training_pairs):
        paths = write_parallel_files(tmp_path, "train", training_pairs)
        return hybridmt.train(
            *paths, tmp_path / "model", settings=settings, runtime=runtime, overwrite=True
        )

    with train_model(pairs) as model:
        train_model([(source, target.replace("here", "there")) for source, target in pairs]).close()
        report = hybridmt.compare(model, *test_paths)
    for sentence in report["sentences"]:
        assert " here " in sentence["outputs"]["smt"]["translation"]
    assert report["systems"]["smt"]["words"]["unseen"]["in_reference"] == sum(
        word[0] in "XYZ" for _, reference in TEST_PAIRS for word in reference.split()
    )
