"""Finds the source and target columns of a table by its header, or else checks its first two."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from hybridmt.errors import InputError
from hybridmt.formats.glossary_entries import find_label
from hybridmt.formats.spreadsheets import Cells, get_cell
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, find_language_code, get_primary_language

_SOURCE_WORDS = frozenset(
    "source src original quelle quelltext quellterm ausgangstext ausgangssprache 原文".split()
)
_TARGET_WORDS = frozenset(
    "target tgt trg translation ziel zieltext zielterm zielsprache übersetzung traduction cible"
    " 译文 訳語 訳文".split()
)
_TERM_WORDS = frozenset("term terms terme begriff benennung 术语 用語".split())
_WORDS_BY_ROLE = {"source": _SOURCE_WORDS, "target": _TARGET_WORDS, "term": _TERM_WORDS}
_TEXT_WORDS = frozenset("text segment sentence string phrase word language preferred".split())
_SUBTAG = r"(?:[-_](?:[a-z]{2}|\d{3}|han[st]|latn|cyrl))"
_LANGUAGE_TAG = re.compile(rf"([a-z]{{2,3}}){_SUBTAG}*")
_LABEL_WORD = re.compile(rf"(?!src|tgt|trg)[a-z]{{2,3}}{_SUBTAG}+\b|[^\W_]+")
_IDENTIFIER = re.compile(r"[\w#.-]{0,12}\d|[0-9a-f-]{24,}", re.ASCII | re.IGNORECASE)
_METADATA_CELL = re.compile(
    r"id|no\.|nr\.?|#|definition|part of speech|pos|noun|verb|adjective|adverb|n\.|v\.|adj\.",
    re.IGNORECASE,
)
_MAX_TERM_WORDS = 4
_HEADER_REMEDY = "add a header row that names the columns 'source' and 'target'"


class ColumnLabel(NamedTuple):
    """What the header cell of a column of terms or sentences says."""

    role: str | None
    """One of "source" and "target", or "term" if it names no direction."""
    language: str | None
    """A lower-case language tag."""


class TableColumns(NamedTuple):
    """The indices of the columns of each side. Further columns of a side hold synonyms."""

    sources: list[int]
    targets: list[int]


def _normalize_tag(tag: str) -> str:
    return tag.lower().replace("_", "-")


@cache
def _get_region_words() -> frozenset[str]:
    """Return the words that may qualify a language name, as in English_United_States."""
    from babel import Locale  # slow to import

    names = [name for code in ("en", "de") for name in Locale(code).territories.values()]
    names += [*Locale("en").territories, "uk usa prc simplified traditional 简体 繁體 繁体"]
    return frozenset(_LABEL_WORD.findall(" ".join(names).lower())) - {"id", "no"}


@cache
def _list_language_names(languages: tuple[str, ...]) -> dict[str, str]:
    """Map the names of `languages`, in English and in each of them, to their primary codes."""
    from babel import Locale, localedata  # slow to import

    codes = list(map(get_primary_language, languages))
    locales = [Locale(code) for code in ["en", *codes] if localedata.exists(code)]
    return {locale.languages.get(code, code).lower(): code for locale in locales for code in codes}


def _find_language(word: str, languages: Sequence[str]) -> str | None:
    """Return the tag for the lower-case `word` if it is a known language or one of `languages`."""
    code = find_language_code(word)
    tag = _LANGUAGE_TAG.fullmatch(word)
    if tag and (code or tag[1] in map(get_primary_language, languages)):
        return (code or tag[1]) + _normalize_tag(word[tag.end(1) :])
    if code or all(map(find_language_code, languages)):
        return code
    return _list_language_names(tuple(languages)).get(word)


def split_label(cell: str) -> list[str]:
    """Return the words and language tags of the header `cell`, in lower case."""
    return _LABEL_WORD.findall(cell.lower())


def parse_column_label(cell: str, languages: Sequence[str] = ()) -> ColumnLabel | None:
    """Parse a header `cell` such as "German", "Term (EN)" or "Source text".

    Returns None if it has any other word, as "English definition" does. `languages` are recognized
    in addition to the commonest ones.
    """
    words = split_label(cell)
    tags = (_find_language(word, languages) for word in words)
    index, language = next((item for item in enumerate(tags) if item[1]), (-1, None))
    other_words = set(words) - set(words[index : index + 1] if language else ())
    role = next((role for role, names in _WORDS_BY_ROLE.items() if other_words & names), None)
    if not role and not language:
        return None
    other_words -= _SOURCE_WORDS | _TARGET_WORDS | _TERM_WORDS | _TEXT_WORDS
    if other_words and language:
        other_words -= _get_region_words()
        other_words = {word for word in other_words if not _find_language(word, languages)}
    if other_words:
        return None
    return ColumnLabel(role, language)


def find_header_columns(row: Cells, languages: Sequence[str]) -> TableColumns | None:
    """Return the source and target columns if `row` is a header, or else None.

    Raises InputError if the header names languages other than `languages`, or is ambiguous.
    """
    labels = {
        column: label
        for column, cell in enumerate(row)
        if (label := parse_column_label(cell, languages))
    }
    if len(labels) < 2:
        return None
    has_languages = bool(languages) and UNDETERMINED_LANGUAGE not in languages
    if has_languages:
        sources, targets = (_select_language_columns(labels, code) for code in languages)
        if sources and targets and set(sources).isdisjoint(targets):
            return TableColumns(_require_one_label(row, sources), _require_one_label(row, targets))

    def select_role(role: str) -> list[int]:
        return [column for column, label in labels.items() if label.role == role]

    sources, targets = select_role("source") or select_role("term"), select_role("target")
    if not (sources and targets):
        first_columns: dict[str, int] = {}
        for column, label in labels.items():
            if label.language:
                first_columns.setdefault(get_primary_language(label.language), column)
        if len(first_columns) < 2:
            return None
        sources, targets = ([column] for column in islice(first_columns.values(), 2))
    for columns, expected in zip(
        (sources, targets), languages if has_languages else (), strict=False
    ):
        language = labels[columns[0]].language
        if language and get_primary_language(language) != get_primary_language(expected):
            raise InputError(
                f"it has columns for {' and '.join(row[column] for column in labels)}, but the"
                f" model translates {' to '.join(languages)}; name the columns 'source' and"
                " 'target'"
            )
    return TableColumns(_require_one_label(row, sources), _require_one_label(row, targets))


def _select_language_columns(labels: dict[int, ColumnLabel], language: str) -> list[int]:
    """Return the columns of `labels` with the tag `language`, or else with its primary language."""
    tags = {column: label.language for column, label in labels.items() if label.language}
    primary_language = get_primary_language(language)
    return [column for column, tag in tags.items() if tag == _normalize_tag(language)] or [
        column for column, tag in tags.items() if get_primary_language(tag) == primary_language
    ]


def _require_one_label(header: Cells, columns: list[int]) -> list[int]:
    """Return `columns`, or raise InputError if `header` gives them different labels."""
    labels = list(dict.fromkeys(header[column] for column in columns))
    if len(labels) > 1:
        raise InputError(
            f"any of the columns {', '.join(map(repr, labels))} could be meant;"
            " remove or rename all but one"
        )
    return columns


def require_leading_pair(rows: Sequence[Cells], *, is_glossary: bool) -> None:
    """Raise InputError if other columns than the first two of `rows` may be source and target.

    `rows` have no recognized header. If `is_glossary`, any further column must be evidently one of
    notes: incomplete, numeric, repetitive, or made of uses or long text.
    """
    other_columns = [
        [get_cell(row, column) for row in rows]
        for column in range(2, max(map(len, rows), default=0))
    ]
    text_columns = [
        cells
        for cells in other_columns
        if any(any(map(str.isalpha, cell)) and not find_label(cell) for cell in cells)
    ]
    if not text_columns:
        return
    for column in (0, 1):
        cells = [get_cell(row, column) for row in rows]
        has_identifiers = column == 0 and all(map(_IDENTIFIER.fullmatch, cells[1:] or cells))
        if has_identifiers or _METADATA_CELL.fullmatch(cells[0]):
            raise InputError(
                f"column {column + 1} seems to hold IDs or notes, such as {cells[0]!r};"
                f" {_HEADER_REMEDY}"
            )
    for cells in text_columns if is_glossary else ():
        is_varied = 2 * len(set(cells)) > len(cells)
        is_short = 2 * sum(len(cell.split()) <= _MAX_TERM_WORDS for cell in cells) > len(cells)
        if all(cells) and is_varied and is_short:
            raise InputError(
                f"more than two columns could hold terms, as in {' | '.join(rows[0])!r};"
                f" {_HEADER_REMEDY}"
            )
