"""Writes the input files of features.py, each when a case first needs it.

The directory of a size n has these files:

    text.txt, markup.txt        n lines that the model was not trained on; the same with HTML tags
    typical.*, tagged.*         those lines as documents, with tags in 20% of them or in all
    directory/                  those lines in files of 20
    pairs.tmx, pairs.LANGUAGE   n distinct pairs from the model's corpus

All sizes share ../memory.tmx, the two glossaries, and the converted base in ../peer.
"""

import random
from functools import cached_property
from itertools import count, islice

from ctranslate2_base import convert_model
from measure import write_lines
from sample_documents import DOCUMENT_WRITERS, tag_lines, write_tmx

import hybridmt
from hybridmt.storage.files import read_lines

TAGGED_FRACTIONS = {"typical": 0.2, "tagged": 1.0}
LINES_PER_FILE = 20
MEMORY_PAIR_COUNT = 10_000
GLOSSARY_ENTRY_COUNTS = {"glossary": 400, "large-glossary": 4000}


class InputWriter:
    """Writes inputs in `languages` from the parallel `corpus_paths`, `text_path` and `base`."""

    def __init__(self, languages, corpus_paths, text_path, base):
        self._languages = languages
        self._corpus_paths = corpus_paths
        self._text_path = text_path
        self._base = base

    def write_input(self, path, size):
        """Write the file `path` for `size`, unless it exists. Its name determines its content."""
        if path.exists():
            return
        if path.name == "text.txt":
            write_lines(path, islice(repeat_distinctly(self._unseen_rows), size))
        elif path.name == "memory.tmx":
            write_tmx(path, self._list_pairs(MEMORY_PAIR_COUNT), self._languages)
        elif path.name == "pairs.tmx":
            write_tmx(path, self._list_pairs(size), self._languages)
        elif path.stem == "pairs":
            index = self._languages.index(path.suffix[1:])
            write_lines(path, (pair[index] for pair in self._list_pairs(size)))
        elif path.stem in GLOSSARY_ENTRY_COUNTS:
            write_lines(path, self._glossary_rows[: GLOSSARY_ENTRY_COUNTS[path.stem]])
        elif path.name == "peer":
            convert_model(self._base, path)
        else:
            self._write_document(path, read_lines(path.with_name("text.txt")))

    def _write_document(self, path, lines):
        if path.name == "directory":
            path.mkdir()
            for start in range(0, len(lines), LINES_PER_FILE):
                write_lines(path / f"{start}.txt", lines[start : start + LINES_PER_FILE])
        elif path.name == "markup.txt":
            write_lines(path, (line.format_markup("<b>{}</b>") for line in tag_lines(lines, 1)))
        else:
            tagged_lines = tag_lines(lines, TAGGED_FRACTIONS[path.stem])
            DOCUMENT_WRITERS[path.suffix[1:]](path, tagged_lines, self._languages)

    @cached_property
    def _corpus(self):
        """The corpus, with one translation for each source line."""
        return dict(zip(*map(read_lines, self._corpus_paths), strict=True))

    @cached_property
    def _unseen_rows(self):
        """The distinct lines of the text that the corpus lacks, in random order."""
        lines = dict.fromkeys(map(str.strip, read_lines(self._text_path)))
        rows = [line for line in lines if line and line not in self._corpus]
        random.Random(0).shuffle(rows)
        return rows

    @cached_property
    def _glossary_rows(self):
        """The terms of the corpus, the best first, as tab-separated sources and targets."""
        limit = max(GLOSSARY_ENTRY_COUNTS.values())
        terms = hybridmt.list_terms(*self._corpus_paths, limit=limit, min_count=1)
        return [f"{term.source}\t{term.target}" for term in terms]

    def _list_pairs(self, pair_count):
        sides = map(repeat_distinctly, (self._corpus.keys(), self._corpus.values()))
        return list(islice(zip(*sides, strict=True), pair_count))


def repeat_distinctly(lines):
    """Yield `lines` without end. From the second pass on, each ends in the number of the pass."""
    yield from lines
    for pass_number in count(2):
        yield from (f"{line} ({pass_number})" for line in lines)
