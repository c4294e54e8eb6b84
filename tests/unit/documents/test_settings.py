"""The file type that `FileSettings` selects, and its validation."""

import pytest

from hybridmt import FileSettings, InputError

LANGUAGES = ("de", "en")


@pytest.mark.parametrize(
    ("path", "settings", "expected_name"),
    [
        ("a.de", {}, "text"),
        ("a.html", {"format": "text"}, "text"),
        ("a.xhtml", {"xpath": "//p"}, "xml"),
        ("a.patent", {"xpath": "//p"}, "xml"),
        ("a.xlf", {"xpath": "//p"}, "xliff"),
        ("a.xml", {"format": "tmx"}, "tmx"),
    ],
)
def test_format_and_xpath_determine_file_type(path, settings, expected_name):
    assert FileSettings(**settings).select_file_type(path, LANGUAGES).name == expected_name


def test_jsonl_is_rejected_for_structured_document():
    with pytest.raises(InputError, match=r"a\.xlf is an XLIFF file, but --jsonl"):
        FileSettings(jsonl=True).select_file_type("a.xlf", LANGUAGES)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"format": "pdf"}, "format='pdf' is not supported; use text, xliff, tmx, xml"),
        ({"consistent": True, "scheduler": "address"}, "cannot be combined with --scheduler"),
    ],
)
def test_invalid_settings_are_rejected(settings, expected_message):
    with pytest.raises(InputError, match=expected_message):
        FileSettings(**settings)
