"""Reads the translations in the message catalogs of gettext: PO and MO."""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polib

from hybridmt.errors import InputError
from hybridmt.formats.documents.po_header import (
    PluralForms,
    convert_locale_name,
    get_default_plural_forms,
    parse_plural_forms,
)
from hybridmt.formats.documents.po_syntax import read_po_file
from hybridmt.formats.documents.units import TranslationUnit
from hybridmt.storage.files import PathLike, get_format_suffix

_LOCALE_DIRECTORY_PATTERN = re.compile(r"(?<![^/])([a-z]{2,3}(?:[_@.][^/]+)?)/LC_MESSAGES/")


class _CatalogMessage(NamedTuple):
    line_number: int
    singular: str
    plural: str
    translations: Sequence[str]
    is_fuzzy: bool = False


def read_catalog(path: PathLike) -> Iterator[TranslationUnit]:
    """Yield a unit for each message and plural of the catalog at `path`, except obsolete ones.

    The line number of a unit from an MO file is the ordinal of its entry.
    """
    return _read_mo_units(path) if get_format_suffix(path) == ".mo" else _read_po_units(path)


def _read_po_units(path: PathLike) -> Iterator[TranslationUnit]:
    catalog = read_po_file(path)
    messages = [
        _CatalogMessage(
            entry.line_number,
            entry.values["msgid"],
            entry.values.get("msgid_plural", ""),
            entry.translations,
            "fuzzy" in entry.flags,
        )
        for entry in catalog.messages
    ]
    return _create_units(path, catalog.metadata, messages)


def _read_mo_units(path: PathLike) -> Iterator[TranslationUnit]:
    Path(path).open("rb").close()  # polib would parse the name of a missing file as its content.
    try:
        catalog = polib.mofile(str(path))
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{path} cannot be read as a gettext catalog: {error}") from None
    messages = []
    for entry_number, entry in enumerate(catalog, 1):
        forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        messages.append(_CatalogMessage(entry_number, entry.msgid, entry.msgid_plural, forms))
    return _create_units(path, catalog.metadata, messages)


def _create_units(
    path: PathLike, metadata: Mapping[str, str], messages: Sequence[_CatalogMessage]
) -> Iterator[TranslationUnit]:
    """Yield the units for `messages` of the catalog `path`, whose header is `metadata`."""
    source_language, target_language = _get_languages(path, metadata)
    plural_forms = None
    for message in messages:
        pairs = [(message.singular, message.translations[0])]
        if message.plural:
            plural_forms = plural_forms or _read_plural_forms(path, metadata, target_language)
            pairs = _get_plural_pairs(message, plural_forms)
        rejection_reason = "marked as fuzzy" if message.is_fuzzy else ""
        for source, target in pairs:
            texts = {source_language: source, target_language: target}
            yield TranslationUnit(message.line_number, texts, rejection_reason)


def _get_languages(path: PathLike, metadata: Mapping[str, str]) -> tuple[str, str]:
    """Return the source and target codes from the header `metadata` or the directory of `path`.

    The source defaults to English. The target is empty if it is unknown or equals the source.
    """
    source_language = convert_locale_name(metadata.get("X-Source-Language", "")) or "en"
    locale_match = _LOCALE_DIRECTORY_PATTERN.search(Path(path).as_posix())
    locale_name = metadata.get("Language") or (locale_match[1] if locale_match else "")
    target_language = convert_locale_name(locale_name)
    return source_language, "" if target_language == source_language else target_language


def _read_plural_forms(path: PathLike, metadata: Mapping[str, str], language: str) -> PluralForms:
    """Return the plural forms in `metadata`, or those of `language` if it has no valid ones."""
    try:
        return parse_plural_forms(metadata.get("Plural-Forms", ""), str(path))
    except InputError:
        return parse_plural_forms(get_default_plural_forms(language), str(path))


def _get_plural_pairs(message: _CatalogMessage, forms: PluralForms) -> list[tuple[str, str]]:
    """Return the singular and the plural of `message`, each with its form among `forms`."""
    translations = dict(enumerate(message.translations))
    plural_pair = (message.plural, translations.get(forms.plural_index, ""))
    if forms.singular_index == forms.plural_index:
        return [plural_pair]
    return [(message.singular, translations.get(forms.singular_index, "")), plural_pair]
