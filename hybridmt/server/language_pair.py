"""Compares the language codes of a request with those of the model."""

from collections.abc import Sequence
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global

from hybridmt.errors import InputError
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, get_primary_language

AUTOMATIC_LANGUAGE = "auto"
MAX_CODE_LENGTH = 35

_LIBRETRANSLATE_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}


def require_language_pair(source: str, target: str, languages: Sequence[str]) -> None:
    """Raise `InputError` unless a model for `languages` translates from `source` to `target`.

    Codes have two or three letters, and their regions matter only if they imply different scripts.
    `source` may be "auto".
    """
    is_source_valid = source == AUTOMATIC_LANGUAGE or _is_same_language(source, languages[0])
    if not (is_source_valid and _is_same_language(target, languages[1])):
        raise InputError(
            f"{source} to {target} is not supported; this server translates"
            f" {languages[0]} to {languages[1]}"
        )


def get_language_name(code: str) -> str:
    """Return the English name of the language `code`, or `code` if it has none."""
    try:
        return Locale.parse(code.replace("_", "-"), sep="-").english_name or code
    except (ValueError, UnknownLocaleError):
        return code


@lru_cache(maxsize=256)
def _is_same_language(requested_code: str, model_code: str) -> bool:
    if model_code == UNDETERMINED_LANGUAGE:
        return True
    requested_language, requested_script = _parse_code(requested_code)
    model_language, model_script = _parse_code(model_code)
    scripts = {requested_script, model_script} - {None}
    return requested_language == model_language and len(scripts) <= 1


def _parse_code(code: str) -> tuple[str, str | None]:
    """Return the canonical language of `code`, and the script that its subtags imply, if any."""
    code = _LIBRETRANSLATE_CODES.get(code.lower(), code)
    language = get_primary_language(code)
    language = get_primary_language(get_global("language_aliases").get(language, language))
    subtags = code.replace("-", "_").split("_")[1:]
    if not subtags:
        return language, None
    if len(subtags[0]) == len("Hant"):
        return language, subtags[0].title()
    likely_locales = get_global("likely_subtags")
    locale = likely_locales.get(f"{language}_{subtags[0].upper()}") or likely_locales.get(language)
    return language, locale.split("_")[1] if locale else None
