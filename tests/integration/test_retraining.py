"""Training into a directory that already holds a model, or files of the user's."""

import pickle
import shutil

import pytest
from support.paths import STORED_MODEL_DIRECTORY
from support.toy import generate_toy_pairs, write_parallel_files
from support.training import read_stages, read_visible_files

import hybridmt

CORPUS = [STORED_MODEL_DIRECTORY.parent / name for name in ("train.de", "train.en")]
CONFIG = "--config", STORED_MODEL_DIRECTORY / "settings.toml"
SMT_ONLY = hybridmt.TrainSettings(systems=("smt",))
SENTENCE = "Das Rohr hier das Hebel prüft."
TRANSLATION = "The pipe here checks the lever."


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(STORED_MODEL_DIRECTORY, tmp_path / "model")


@pytest.fixture
def other_paths(tmp_path):
    """A corpus in which the source's `Rohr` is a tube."""
    pairs = [(de, en.replace("pipe", "tube")) for de, en in generate_toy_pairs(30, 7)]
    return write_parallel_files(tmp_path, "other", pairs)


@pytest.fixture(scope="module")
def smt_directory(tmp_path_factory):
    """A phrase-based model, beside its corpus files a.de and a.en."""
    parent = tmp_path_factory.mktemp("smt")
    paths = write_parallel_files(parent, "a", generate_toy_pairs(30, 1))
    hybridmt.train(*paths, parent / "model", settings=SMT_ONLY).close()
    return parent


@pytest.mark.parametrize(
    ("arguments", "losses"),
    [
        ([*CORPUS, "--systems", "smt", "--stop-words", 20], ["hybrid", "nmt"]),
        ([*CORPUS, "--systems", "smt", "--seed", 2], ["hybrid", "nmt"]),
        ([*CORPUS, "--systems", "smt", "--dev", *CORPUS], ["hybrid", "nmt"]),
        ([*CORPUS, "--systems", "smt", "--merges", 3], ["hybrid", "bpe"]),
        ([*CORPUS, *CONFIG, "--updates", 2], ["hybrid", "nmt"]),
        ([*CORPUS, *CONFIG, "--minutes", 9], ["hybrid", "nmt"]),
        ([*CORPUS[::-1], *CONFIG], ["de-en corpus", "hybrid", "nmt"]),
    ],
    ids=["stop words", "seed", "dev", "merges", "updates", "minutes", "swapped files"],
)
def test_run_that_discards_a_network_is_refused_before_any_work(
    run_cli, directory, arguments, losses
):
    files = read_visible_files(directory)
    result = run_cli("train", *arguments, "--model", directory)
    assert result.status == 1
    assert result.stderr.count("\n") == 1
    assert all(text in result.stderr for text in [*losses, "--overwrite"])
    assert ("corpus" in result.stderr) == ("de-en corpus" in losses)
    assert read_visible_files(directory) == files


def test_post_edits_do_not_replace_the_corpus(run_cli, directory, tmp_path):
    (tmp_path / "edits.tsv").write_text(f"de\ten\n{SENTENCE}\t{TRANSLATION}\n")
    files = read_visible_files(directory)
    result = run_cli("train", tmp_path / "edits.tsv", "--model", directory)
    assert "de-en corpus" in result.stderr
    assert read_visible_files(directory) == files


def test_other_source_with_the_same_target_is_another_corpus(smt_directory, tmp_path):
    pairs = [(de.replace("Rohr", "Röhre"), en) for de, en in generate_toy_pairs(30, 1)]
    paths = write_parallel_files(tmp_path, "b", pairs)
    with pytest.raises(hybridmt.InputError, match="de-en corpus"):
        hybridmt.train(*paths, smt_directory / "model", settings=SMT_ONLY)


def test_phrase_based_model_takes_another_dev_set_without_overwrite(smt_directory, tmp_path):
    directory = shutil.copytree(smt_directory / "model", tmp_path / "model")
    paths = smt_directory / "a.de", smt_directory / "a.en"
    dev_paths = write_parallel_files(tmp_path, "dev", generate_toy_pairs(5, 2))
    hybridmt.train(*paths, directory, dev=dev_paths, settings=SMT_ONLY)
    assert read_stages(directory)["text"] != read_stages(smt_directory / "model")["text"]


def test_overwrite_removes_only_the_files_of_recorded_stages(directory, other_paths):
    stages = read_stages(directory)
    backup = shutil.copytree(directory / stages["hybrid"], directory / "backup-202701071200")
    user_paths = [
        directory / "notes-0123456789ab.partial" / "notes.txt",
        directory / ".unfinished-draft" / "notes.txt",
        directory / stages["nmt"] / "notes.txt",
    ]
    for path in user_paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    backup_files = read_visible_files(backup)
    model = hybridmt.train(*other_paths, directory, settings=SMT_ONLY, overwrite=True)
    assert list(model.systems) == ["smt"]
    assert read_visible_files(backup) == backup_files
    assert [path.read_text() for path in user_paths] == ["mine"] * 3
    assert list((directory / stages["nmt"]).iterdir()) == [user_paths[2]]
    assert not (directory / stages["hybrid"]).exists()


def test_stage_that_holds_an_input_is_not_removed(directory, other_paths):
    codes_path = directory / read_stages(directory)["subwords"] / "bpe.codes"
    settings = hybridmt.TrainSettings(systems=("smt",), bpe_codes=codes_path)
    hybridmt.train(*other_paths, directory, settings=settings, overwrite=True)
    assert codes_path.exists()


@pytest.mark.parametrize("is_config", [False, True])
def test_settings_file_of_the_user_is_not_replaced(run_cli, tmp_path, other_paths, is_config):
    path = tmp_path / "settings.toml"
    path.write_text('# mine\nsystems = ["smt"]\n')
    options = ("--config", path) if is_config else ("--systems", "smt")
    assert run_cli("train", *other_paths, "--model", tmp_path, *options).status == 0
    assert path.read_text() == '# mine\nsystems = ["smt"]\n'


def test_generated_settings_file_is_replaced_until_it_is_edited(run_cli, directory):
    path = directory / "settings.toml"
    run_cli("train", *CORPUS, "--model", directory, "--systems", "smt")
    assert hybridmt.read_settings(path).systems == ("smt",)
    edited_text = "# tried on Monday\n" + path.read_text()
    path.write_text(edited_text)
    assert run_cli("train", *CORPUS, "--model", directory, "--systems", "smt-markup").status == 0
    assert path.read_text() == edited_text


def test_open_model_stays_one_version_until_it_is_closed(directory, other_paths):
    old_stages = read_stages(directory).values()
    old_model = hybridmt.load(directory)
    options = {"settings": SMT_ONLY, "overwrite": True}
    with hybridmt.train(*other_paths, directory, **options) as new_model:
        assert "tube" in str(new_model.translate([SENTENCE])[0])
        assert new_model.version_id != old_model.version_id
    assert str(old_model.translate([SENTENCE], "hybrid")[0]) == TRANSLATION
    with pickle.loads(pickle.dumps(old_model)) as worker_model:
        assert str(worker_model.translate([SENTENCE], "smt")[0]) == TRANSLATION
    old_model.close()
    hybridmt.train(*other_paths, directory, **options)
    assert not any((directory / name).exists() for name in old_stages)


def test_corrected_encoding_is_not_served_from_the_cache(run_cli, tmp_path):
    path = tmp_path / "a.de-en.tsv"
    rows = [f"{source}\t{target}\n" for source, target in generate_toy_pairs(60, 1)]
    path.write_text("".join(rows), encoding="utf-8")
    options = path, "--model", tmp_path / "m", "--systems", "smt"
    assert run_cli("train", *options, "--encoding", "latin-1").status == 0
    assert run_cli("train", *options, "--overwrite").status == 0
    result = run_cli("translate", "--model", tmp_path / "m", stdin="Das Rohr hier das Hebel prüft.")
    assert "checks" in result.stdout


def test_dictionary_has_an_encoding_of_its_own(tmp_path, other_paths):
    (tmp_path / "words.tsv").write_text("Tür\tdoor\n", encoding="cp1252")
    settings = hybridmt.TrainSettings(
        systems=("smt-markup",), dictionaries=(tmp_path / "words.tsv",), glossary_encoding="cp1252"
    )
    model = hybridmt.train(*other_paths, tmp_path / "m", settings=settings)
    assert "door" in str(model.translate(["Das Tür hier"])[0])
