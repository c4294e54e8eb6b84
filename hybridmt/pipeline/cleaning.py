"""Merges plain and bilingual corpus files into one parallel corpus, without unusable pairs."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import regex

from hybridmt.errors import InputError
from hybridmt.formats.bilingual_files import detect_languages
from hybridmt.formats.corpus_files import (
    BLANK_SIDE_REASON,
    FileGroups,
    create_unusable_error,
    read_group_pairs,
)
from hybridmt.formats.registry import (
    BILINGUAL_SUFFIXES,
    is_bilingual,
    require_plain_text,
)
from hybridmt.formats.spreadsheets import format_tsv_row
from hybridmt.storage.checksums import hash_file_bytes, hash_parallel_files
from hybridmt.storage.files import PathLike
from hybridmt.storage.json_files import write_json
from hybridmt.text.languages import (
    UNDETERMINED_LANGUAGE,
    get_primary_language,
    infer_language_from_path,
    is_unspaced_language,
)
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS

DROPPED_FILE = "dropped.tsv"
SUMMARY_FILE = "summary.json"
TOO_LONG_REASON = "longer than a paragraph"

_UNSPACED_CHARACTER_PATTERN = regex.compile(UNSPACED_SCRIPT_CLASS)
_WORD_PATTERN = regex.compile(r"\p{L}{2,}")
_LETTERS_PER_UNSPACED_CHARACTER = 2.5
_MAX_SEGMENT_LETTERS = 3000
_MAX_LENGTH_RATIO = 4
_LENGTH_TOLERANCE_LETTERS = 20
_MIN_COPIED_WORDS = 4
_MIN_WRONG_SCRIPT_WORDS = 8
_PAIR_HASH_BYTES = 12


def group_corpus_files(
    paths: Sequence[PathLike], languages: Sequence[str] | None = None, command: str = "train"
) -> FileGroups:
    """Group `paths`: consecutive plain files in pairs, followed by each bilingual file alone.

    `languages` are the codes that the user specified, if any. Raises `InputError` if a plain file
    is unpaired, or if a file has a structured type that `command` cannot read.
    """
    plain_paths = [path for path in paths if not is_bilingual(path, languages)]
    for path in plain_paths:
        require_plain_text(path, command, languages)
    if not paths or len(plain_paths) % 2:
        cause = f"{plain_paths[-1]} has no paired file" if paths else "no corpus file was given"
        raise InputError(
            f"{cause}; specify a source file followed by its translation, or bilingual files"
            f" ({', '.join(BILINGUAL_SUFFIXES)})"
        )
    plain_groups = zip(plain_paths[::2], plain_paths[1::2], strict=True)
    bilingual_groups = ([path] for path in paths if is_bilingual(path, languages))
    return [*plain_groups, *bilingual_groups]


def detect_corpus_languages(
    group: Sequence[PathLike], tokenized: bool, encoding: str
) -> tuple[str, str]:
    """Return the source and target language codes of the file `group`.

    Those of plain files come from their names, and may be undetermined if the text is `tokenized`.
    `encoding` applies to TSV and CSV.
    """
    if len(group) == 1:
        return detect_languages(group[0], encoding)
    source_path, target_path = group
    return (
        infer_language_from_path(source_path, tokenized),
        infer_language_from_path(target_path, tokenized),
    )


def hash_file_group(group: Sequence[PathLike], encoding: str) -> list[str]:
    """Return the strings that identify the content of `group` in a stage's inputs.

    For plain files these are the hashes of the text, decoded with `encoding`. For a bilingual file
    they are its name and the hash of its bytes, which do not depend on `encoding`.
    """
    if len(group) == 1:
        return [Path(group[0]).name, hash_file_bytes(group[0])]
    return hash_parallel_files((group[0], group[1]), encoding)


def get_merged_corpus_paths(directory: Path) -> tuple[Path, Path]:
    """Return the source and target files that `merge_corpora` writes in `directory`."""
    return directory / "source.txt", directory / "target.txt"


def merge_corpora(
    directory: Path, groups: FileGroups, languages: Sequence[str], encoding: str
) -> None:
    """Write the usable, distinct pairs of `groups` in `languages` to `directory`, in UTF-8.

    `DROPPED_FILE` lists each other pair with the reason, and `SUMMARY_FILE` counts the reasons.
    `encoding` applies to plain text, TSV and CSV. Raises `InputError` if no pair is usable.
    """
    pair_hashes: set[bytes] = set()
    reason_counts: Counter[str] = Counter()
    source_path, target_path = get_merged_corpus_paths(directory)
    with (
        source_path.open("w", encoding="utf-8") as source_file,
        target_path.open("w", encoding="utf-8") as target_file,
        (directory / DROPPED_FILE).open("w", encoding="utf-8") as dropped_file,
    ):
        dropped_file.write(format_tsv_row(("file", "line", "reason", "source", "target")) + "\n")
        for group in groups:
            for line_number, source, target, reason, *_ in read_group_pairs(
                group, languages, encoding
            ):
                pair_bytes = f"{source}\n{target}".encode()
                pair_hash = hashlib.blake2b(pair_bytes, digest_size=_PAIR_HASH_BYTES).digest()
                reason = find_defect(source, target, languages) or reason
                if not reason and pair_hash in pair_hashes:
                    reason = "a repeat"
                if reason:
                    reason_counts[reason] += 1
                    row = (group[0], line_number, reason, source, target)
                    dropped_file.write(format_tsv_row(row) + "\n")
                else:
                    pair_hashes.add(pair_hash)
                    source_file.write(source + "\n")
                    target_file.write(target + "\n")
    if not pair_hashes:
        raise create_unusable_error(groups[0][0], reason_counts)
    write_json(directory / SUMMARY_FILE, {"dropped": dict(reason_counts.most_common())})


def find_defect(source: str, target: str, languages: Sequence[str]) -> str:
    """Return why the pair of `source` and `target` is unusable, or an empty string."""
    if not source or not target:
        return BLANK_SIDE_REASON
    shorter_length, longer_length = sorted((_estimate_letters(source), _estimate_letters(target)))
    if longer_length > _MAX_SEGMENT_LETTERS:
        return TOO_LONG_REASON
    if source == target and len(_WORD_PATTERN.findall(source)) >= _MIN_COPIED_WORDS:
        return "the translation is a copy of the source"
    if longer_length > _MAX_LENGTH_RATIO * shorter_length + _LENGTH_TOLERANCE_LETTERS:
        return "the sides are of very different lengths"
    if _has_wrong_script(source, languages[0]) or _has_wrong_script(target, languages[1]):
        return "a side is in the wrong script"
    return ""


def _estimate_letters(text: str) -> float:
    """Return the length of `text`, in which a Chinese or Japanese character counts as several."""
    unspaced_count = len(_UNSPACED_CHARACTER_PATTERN.findall(text))
    return len(text) + (_LETTERS_PER_UNSPACED_CHARACTER - 1) * unspaced_count


def _has_wrong_script(text: str, language: str) -> bool:
    """Return whether the amount of Chinese or Japanese script in `text` contradicts `language`."""
    language = get_primary_language(language)
    unspaced_count = len(_UNSPACED_CHARACTER_PATTERN.findall(text))
    if is_unspaced_language(language):
        return unspaced_count == 0 and len(_WORD_PATTERN.findall(text)) >= _MIN_WRONG_SCRIPT_WORDS
    return language != UNDETERMINED_LANGUAGE and unspaced_count > len(text) / 2
