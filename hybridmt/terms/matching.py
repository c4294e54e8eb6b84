"""Finds terms in raw text, in their inflected forms and independently of any tokenizer."""

import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from hybridmt.terms.morphology import load_morphology
from hybridmt.text.characters import remove_invisible_characters
from hybridmt.text.languages import UNDETERMINED_LANGUAGE
from hybridmt.text.letter_case import to_lower_case
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.spans import Span
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS

_CHARACTER_SCRIPTS = (
    rf"[{UNSPACED_SCRIPT_CLASS}\p{{Hangul}}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]"
)
"""The scripts in which a term matches by characters."""
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_CHARACTER_SCRIPTS}]"
_WORD = rf"{_LETTER}++(?:\p{{Cf}}++{_LETTER}++)*+"
_UNIT = compile_regex_lazily(
    rf"(?V1){_WORD}|(?={_CHARACTER_SCRIPTS})\X|(?!(?<={_LETTER})-{_LETTER})[^\p{{Z}}\p{{C}}]|[\t\n]"
)
"""A word, a character of `_CHARACTER_SCRIPTS`, a symbol or a tab. An inner hyphen is a space."""
_IDENTIFIER_PART = rf"(?:(?:[_\\@]|\.(?=\p{{L}})){_WORD})"
_PATH_PART = r"(?:/[.\w-]++)"
_INDIVISIBLE = compile_regex_lazily(
    rf"(?V1)(?<![{_LETTER}\p{{Cf}}])(?:(?:{_WORD})?+{_PATH_PART}{{2,}}+|(?<!\S){_PATH_PART}"
    rf"|{_WORD}{_IDENTIFIER_PART}++{_PATH_PART}*+"
    rf"|{_WORD}(?:-\d{_LETTER}*+)++|\d++(?:[.,]\d++)++"  # a model number, or a decimal
    rf"|{_WORD}'t\b|(?<={_LETTER})'{_LETTER}{{1,2}}\b)"  # a contraction
)
_HYPHENATED_WORD = compile_regex_lazily(r"(?<![\w-])\p{L}\p{Ll}*+(?:-\p{Ll}++)++")
_KOREAN_PARTICLE = compile_regex_lazily(
    r"들?(?:에서|에게|으로|부터|까지|[에로와과])?[이가을를은는의도만]?(?!\p{Hangul})"
)
_PUNCTUATION_VARIANTS = str.maketrans(
    {
        **dict.fromkeys("’‘ʼ′´＇", "'"),
        **dict.fromkeys("‐‑‒–−﹣－", "-"),
        **dict.fromkeys("“”„", '"'),
    }
)
_MAX_ACRONYM_CHARACTERS = 5
_SYMBOL = compile_regex_lazily(r"\p{Lu}\p{Ll}?")
_MAX_HOMOGRAPH_CHARACTERS = 3
_CACHE_SIZE = 1 << 16


class TermOccurrence(NamedTuple):
    """The `span` of a text at which the term with `term_index` occurs."""

    span: Span
    term_index: int
    is_inflected: bool
    """Whether the text has another form than the term."""
    has_same_case: bool


class TermMatcher:
    """Finds `terms` in text of `language`; in their inflected forms too, if `matches_inflections`.

    Case is ignored, except in acronyms and symbols.
    """

    def __init__(
        self, terms: Sequence[str], language: str, *, matches_inflections: bool = True
    ) -> None:
        self._terms = terms
        self._morphology = load_morphology(language)
        self._matches_inflections = matches_inflections
        self._fold_unit = lru_cache(maxsize=_CACHE_SIZE)(self._fold_uncached)
        self._list_keys = lru_cache(maxsize=_CACHE_SIZE)(self._list_keys_uncached)
        self._is_key_prefix = lru_cache(maxsize=_CACHE_SIZE)(self._search_key_prefix)
        indices_by_key = defaultdict[str, list[int]](list)
        for index, term in enumerate(terms):
            for key in self._create_term_keys(_split_units(term)):
                indices_by_key[key].append(index)
        self._indices_by_key = dict(indices_by_key)
        self._sorted_keys = sorted(indices_by_key)

    def find_occurrences(self, text: str) -> Iterator[TermOccurrence]:
        """Yield each occurrence of a term in `text`, ordered by its start. They may overlap."""
        text = text.translate(_PUNCTUATION_VARIANTS)
        matches = list(_UNIT.finditer(text))
        units = [match[0] for match in matches]
        inner_offsets = None
        is_in_capitals = text.isupper()
        # Tokenized text, which has no language, is often lower-cased throughout.
        is_lowercased = self._morphology.language == UNDETERMINED_LANGUAGE and text.islower()
        for start, stop, term_indices in self._find_unit_ranges(units):
            if inner_offsets is None:
                inner_offsets = self._find_inner_offsets(text)
            span = Span(matches[start].start(), matches[stop - 1].end())
            if not inner_offsets.isdisjoint(span):
                continue
            if self._morphology.language == "ko" and (
                particle := _KOREAN_PARTICLE.match(text, span.stop)
            ):
                span = Span(span.start, particle.end())
            for index in term_indices:
                pairs = list(zip(_split_units(self._terms[index]), units[start:stop], strict=True))
                recased_pairs = [pair for pair in pairs if not _has_same_case(*pair)]
                is_symbol = (
                    len(pairs) == 1 and _SYMBOL.fullmatch(pairs[0][0]) and not is_in_capitals
                )
                is_other_word = recased_pairs and (
                    is_symbol
                    or any(
                        self._is_acronym_homograph(*pair, is_in_capitals) for pair in recased_pairs
                    )
                )
                if is_lowercased or not is_other_word:
                    is_inflected = any(self._fold_unit(a) != self._fold_unit(b) for a, b in pairs)
                    yield TermOccurrence(span, index, is_inflected, not recased_pairs)

    def _find_unit_ranges(self, units: Sequence[str]) -> Iterator[tuple[int, int, list[int]]]:
        """Yield the start and the stop of each range of `units` that is a key, and its terms."""
        unit_keys = list(map(self._list_keys, units))
        for start in range(len(units)):
            prefixes = [""]
            for stop in range(start + 1, len(units) + 1):
                extensions = (prefix + key for prefix in prefixes for key in unit_keys[stop - 1])
                prefixes = list(filter(self._is_key_prefix, extensions))
                if not prefixes:
                    break
                indices = {index for key in prefixes for index in self._indices_by_key.get(key, ())}
                if indices:
                    yield start, stop, sorted(indices)

    def _find_inner_offsets(self, text: str) -> set[int]:
        """Return the offsets of `text` at which no term starts or stops, as in "file_name"."""
        matches = list(_INDIVISIBLE.finditer(text))
        if self._matches_inflections and "-" in text:
            words = _HYPHENATED_WORD.finditer(text)
            matches += [word for word in words if self._morphology.is_known(word[0])]
        return {offset for match in matches for offset in range(match.start() + 1, match.end())}

    def _search_key_prefix(self, prefix: str) -> bool:
        index = bisect_left(self._sorted_keys, prefix)
        return index < len(self._sorted_keys) and self._sorted_keys[index].startswith(prefix)

    def _fold_uncached(self, unit: str) -> str:
        """Return the part of a key for `unit`, which ignores case and width and ends in a space."""
        return to_lower_case(_normalize_unit(unit), self._morphology.language).casefold() + " "

    def _create_term_keys(self, units: Sequence[str]) -> set[str]:
        """Return the key of the term with `units`, and that of its lemmas if its words agree."""
        keys = {"".join(map(self._fold_unit, units))}
        if self._matches_inflections and self._morphology.language != "en":
            if self._morphology.stemmer:
                keys.add("".join(self._list_keys(unit)[-1] for unit in units))
            elif len(units) > 1:
                keys.add("".join(self._fold_unit(self._get_lemma(unit)) for unit in units))
        return keys

    def _get_lemma(self, unit: str) -> str:
        return self._morphology.get_lemma(_normalize_unit(unit))

    def _list_keys_uncached(self, unit: str) -> tuple[str, ...]:
        """Return the folded `unit`, and then each base form of which it may be an inflection."""
        words = [unit]
        if self._matches_inflections and unit[0].isalpha():
            words += self._morphology.list_base_forms(_normalize_unit(unit))
        return tuple(dict.fromkeys(map(self._fold_unit, words)))

    def _is_acronym_homograph(self, term_word: str, word: str, is_in_capitals: bool) -> bool:
        """Return whether `word` differs from `term_word` as "it" and "IT", or "mW" and "MW", do.

        `is_in_capitals` tells whether the whole text around `word` is in capitals.
        """
        if len(term_word) <= _MAX_ACRONYM_CHARACTERS and any(map(str.isupper, term_word[1:])):
            return True
        is_acronym = 1 < len(word) <= _MAX_HOMOGRAPH_CHARACTERS and word.isupper()
        return is_acronym and not is_in_capitals and self._morphology.has_form(word.lower())


def _normalize_unit(unit: str) -> str:
    return unicodedata.normalize("NFKC", remove_invisible_characters(unit))


def _split_units(term: str) -> list[str]:
    return _UNIT.findall(" ".join(term.translate(_PUNCTUATION_VARIANTS).split()))


def _has_same_case(first: str, second: str) -> bool:
    """Return whether the words `first` and `second` have capitals at the same shared indices."""
    pairs = zip(_normalize_unit(first), _normalize_unit(second), strict=False)
    return all(a.isupper() == b.isupper() for a, b in pairs)
