"""Language codes in labels and file names."""

import pytest

from hybridmt.errors import InputError
from hybridmt.text.languages import find_language_code, infer_language_from_path


@pytest.mark.parametrize(
    ("label", "expected"),
    [("German", "de"), ("zh-CN", "zh"), ("English (US)", "en"), ("Comment", None)],
)
def test_label_gives_its_language_code(label, expected):
    assert find_language_code(label) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("train.de-en.en", "en"),
        ("train.zh-CN.tok.gz", "zh-CN"),
        ("data/de.txt", "de"),
        ("my.de", "de"),
    ],
)
def test_language_is_inferred_from_the_file_name(path, expected):
    assert infer_language_from_path(path, tokenized=False) == expected


def test_tokenized_file_needs_no_language():
    assert infer_language_from_path("train.src", tokenized=True) == "und"


def test_raw_file_without_a_language_is_rejected():
    with pytest.raises(InputError, match=r"train\.src.*--langs"):
        infer_language_from_path("train.src", tokenized=False)
