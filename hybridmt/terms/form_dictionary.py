"""The lemmatizer's dictionary of a language as a memory-mapped table, searchable by lemma too.

Loading simplemma's German dictionary takes seconds and over 100 MB in each process, so it is
converted once and kept in the build cache.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from hybridmt._native.strings import bisect_even_lines
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.build_cache import build_cached_directory


class FormDictionary(Mapping[str, str]):
    """Maps each word form to its lemma, with the array store in `directory`.

    The store has a line for each form, in sorted order, and after it a line for its lemma.
    """

    def __init__(self, directory: Path) -> None:
        store = ArrayStore(directory)
        self._text = store.map_array("words").data
        self._line_starts = store.map_array("line_starts").data
        self._rows_by_lemma = store.map_array("rows_by_lemma").data
        self._rows = range(len(self._rows_by_lemma))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[str]:
        return self.iterate_forms_with_prefix("")

    def __getitem__(self, form: str) -> str:
        key = _encode_word(form)
        row = bisect_even_lines(self._text, self._line_starts, key)
        if row == len(self) or self._read_form(row) != key:
            raise KeyError(form)
        return self._read_lemma(row).decode()

    def list_forms(self, lemma: str) -> list[str]:
        """Return the forms whose lemma is `lemma`, in sorted order."""
        key = _encode_word(lemma)
        start = bisect_left(self._rows_by_lemma, key, key=self._read_lemma)
        forms = []
        for row in self._rows_by_lemma[start:]:
            if self._read_lemma(row) != key:
                break
            forms.append(self._read_form(row).decode())
        return forms

    def iterate_forms_with_prefix(self, prefix: str) -> Iterator[str]:
        """Yield the forms that start with `prefix`, in sorted order."""
        key = _encode_word(prefix)
        for row in self._rows[bisect_even_lines(self._text, self._line_starts, key) :]:
            form = self._read_form(row)
            if not form.startswith(key):
                break
            yield form.decode()

    def _read_line(self, index: int) -> bytes:
        return self._text[self._line_starts[index] : self._line_starts[index + 1] - 1].tobytes()

    def _read_form(self, row: int) -> bytes:
        return self._read_line(2 * row)

    def _read_lemma(self, row: int) -> bytes:
        return self._read_line(2 * row + 1)


def load_form_dictionary(language: str) -> FormDictionary:
    """Return simplemma's dictionary for its code `language`, converting it on first use."""
    from simplemma import __version__

    build = partial(_convert_dictionary, language)
    return FormDictionary(
        build_cached_directory("word-forms", [], build, settings=(language, __version__))
    )


def _encode_word(word: str) -> bytes:
    return word.encode(errors="replace")


def _convert_dictionary(language: str, directory: Path) -> None:
    """Write simplemma's dictionary for `language` to `directory`, as `FormDictionary` reads it."""
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    dictionary = DefaultDictionaryFactory().get_dictionary(language)
    forms = sorted(dictionary)
    lemmas = [dictionary[form] for form in forms]
    lines = forms + lemmas
    lines[::2], lines[1::2] = forms, lemmas
    text = np.frombuffer(("\n".join(lines) + "\n").encode(), np.uint8)
    line_starts = np.append(0, np.flatnonzero(text == ord("\n")) + 1)
    rows_by_lemma = sorted(range(len(forms)), key=lemmas.__getitem__)
    writer = ArrayStoreWriter(directory)
    writer.write_array("words", text)
    writer.write_array("line_starts", line_starts.astype(np.uint32))
    writer.write_array("rows_by_lemma", np.array(rows_by_lemma, np.uint32))
    writer.write_header()
