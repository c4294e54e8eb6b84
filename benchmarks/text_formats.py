"""Checks that HTML, Markdown and PO files survive translation.

    python benchmarks/text_formats.py FILE...

Each file is translated twice without a model. Copying each segment must reproduce the text. Then
each "e" is replaced by a marker, which makes the writers rewrite nearly every segment; without the
markers, an independent parser must read the same document. A PO file is emptied first, and must
pass `msgfmt -c --use-fuzzy` if its original does. Needs html5lib, cmarkgfm and gettext.
"""

import io
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from xml.etree.ElementTree import tostring

import cmarkgfm
import html5lib
import polib

from hybridmt.formats.documents.markup_tokens import find_body_start
from hybridmt.formats.documents.protocol import DocumentOptions, TaggedText
from hybridmt.formats.registry import get_document_type

MARKER = "ǝ"
# The group is a named format directive, which a translation system copies.
LETTER_PATTERN = re.compile(r"(%\(\w+\)|[{$]\w+)|e")


@dataclass
class LetterTranslator:
    """Replaces each "e" by `replacement`."""

    replacement: str

    def translate_tagged_texts(self, texts: Sequence[TaggedText]) -> list[TaggedText]:
        """Return `texts` with the letter replaced, which moves no tag."""

        def replace_letters(text: str) -> str:
            return LETTER_PATTERN.sub(lambda match: match[1] or self.replacement, text)

        return [replace(text, text=replace_letters(text.text)) for text in texts]


def translate_bytes(data: bytes, path: Path, replacement: str) -> bytes:
    """Return `data`, in the format of `path`, with `replacement` for each "e" of its segments."""
    output = io.BytesIO()
    rewrite_document = resolve_name(get_document_type(path).rewriter)
    options = DocumentOptions(("und", "und"), batch_characters=100_000)
    rewrite_document(io.BytesIO(data), output, LetterTranslator(replacement), options)
    return output.getvalue()


def normalize_html(page: str | bytes) -> str:
    """Return the tree of `page` without markers, charset declarations and repeated whitespace."""
    options = {"default_encoding": "utf-8"} if isinstance(page, bytes) else {}
    root = html5lib.parse(page, namespaceHTMLElements=False, **options)
    preformatted_texts = ["".join(element.itertext()) for element in root.iter("pre")]
    text = re.sub(
        r"(?i)<meta [^>]*charset[^>]*></meta>|<!--\?xml[^>]*>",
        "",
        tostring(root, "unicode", short_empty_elements=False),
    )
    text = re.sub(r"(?:[ \t\r\n\f]|&#1[03];|&#09;)+", " ", text.replace("\xad", ""))
    return text.replace(MARKER, "e") + repr(preformatted_texts)


def normalize_markdown(data: bytes) -> str:
    """Return the front matter and the rendering of `data`, without the inserted anchors."""
    text = re.sub(r'<a id="[^"]*"></a>', "", data.decode())
    start = find_body_start(text)
    options = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
    page = cmarkgfm.markdown_to_html_with_extensions(
        text[start:], options, ["table", "strikethrough", "tasklist"]
    )
    return text[:start] + normalize_html(page)


def run_gettext(command: str, data: bytes) -> subprocess.CompletedProcess[bytes]:
    """Run the gettext `command` with `data` as its input."""
    return subprocess.run(command.split(), input=data, capture_output=True, check=False)


def empty_catalog(path: Path) -> polib.POFile:
    """Return the catalog at `path` without its translations and its obsolete entries."""
    catalog = polib.pofile(str(path))
    catalog[:] = [entry for entry in catalog if not entry.obsolete]
    for entry in catalog:
        entry.msgstr = ""
        entry.msgstr_plural = dict.fromkeys(entry.msgstr_plural, "")
    return catalog


def check_catalog(data: bytes, path: Path) -> bool:
    """Return whether the catalog `data`, emptied and refilled, has its sources as translations."""
    template = empty_catalog(path)
    output = translate_bytes(str(template).encode(template.encoding), path, MARKER)
    for source_entry, entry in zip(template, polib.pofile(output.decode()), strict=True):
        if (source_entry.msgctxt, source_entry.msgid) != (entry.msgctxt, entry.msgid):
            return False
        forms = entry.msgstr_plural.values() or [entry.msgstr]
        restored_forms = {form.replace(MARKER, "e") for form in forms}
        is_filled = entry.fuzzy and restored_forms <= {entry.msgid, entry.msgid_plural}
        if not (is_filled or entry.msgid == "translator-credits"):
            return False
    is_input_valid = run_gettext("msgfmt -c -o - -", data).returncode == 0
    return not is_input_valid or run_gettext("msgfmt -c -f -o - -", output).returncode == 0


def check_file(path: Path) -> bool:
    """Return whether the document at `path` survives both translations."""
    data = path.read_bytes()
    format_name = get_document_type(path).name
    if format_name in ("po", "pot"):
        return check_catalog(data, path)
    normalize_document = normalize_html if format_name == "html" else normalize_markdown
    expected = normalize_document(data)
    return all(
        normalize_document(translate_bytes(data, path, replacement)) == expected
        for replacement in ("e", MARKER)
    )


def main() -> None:
    """Print each file that fails, and the counts for each format."""
    counts: Counter[tuple[str, str]] = Counter()
    for path in map(Path, sys.argv[1:]):
        is_equivalent = check_file(path)
        counts[get_document_type(path).name, "equivalent" if is_equivalent else "different"] += 1
        if not is_equivalent:
            print(f"{path} differs")
    for (format_name, result), count in sorted(counts.items()):
        print(format_name, result, count)


if __name__ == "__main__":
    main()
