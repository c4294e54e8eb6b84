"""Every setting invalidates exactly the stages that read it. Only the text stage is built."""

from dataclasses import fields, replace
from pathlib import Path

import pytest
from support.toy import generate_toy_pairs, write_parallel_files

from hybridmt import NetworkSettings, Runtime, TermSettings, TrainSettings
from hybridmt.pipeline.cleaning import hash_file_group
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.model_directory import ModelDirectory
from hybridmt.pipeline.settings_defaults import apply_preset
from hybridmt.pipeline.stage_cache import StageCache
from hybridmt.pipeline.stage_graph import define_stage_graph
from hybridmt.pipeline.stages.corpus import prepare_parallel_text
from hybridmt.pipeline.stages.drafts import define_drafts_stage
from hybridmt.pipeline.stages.network import NetworkSchedule, define_network_stage
from hybridmt.pipeline.stages.oov import define_singleton_stage
from hybridmt.pipeline.stages.pretrained import define_base_stage, define_fine_tuning_stage
from hybridmt.pipeline.stages.text import define_counts_stage, define_text_stage
from hybridmt.pipeline.time_budget import TimeBudget
from hybridmt.progress import SILENT_PROGRESS

BASE_SETTINGS = TrainSettings(languages=("de", "en"), dictionaries=("words.tsv",), base="a/b")
NETWORKS = {"nmt", "hybrid"}
TABLES = {"table", "guesses", "guess-weights", "smt", "drafts", *NETWORKS}
ALIGNED = {"alignment", "terms", "smt-markup", "pretrained", *TABLES}
TOKENIZED = {"text", "lm", "subwords", *ALIGNED}
DICTIONARY = {"guesses", "guess-weights", "drafts"}
FINE_TUNING_SETTINGS = {"batch_tokens", "dropout", "learning_rate", "updates"}
TERM_VALUES = {"selection": "paper"}
NETWORK_VALUES = {"arch": "lstm", "optimizer": "sgd", "width": 64}
NETWORK_VALUES |= dict.fromkeys(["dropout", "label_smoothing", "weight_decay"], 0.5)

CASES = [
    ({"systems": ("smt",)}, set()),
    ({"languages": ("nl", "en")}, {"base", *TOKENIZED}),
    ({"base": "a/c"}, {"base", "pretrained"}),
    ({"minutes": 5}, {"drafts", "pretrained", *NETWORKS}),
    ({"epochs": 5}, {"pretrained", *NETWORKS}),
    ({"tokenized": True}, TOKENIZED),
    ({"alignment": "links"}, TOKENIZED),
    ({"moses_ini": "moses.ini"}, {"lm", *TABLES}),
    ({"dictionaries": ()}, DICTIONARY),
    ({"glossary_encoding": "latin-1"}, DICTIONARY),
    ({"merges": 9}, {"subwords", "drafts", "hybrid"}),
    ({"bpe_codes": "codes"}, {"subwords", "drafts", "hybrid"}),
    ({"preset": "paper"}, {"terms", "drafts", "pretrained", *NETWORKS}),
    ({"encoding": "latin-1"}, TOKENIZED),
    ({"seed": 2}, ALIGNED),
]
for setting in fields(TermSettings):
    term_settings = TermSettings(**{setting.name: TERM_VALUES.get(setting.name, 3)})
    CASES.append(({"terms": term_settings}, {"terms", "drafts", *NETWORKS}))
for setting in fields(NetworkSettings):
    network_settings = NetworkSettings(**{setting.name: NETWORK_VALUES.get(setting.name, 3)})
    fine_tuned = {"pretrained"} if setting.name in FINE_TUNING_SETTINGS else set()
    CASES.append(({"network": network_settings}, NETWORKS | fine_tuned))

MOSES_INI = """[feature]
PhraseDictionaryMemory name=T num-features=1 path=codes
KENLM name=L path=codes
[weight]
T= 1
L= 1
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph")
    write_parallel_files(path, "a", generate_toy_pairs(5, 1))
    (path / "words.tsv").write_text("Tür\tdoor\n", encoding="utf-8")
    (path / "links").write_text("0-0\n" * 5)
    (path / "codes").write_text("#version: 0.2\nd a\n")
    (path / "moses.ini").write_text(MOSES_INI)
    return path


@pytest.fixture(autouse=True)
def working_directory(directory, monkeypatch):
    monkeypatch.chdir(directory)


def get_stage_names(settings, threads=1):
    """Return the directory name of each stage of a run with `settings` and a dev set."""
    settings = apply_preset(settings, settings.languages)
    cache = StageCache(ModelDirectory(Path()), SILENT_PROGRESS)
    paths = "a.de", "a.en"
    hashes = [hash_file_group(paths, settings.encoding)]
    languages = settings.languages
    text = prepare_parallel_text(cache, "corpus", [paths], hashes, languages, settings.encoding)
    text_stage = define_text_stage(text, text, languages, settings, threads)
    runtime = Runtime(threads=threads)
    context = TrainingContext(
        settings, runtime, SILENT_PROGRESS, TimeBudget(), cache, text_stage, text
    )
    graph = define_stage_graph(context)
    stages = graph.final_stages | {"subwords": graph.subwords_stage}
    stages["counts"] = define_counts_stage(text)
    stages["drafts"] = define_drafts_stage(context, stages, 1)
    stages["smt-markup"] = define_singleton_stage(context, stages["alignment"])
    stages["base"] = define_base_stage(settings)
    stages["pretrained"] = define_fine_tuning_stage(context, graph, TimeBudget())
    for name in NETWORKS:
        stages[name] = define_network_stage(context, graph, name, NetworkSchedule())
    return {name: stage.directory_name for name, stage in stages.items()}


@pytest.mark.parametrize(("changes", "expected"), CASES)
def test_setting_invalidates_exactly_the_stages_that_read_it(changes, expected):
    before = get_stage_names(BASE_SETTINGS)
    after = get_stage_names(replace(BASE_SETTINGS, **changes))
    assert {name for name in before if before[name] != after[name]} == expected


def test_cases_cover_every_setting():
    covered_names = {name for changes, _ in CASES for name in changes}
    assert covered_names == {setting.name for setting in fields(TrainSettings)}


def test_thread_count_invalidates_nothing():
    assert get_stage_names(BASE_SETTINGS, threads=2) == get_stage_names(BASE_SETTINGS)
