"""Fills the untranslated entries of a PO file or a POT template, and marks them as fuzzy."""

import io
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from hybridmt.errors import InputError
from hybridmt.formats.documents.po_header import (
    PluralForms,
    convert_locale_name,
    get_default_plural_forms,
    has_plural_forms,
    parse_plural_forms,
)
from hybridmt.formats.documents.po_message import Message
from hybridmt.formats.documents.po_syntax import PoEntry, PoFile, read_po_file
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentSource,
    SegmentTranslator,
    get_source_name,
)
from hybridmt.formats.documents.whole_files import translate_in_batches
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, get_primary_language

_WARNING_PREFIX = "# hybridmt: "
# GNOME and KDE show the translation of these as the list of translators.
_CREDIT_KEYS = {
    "translator-credits",
    "translator_credits",
    "NAME OF TRANSLATORS",
    "EMAIL OF TRANSLATORS",
}


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Fill each empty `msgstr` of the catalog `source`. See `DocumentRewriter`.

    `options.overwrite` also replaces fuzzy translations. Any other translation is approved, and
    is never changed.
    """
    source_name = get_source_name(source)
    catalog = read_po_file(source, options.encoding)
    if catalog.header is None and not catalog.messages:
        raise InputError(f"{source_name} has neither a header nor a message; export it again")
    _update_header(catalog, source_name, options.languages)
    plural_forms = None
    if any("msgid_plural" in entry.values for entry in catalog.messages):
        plural_forms = parse_plural_forms(catalog.metadata["Plural-Forms"], source_name)
    pending_entries = []
    preserved_count = 0
    for entry in catalog.messages:
        is_replaceable = options.overwrite and "fuzzy" in entry.flags
        if all(entry.translations) and not is_replaceable:
            preserved_count += 1
        elif entry.values["msgid"] and _CREDIT_KEYS.isdisjoint(entry.values.values()):
            pending_entries.append((entry, _create_messages(entry, plural_forms), is_replaceable))
    texts = [
        message.content for _, messages, _ in pending_entries for message in dict.fromkeys(messages)
    ]
    results = translate_in_batches(texts, translator, options)
    for entry, messages, is_replaceable in pending_entries:
        translations = {message: next(results) for message in dict.fromkeys(messages)}
        targets = {
            message: message.format_translation(translation)
            for message, translation in translations.items()
            if translation is not None
        }
        if len(targets) == len(translations):
            _fill_entry(entry, [targets[message] for message in messages], is_replaceable)
    output.write(catalog.format_catalog().encode())
    return preserved_count


def _create_messages(entry: PoEntry, plural_forms: PluralForms | None) -> list[Message]:
    """Return the source for each `msgstr` of `entry`; plural forms may share one object."""
    flags, context = entry.flags, entry.values.get("msgctxt", "")
    singular = Message(entry.values["msgid"], flags, entry.line_number, context)
    if plural_forms is None or "msgid_plural" not in entry.values:
        return [singular]
    plural = Message(entry.values["msgid_plural"], flags, entry.line_number, context)
    messages = [plural] * plural_forms.form_count
    has_singular_form = plural_forms.singular_index != plural_forms.plural_index
    # "One file" cannot serve a form that is also used for 21.
    if has_singular_form and singular.accepts_arguments(plural, plural_forms.is_singular_shared):
        messages[plural_forms.singular_index] = singular
    return messages


def _fill_entry(
    entry: PoEntry, targets: Sequence[tuple[str, Sequence[str]]], is_replaceable: bool
) -> None:
    """Write `targets`, each a `msgstr` with its warnings, to `entry`, and mark it as fuzzy.

    Existing plural forms are kept unless `is_replaceable` is true.
    """
    existing_texts = [] if is_replaceable else entry.translations
    pairs = zip_longest(existing_texts, (text for text, _ in targets), fillvalue="")
    texts = [existing_text or new_text for existing_text, new_text in pairs]
    # A template has two empty forms, even for a language with one.
    entry.set_translations([*texts[: len(targets)], *filter(None, texts[len(targets) :])])
    flags = dict.fromkeys(["fuzzy", *entry.flags])
    start = entry.first_comment_index
    while start < len(entry.comment_lines) and not entry.comment_lines[start].strip():
        start += 1
    warnings = dict.fromkeys(warning for _, warnings in targets for warning in warnings)
    # The previous source (#|) describes the replaced translation.
    obsolete_prefixes = ("#,", "#=", "#|", _WARNING_PREFIX)
    entry.comment_lines[start:] = [
        *(_WARNING_PREFIX + " ".join(warning.split()) for warning in warnings),
        *(
            line
            for line in entry.comment_lines[start:]
            if not line.lstrip().startswith(obsolete_prefixes)
        ),
        f"#, {', '.join(flags)}",
    ]


def _is_other_language(locale_name: str, model_language: str) -> bool:
    """Return whether `locale_name` specifies a language that is not `model_language`."""
    languages = {
        get_primary_language(convert_locale_name(locale_name)),
        get_primary_language(model_language),
    }
    return len(languages - {"", UNDETERMINED_LANGUAGE}) == 2


def _update_header(catalog: PoFile, source_name: str, languages: Sequence[str]) -> None:
    """Set the header fields that `catalog` lacks for a translation between `languages`.

    Raises `InputError`, which names `source_name`, if the header specifies other languages.
    """
    source_language, target_language = languages
    metadata = catalog.metadata
    language = metadata.get("Language", "")
    is_foreign = _is_other_language(language, target_language)
    has_translations = any(any(entry.translations) for entry in catalog.messages)
    is_template = not has_translations and not _is_other_language(language, source_language)
    mismatches = ["Language"] if is_foreign and not is_template else []
    if _is_other_language(metadata.get("X-Source-Language", ""), source_language):
        mismatches.append("X-Source-Language")
    if mismatches:
        raise InputError(
            f"{source_name} has {mismatches[0]}: {metadata[mismatches[0]]}, but the model"
            f" translates {source_language} to {target_language}; use another model, or correct"
            " the header"
        )
    fields = {}
    if (is_foreign or not language) and target_language != UNDETERMINED_LANGUAGE:
        fields["Language"] = target_language.replace("-", "_")
    if not re.search(r"charset=utf-8", metadata.get("Content-Type", ""), re.IGNORECASE):
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    needs_plural_forms = "Plural-Forms" in metadata or any(
        "msgid_plural" in entry.values for entry in catalog.messages
    )
    if needs_plural_forms and (is_foreign or not has_plural_forms(metadata)):
        locale_name = fields.get("Language") or convert_locale_name(language)
        fields["Plural-Forms"] = get_default_plural_forms(locale_name or target_language)
    if fields:
        _set_header_fields(catalog, fields)


def _set_header_fields(catalog: PoFile, fields: Mapping[str, str]) -> None:
    """Replace or append `fields` in the header of `catalog`, which is created if necessary."""
    header = catalog.header
    if header is None:
        header = PoEntry()
        header.set_value("msgid", "")
        header.set_value("msgstr", "")
        catalog.entries[0].comment_lines.insert(0, "")
        catalog.entries.insert(0, header)
    new_lines = {name: f"{name}: {value}" for name, value in fields.items()}
    old_lines = filter(None, header.translations[0].split("\n"))
    lines = [new_lines.pop(line.partition(":")[0].strip(), line) for line in old_lines]
    header.set_translations(["".join(f"{line}\n" for line in [*lines, *new_lines.values()])])
