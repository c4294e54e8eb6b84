"""The report that lists the segments which a reviewer should read, as JSON lines or as HTML."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hybridmt.formats.pages.template import escape_embedded_json, load_page_template
from hybridmt.storage.files import PathLike, get_format_suffix
from hybridmt.storage.outputs import open_protected_output
from hybridmt.translation.results import Check, Translation, format_json_line

ReviewEntry = dict[str, Any]
"""What `--jsonl` writes for a segment, with its `file` and `line`, and its `unit` if it has one."""

EntryWriter = Callable[[ReviewEntry], object]

_HTML_SUFFIXES = (".html", ".htm")


def needs_review(translation: Translation) -> bool:
    """Return whether `translation` fails a check, or has a memory match or a flagged term."""
    if translation.failed_checks or translation.match:
        return True
    return any(term.check for term in translation.terms)


def create_review_entry(
    translation: Translation, file_name: str, line_number: int, unit_id: str
) -> ReviewEntry:
    """Return the entry for `translation`, with `failed_checks` even if that is empty."""
    entry: ReviewEntry = {"file": file_name, "line": line_number}
    if unit_id:
        entry["unit"] = unit_id
    entry |= translation.as_dict()
    entry.setdefault("failed_checks", [])
    return entry


def encode_json(json_text: str) -> bytes:
    """Encode `json_text` in UTF-8. A surrogate from an undecodable file name becomes an escape."""
    return json_text.encode(errors="backslashreplace")


@contextmanager
def open_review_report(
    path: PathLike, languages: Sequence[str], *, overwrite: bool
) -> Iterator[EntryWriter]:
    """Yield a function that appends an entry to the report at `path`, without retaining it.

    The report is a page for `languages` if `path` ends in .html, and JSON lines otherwise. It
    appears once the block succeeds, and replaces a user's file only with `overwrite`.
    """
    with open_protected_output(path, overwrite=overwrite) as stream:
        if get_format_suffix(path) not in _HTML_SUFFIXES:
            yield lambda entry: stream.write(encode_json(f"{format_json_line(entry)}\n"))
            return
        separator = ""

        def embed_entry(entry: ReviewEntry) -> None:
            nonlocal separator
            stream.write(encode_json(separator + escape_embedded_json(format_json_line(entry))))
            separator = ",\n"

        template = load_page_template("hybridmt.documents", "hybridmt review report")
        header = f'{{"languages": {json.dumps(languages)}, "checks": {json.dumps(list(Check))}'
        stream.write(f'{template.prefix}{escape_embedded_json(header)}, "entries": ['.encode())
        yield embed_entry
        stream.write(f"]}}{template.suffix}".encode())
