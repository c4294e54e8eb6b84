"""How `train` passes its arguments to the API."""

from unittest.mock import Mock

import pytest

import hybridmt


@pytest.fixture
def train_mock(monkeypatch):
    train_mock = Mock()
    monkeypatch.setattr("hybridmt.api.training.train", train_mock)
    return train_mock


@pytest.mark.parametrize(("options", "expected"), [([], False), (["--overwrite"], True)])
def test_overwrite_is_passed_only_if_specified(run_cli, train_mock, options, expected):
    assert run_cli("train", "a.de", "a.en", "--model", "m", *options).status == 0
    assert train_mock.call_args.kwargs["overwrite"] is expected
    train_mock.return_value.close.assert_called_once()


def test_options_override_the_config_file(run_cli, train_mock, tmp_path):
    config_path = tmp_path / "config.toml"
    config_path.write_text('seed = 5\nencoding = "gbk"\n[network]\nwidth = 32\nupdates = 7\n')
    options = ["--config", config_path, "--updates", 9, "--glossary-encoding", "latin-1"]
    assert run_cli("train", "a.de", "a.en", "--model", "m", *options).status == 0
    assert train_mock.call_args.kwargs["config_path"] == str(config_path)
    assert train_mock.call_args.kwargs["settings"] == hybridmt.TrainSettings(
        seed=5,
        encoding="gbk",
        glossary_encoding="latin-1",
        network=hybridmt.NetworkSettings(width=32, updates=9),
    )
