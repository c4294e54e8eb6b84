"""Language codes, and their recognition in language names and file names."""

import os
import re
from pathlib import Path

from hybridmt.errors import InputError

UNDETERMINED_LANGUAGE = "und"
"""The ISO 639 code for an undetermined language."""

_NAMES_BY_CODE = {
    "de": "german deutsch ドイツ語 德语 德文",
    "en": "english englisch anglais inglés 英語 英语 英文",
    "es": "spanish español spanisch",
    "fr": "french français französisch フランス語 法语",
    "it": "italian italiano italienisch",
    "ja": "japanese japanisch jp 日本語 日语 日文",
    "ko": "korean 한국어 韓国語 韩语",
    "nl": "dutch nederlands",
    "pt": "portuguese português",
    "ru": "russian русский",
    "zh": "chinese chinesisch cn 中文 简体中文 繁體中文 汉语 中国語",
}
_CODE_BY_NAME = {
    name: code for code, names in _NAMES_BY_CODE.items() for name in (code, *names.split())
}
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}([-_][A-Za-z0-9]{2,8})*")
_NON_LANGUAGE_SUFFIXES = frozenset("txt tok gz xz src tgt trg ref raw tc lc bpe".split())


def get_primary_language(code: str) -> str:
    """Return the lower-case primary subtag of `code`, such as "en" for "en-US" or "EN_gb"."""
    return code.replace("_", "-").partition("-")[0].lower()


def is_unspaced_language(code: str) -> bool:
    """Return whether the language `code` is Chinese or Japanese, which have no spaces."""
    return get_primary_language(code) in ("ja", "zh")


def find_language_code(label: str) -> str | None:
    """Return the code for a `label` such as "German", "zh-CN" or "English (US)", or None."""
    return _CODE_BY_NAME.get(get_primary_language(label.partition("(")[0].strip()))


def infer_language_from_path(path: str | os.PathLike[str], tokenized: bool) -> str:
    """Return the language code in the file name of `path`, as in train.de.gz or de.txt.

    If there is none, returns `UNDETERMINED_LANGUAGE` for `tokenized` text, which needs no
    tokenizer, and raises `InputError` otherwise.
    """
    stem, *suffixes = Path(path).name.split(".")
    candidates = suffixes[::-1]
    if len(stem) == 2 and _CODE_BY_NAME.keys().isdisjoint(suffixes):
        candidates.insert(0, stem)
    for candidate in candidates:
        if _LANGUAGE_TAG.fullmatch(candidate) and candidate not in _NON_LANGUAGE_SUFFIXES:
            return candidate
    if tokenized:
        return UNDETERMINED_LANGUAGE
    raise InputError(
        f"cannot infer a language from the file name {path};"
        " use a name such as train.de, or pass --langs de en"
    )
