"""Translation units, and the selection of their texts by language code."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from babel.core import get_global

from hybridmt.formats.documents.protocol import TaggedText
from hybridmt.formats.documents.tagged_text_builder import to_plain_text
from hybridmt.text.languages import get_primary_language

Variant = TypeVar("Variant")


class StoredVariant(NamedTuple):
    """One text of a unit, with the markup and the metadata that the file gives it."""

    content: TaggedText
    tag_keys: Sequence[Sequence[str]] = ()
    """By `tag_id`, the values that can identify a tag in another variant, the surest first."""
    rejection_reason: str = ""
    """Why the file marks this text as unreliable; empty if it does not."""
    timestamp: float | None = None
    """When the text was last changed, in seconds since 1970."""


class TranslationUnit(NamedTuple):
    """One text in several languages, as a bilingual file stores it."""

    line_number: int
    texts: dict[str, str]
    """By language code, the original first. A code is empty if the file specifies none."""
    rejection_reason: str = ""
    """Why the file itself marks the unit as unreliable; empty if it does not."""
    variants: Mapping[str, StoredVariant] | None = None
    """By the codes of `texts`, if the format has inline markup."""


def create_translation_unit(
    line_number: int, variants: Mapping[str, StoredVariant], rejection_reason: str = ""
) -> TranslationUnit:
    """Return the unit with `line_number`, `rejection_reason` and the plain text of `variants`."""
    texts = {code: to_plain_text(variant.content) for code, variant in variants.items()}
    return TranslationUnit(line_number, texts, rejection_reason, variants)


class _Locale(NamedTuple):
    """The subtags of a language code, of which the script and the region may be inferred."""

    language: str
    script: str
    region: str
    is_specific: bool
    """Whether the code itself has a script or a region."""


@lru_cache(maxsize=1 << 10)
def _parse_locale(code: str) -> _Locale:
    """Return the locale of `code`, completed with the likely subtags of the Unicode CLDR."""
    language, *subtags = code.replace("_", "-").lower().split("-")
    script = next((tag.title() for tag in subtags if len(tag) == 4 and tag.isalpha()), "")
    region = next((tag.upper() for tag in subtags if len(tag) == 2 or tag.isdigit()), "")
    likely_subtags = get_global("likely_subtags")
    keys = (f"{language}_{script}", f"{language}_{region}", language)
    likely_code = next(filter(None, map(likely_subtags.get, keys)), "__")
    _, likely_script, likely_region = likely_code.split("_")
    return _Locale(
        language, script or likely_script, region or likely_region, bool(script or region)
    )


def is_same_written_language(code: str, other_code: str) -> bool:
    """Return whether two codes have one language and, if both imply a script, one script."""
    locale, other_locale = _parse_locale(code), _parse_locale(other_code)
    if locale.is_specific and other_locale.is_specific and locale.script != other_locale.script:
        return False
    return locale.language == other_locale.language


def has_other_script(code: str, language: str) -> bool:
    """Return whether `code` is a form of `language` in another script, as zh-TW is of zh."""
    locale, other_locale = _parse_locale(code), _parse_locale(language)
    return locale.language == other_locale.language and locale.script != other_locale.script


def is_other_locale(code: str, language: str) -> bool:
    """Return whether `code` has another script than `language`, or both name different regions."""
    locale, other_locale = _parse_locale(code), _parse_locale(language)
    are_specific = locale.is_specific and other_locale.is_specific
    return has_other_script(code, language) or (
        are_specific and locale.region != other_locale.region
    )


def _select_code(codes: Iterable[str], language: str, other_language: str) -> str | None:
    """Return the one of `codes` that is closest to `language`, whatever their order.

    Only the same code counts if `other_language` has the same primary language.
    """
    expected = _parse_locale(language)

    def measure_distance(code: str) -> tuple[bool, bool, bool, str]:
        locale = _parse_locale(code)
        is_other_code = code.replace("_", "-").lower() != language.replace("_", "-").lower()
        return (
            is_other_code,
            locale.script != expected.script,
            locale.region != expected.region,
            code.lower(),
        )

    candidates = [code for code in codes if is_same_written_language(code, language)]
    code = min(candidates, key=measure_distance, default=None)
    if code is not None and expected.language == get_primary_language(other_language):
        is_other_code, *_ = measure_distance(code)
        return None if is_other_code else code
    return code


@lru_cache(maxsize=1 << 10)
def select_language_codes(
    codes: tuple[str, ...], source_language: str, target_language: str
) -> tuple[str | None, str | None]:
    """Return those of `codes` that stand for `source_language` and `target_language`.

    If only one of the two is present, an empty code serves as the other. A missing code is None.
    """
    source = _select_code(codes, source_language, target_language)
    target = _select_code(codes, target_language, source_language)
    if "" in codes and (source is None) != (target is None):
        return source or "", target or ""
    return source, target


def select_language_pair(
    variants: Mapping[str, Variant], languages: Sequence[str]
) -> tuple[Variant | None, Variant | None]:
    """Return the values of `variants` for the two `languages`. See `select_language_codes`."""
    source, target = (
        None if code is None else variants[code]
        for code in select_language_codes(tuple(variants), *languages)
    )
    return source, target
