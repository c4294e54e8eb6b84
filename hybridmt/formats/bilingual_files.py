"""Reads the sentence pairs and the languages of a bilingual file of any registered type."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import TaggedText
from hybridmt.formats.documents.tag_matching import renumber_target_tags
from hybridmt.formats.documents.units import (
    StoredVariant,
    TranslationUnit,
    has_other_script,
    select_language_codes,
    select_language_pair,
)
from hybridmt.formats.glossaries import read_header_languages
from hybridmt.formats.glossaries import read_sentence_pairs as read_table_rows
from hybridmt.formats.registry import BILINGUAL_SUFFIXES, get_file_type
from hybridmt.formats.spreadsheets import normalize_cell
from hybridmt.storage.files import PathLike
from hybridmt.text.languages import get_primary_language

_LANGUAGE_PAIR_PATTERN = re.compile(r"(?<![a-z])([a-z]{2})[-_]([a-z]{2})(?![a-z])")
_MAX_UNITS_FOR_LANGUAGE_DETECTION = 200
_MAX_CACHED_CODE_SETS = 1 << 10


class SentencePair(NamedTuple):
    """A source text and its translation, without inline tags and with normalized whitespace."""

    line_number: int
    source: str
    """Empty if the file lacks it, as is `target`."""
    target: str
    rejection_reason: str = ""
    """Why the file itself marks the translation as unreliable; empty if it does not."""
    stored_texts: tuple[TaggedText, TaggedText] | None = None
    """The source and the target as the file has them, with their tags and no-break spaces.

    A target tag has the `tag_id` of the source tag that it repeats, or else a new one.
    """
    timestamp: float | None = None
    """When the translation was last changed, in seconds since 1970, if the file says so."""

    @property
    def is_usable(self) -> bool:
        """Whether both texts are present and the file does not mark the pair as unreliable."""
        return bool(self.source and self.target) and not self.rejection_reason


def _read_units(path: PathLike) -> Iterator[TranslationUnit]:
    unit_reader = get_file_type(path).unit_reader
    if unit_reader is None:
        raise InputError(
            f"{path} is not a bilingual file; expected one of {', '.join(BILINGUAL_SUFFIXES)}"
        )
    units: Iterator[TranslationUnit] = resolve_name(unit_reader)(path)
    return units


def read_sentence_pairs(
    path: PathLike, languages: Sequence[str], encoding: str = "utf-8"
) -> Iterator[SentencePair]:
    """Yield every pair of the bilingual file `path`, including those that are not usable.

    `languages` are the source and target codes, and may reverse the direction of the file.
    `encoding` applies to TSV and CSV; the other types declare theirs. Raises `InputError`, at the
    latest when the file is exhausted, if the file is in other languages.
    """
    if get_file_type(path).is_table:
        for row_number, (source, target) in read_table_rows(path, encoding, languages):
            stored_texts = TaggedText(source), TaggedText(target)
            yield SentencePair(
                row_number, normalize_cell(source), normalize_cell(target), "", stored_texts
            )
        return

    @cache
    def read_file_codes() -> set[str]:
        return {code for unit in _read_units(path) for code in unit.texts}

    @lru_cache(_MAX_CACHED_CODE_SETS)
    def select_codes(codes: tuple[str, ...]) -> list[str | None]:
        """Return the source and target in `codes`, unless the file has one in a closer script."""
        selected_codes = list(select_language_codes(codes, *languages))
        for index, (code, language) in enumerate(zip(selected_codes, languages, strict=True)):
            if code and has_other_script(code, language):
                file_code = select_language_codes(tuple(read_file_codes()), *languages)[index]
                if file_code and has_other_script(code, file_code):
                    selected_codes[index] = None
        return selected_codes

    file_languages: set[str] = set()
    has_complete_pair = False
    for unit in _read_units(path):
        pair = _create_pair(unit, *select_codes(tuple(unit.texts)))
        file_languages.update(unit.texts)
        if pair.source and pair.target:
            has_complete_pair = True
        yield pair
    if has_complete_pair or not file_languages:
        return
    if None in select_language_pair(dict.fromkeys(file_languages, True), languages):
        raise InputError(
            f"{path} is in {', '.join(sorted(filter(None, file_languages)))}, so it has no pair"
            f" in {' and '.join(languages)}; omit the file, or change --langs"
        )


def _create_pair(
    unit: TranslationUnit, source_code: str | None, target_code: str | None
) -> SentencePair:
    """Return the texts of `unit` for `source_code` and `target_code`; empty for None."""
    source_text, target_text = (
        "" if code is None else normalize_cell(unit.texts[code])
        for code in (source_code, target_code)
    )
    if source_code is None or target_code is None:
        return SentencePair(unit.line_number, source_text, target_text, unit.rejection_reason)
    source, target = (
        unit.variants[code] if unit.variants else StoredVariant(TaggedText(unit.texts[code]))
        for code in (source_code, target_code)
    )
    return SentencePair(
        unit.line_number,
        source_text,
        target_text,
        unit.rejection_reason or target.rejection_reason or source.rejection_reason,
        (source.content, renumber_target_tags(source, target)),
        target.timestamp,
    )


def detect_languages(path: PathLike, encoding: str = "utf-8") -> tuple[str, str]:
    """Return the primary source and target language codes of the bilingual file `path`.

    A table specifies them in its header or in its file name, as in corpus.de-en.tsv. `encoding`
    applies to TSV and CSV. Raises `InputError` unless the file specifies exactly two languages.
    """
    if get_file_type(path).is_table:
        codes = read_header_languages(path, encoding)
        name_match = _LANGUAGE_PAIR_PATTERN.search(Path(path).name.lower())
        if not codes and name_match:
            codes = list(name_match.groups())
    else:
        units = islice(_read_units(path), _MAX_UNITS_FOR_LANGUAGE_DETECTION)
        codes = [code for unit in units for code in unit.texts if code]
    codes = list(dict.fromkeys(map(get_primary_language, codes)))
    if len(codes) != 2:
        description = f"the languages {', '.join(codes)}" if codes else "no language"
        raise InputError(f"{path} specifies {description}; select two, as in --langs de en")
    return codes[0], codes[1]
