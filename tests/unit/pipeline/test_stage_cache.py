import pytest

from hybridmt.pipeline.model_directory import ModelDirectory
from hybridmt.pipeline.stage_cache import Stage, StageCache
from hybridmt.progress import SILENT_PROGRESS


def create_cache(directory):
    return StageCache(ModelDirectory(directory), SILENT_PROGRESS)


def define_stage(name, inputs, built_names, **options):
    def build(directory, _):
        built_names.append(name)
        (directory / "data").write_text(name)

    return Stage(name, inputs, build, **options)


def test_path_is_computed_without_building(tmp_path):
    built_names = []
    assert not create_cache(tmp_path).get_path(define_stage("a", [1], built_names)).exists()
    assert built_names == []


def test_dependencies_are_built_first_and_only_for_a_missing_stage(tmp_path):
    built_names = []
    inputs = [[define_stage("a", [], built_names)], 1]
    prerequisites = [define_stage("b", [], built_names)]
    stage = define_stage("c", inputs, built_names, prerequisites=prerequisites)
    create_cache(tmp_path).build_stage(stage)
    (create_cache(tmp_path).get_path(prerequisites[0]) / "data").unlink()
    create_cache(tmp_path).build_stage(stage)
    assert built_names == ["a", "b", "c"]


def test_corrupt_stage_is_rebuilt_around_a_users_file(tmp_path):
    stage = define_stage("a", [], [])
    directory = create_cache(tmp_path).build_stage(stage)
    (directory / "data").write_text("corrupt")
    (directory / "notes").write_text("mine")
    create_cache(tmp_path).build_stage(stage)
    assert (directory / "data").read_text() == "a"
    assert (directory / "notes").read_text() == "mine"


def test_interrupted_build_finds_its_partial_files(tmp_path):
    def build(directory, _):
        if not (directory / "checkpoint").exists():
            (directory / "checkpoint").touch()
            raise KeyboardInterrupt

    stage = Stage("a", [], build)
    with pytest.raises(KeyboardInterrupt):
        create_cache(tmp_path).build_stage(stage)
    assert not create_cache(tmp_path).get_path(stage).exists()
    assert (create_cache(tmp_path).build_stage(stage) / "checkpoint").exists()
