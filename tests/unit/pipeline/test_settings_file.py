import pytest

import hybridmt
from hybridmt.pipeline.settings_defaults import apply_preset
from hybridmt.pipeline.settings_file import format_settings

PAPER_SETTINGS = hybridmt.TrainSettings(preset="paper", languages=("ja", "zh"))


@pytest.mark.parametrize(
    ("languages", "stop_words", "entropy_bound"), [(("ja", "zh"), 200, 5), (("en", "ja"), 100, 8)]
)
def test_paper_preset_has_the_papers_term_settings(languages, stop_words, entropy_bound):
    expected = hybridmt.TermSettings("paper", 40_000, stop_words, entropy_bound, 7)
    assert apply_preset(PAPER_SETTINGS, languages).terms == expected


def test_settings_round_trip_through_toml(tmp_path):
    settings = apply_preset(PAPER_SETTINGS, ("ja", "zh"))
    (tmp_path / "c.toml").write_text(format_settings(settings))
    assert hybridmt.read_settings(tmp_path / "c.toml") == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "no setting epoch"),
        ('epochs = "3"', "epochs cannot be '3'"),
        ('systems = "bpe"', "systems cannot be"),
        ("[network]\nwidth = 100", "multiple of 32"),
        ("[network]\ndropout = nan", "dropout=nan"),
        ("network = 1", "network cannot be"),
        ("epochs 3", "line 1"),
    ],
)
def test_invalid_setting_is_named_with_its_file(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(hybridmt.InputError, match=f"c.toml.*{message}"):
        hybridmt.read_settings(tmp_path / "c.toml")
