import gc

import pytest
from support.paths import STORED_MODEL_DIRECTORY

import hybridmt
from hybridmt.nmt import engine
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.results import SegmentFailure


@pytest.fixture
def model():
    with hybridmt.load(STORED_MODEL_DIRECTORY, hybridmt.Runtime(threads=1)) as loaded_model:
        yield loaded_model


def test_directory_without_a_manifest_is_refused(tmp_path):
    with pytest.raises(hybridmt.ModelError, match="no finished model"):
        hybridmt.load(tmp_path)


def test_closed_model_is_refused(model):
    model.close()
    with pytest.raises(hybridmt.ModelError, match="closed"):
        model.translate(["Rohr"])


def test_model_survives_a_change_of_working_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(STORED_MODEL_DIRECTORY.parent)
    relative_model = hybridmt.load(STORED_MODEL_DIRECTORY.name)
    monkeypatch.chdir(tmp_path)
    assert str(relative_model.translate(["Rohr"], "smt")[0]) == "Pipe"


def test_network_is_loaded_once_for_all_search_settings(model, monkeypatch):
    engines = []
    load_engine = engine.load_engine

    def record_engine(*arguments):
        engines.append(load_engine(*arguments))
        return engines[-1]

    monkeypatch.setattr(engine, "load_engine", record_engine)
    for options in ({"beam": 1}, {"beam": 2}, {"speed": "fast"}, {"flow": "rerank"}):
        model.translate(["Das Rohr"], "hybrid", **options)
    assert len(engines) == 1


def test_failing_line_does_not_affect_the_others(model):
    lines = ["Das Rohr hier das Hebel prüft.", "q" * 2000, "a" * 200_001, ""]
    results = model.translate_lines(lines, TranslationOptions("bpe"))
    assert [isinstance(result, SegmentFailure) for result in results] == [False, True, True, False]
    assert str(results[0]) == "The pipe here checks the lever."
    assert "1,500 subwords" in results[1].reason
    assert "200,000 characters" in results[2].reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flow": "up"}, "no flow 'up'"),
        ({"speed": "slow"}, "no speed 'slow'"),
        ({"beam": 0}, "--beam is 0"),
        ({"system": "bpe", "consistent": True}, "bpe. does not support"),
    ],
)
def test_invalid_option_is_named(model, options, message):
    with pytest.raises(hybridmt.InputError, match=message):
        model.translate(["Rohr"], **options)


def test_filter_refuses_a_misspelled_system(model):
    with pytest.raises(hybridmt.InputError, match="no system 'smt_markup'"):
        model.filter("smt_markup")


def test_filter_reads_a_dictionary_by_its_header(model, tmp_path):
    (tmp_path / "words.tsv").write_text("en\tde\ngearbox\tgetriebe\n")
    moses_filter = model.filter("smt-markup", dictionaries=[tmp_path / "words.tsv"])
    assert 'translation="gearbox' in moses_filter.markup(["das getriebe"])[0]


def test_export_keeps_an_edited_codes_file(model, tmp_path):
    (tmp_path / "bpe.codes").write_text("mine")
    with pytest.raises(hybridmt.InputError, match="--overwrite"):
        model.export(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["bpe.codes"]


@pytest.mark.parametrize("set_collector_state", [gc.enable, gc.disable])
def test_translating_leaves_the_garbage_collector_as_it_was(model, set_collector_state):
    set_collector_state()
    try:
        state = gc.isenabled(), gc.get_freeze_count()
        model.translate(["Das Rohr"], "hybrid")
        assert (gc.isenabled(), gc.get_freeze_count()) == state
    finally:
        gc.enable()


def test_lone_surrogate_is_refused_with_its_line(model):
    with pytest.raises(hybridmt.InputError, match="line 2 contains a lone surrogate"):
        model.translate(["Rohr", "R\udcf6hre"])
