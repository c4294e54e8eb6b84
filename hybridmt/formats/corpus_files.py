"""Reads the pairs of a corpus, from one bilingual file or from two plain files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from hybridmt.errors import InputError
from hybridmt.formats.bilingual_files import SentencePair, read_sentence_pairs
from hybridmt.formats.documents.protocol import TaggedText
from hybridmt.formats.spreadsheets import normalize_cell
from hybridmt.storage.files import (
    PathLike,
    read_text_blocks,
    require_equal_line_counts,
    split_lines,
)

FileGroups = Sequence[Sequence[PathLike]]
"""Each group is one bilingual file, or a plain source file and its translation."""

BLANK_SIDE_REASON = "a side is blank or missing"


def read_group_pairs(
    group: Sequence[PathLike], languages: Sequence[str], encoding: str
) -> Iterator[SentencePair]:
    """Yield every pair in `languages` of the files `group`, including those that are not usable.

    `encoding` applies to plain text, TSV and CSV. Raises `InputError`, at the latest when the files
    are exhausted, if they are in other languages or have different numbers of lines.
    """
    if len(group) == 1:
        yield from read_sentence_pairs(group[0], languages, encoding)
        return
    source_lines, target_lines = (
        chain.from_iterable(map(split_lines, read_text_blocks(path, encoding))) for path in group
    )
    source_count = target_count = 0
    for source, target in zip_longest(source_lines, target_lines):
        source_count += source is not None
        target_count += target is not None
        if source_count == target_count:
            texts = TaggedText(source), TaggedText(target)
            yield SentencePair(
                source_count, normalize_cell(source), normalize_cell(target), stored_texts=texts
            )
    require_equal_line_counts(group[0], source_count, group[1], target_count)


def create_unusable_error(name: PathLike, skipped: Counter[str]) -> InputError:
    """Return the error for the input `name`, all of whose pairs are counted in `skipped`."""
    details = "".join(f"; {count:,}: {reason}" for reason, count in skipped.most_common())
    return InputError(f"no pair in {name} is usable{details}")
