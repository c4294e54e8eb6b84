"""Parses and formats the entries of a PO file.

polib and Babel leave octal and hexadecimal escape sequences undecoded, and reformat every entry on
writing. This parser keeps each entry's lines, so that unchanged entries are copied.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import DocumentSource, get_source_name
from hybridmt.formats.documents.whole_files import decode_whole_file, read_whole_file

_MAX_MEGABYTES = 256

_CHARSET_PATTERN = re.compile(rb"(?i)Content-Type:[^\n]{0,40}?charset=([\w.:-]+)")
_FIRST_MESSAGE_PATTERN = re.compile(rb'(?m)^[ \t]*(?:msgctxt|msgid\s*+(?:""\s*+)*+"[^"])')
_STRING = r'"((?:[^"\\]|\\.)*+)"'
_STRING_PATTERN = re.compile(_STRING)
_LINE_PATTERN = re.compile(
    r"(?P<keyword>msgctxt|msgid_plural|msgid|msgstr\s*\[\s*\d{1,2}\s*\]|msgstr|domain)?"
    rf"(?P<strings>(?:\s*{_STRING})*)\s*(?:#.*)?"
)
_ESCAPE_PATTERN = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+)|\\(.)")
_CHARACTERS_BY_ESCAPE = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPE_TABLE = {code: f"\\{code:03o}" for code in range(32)} | {
    ord(character): f"\\{letter}" for letter, character in _CHARACTERS_BY_ESCAPE.items()
}


@dataclass
class PoEntry:
    """One message with the comments before it, or the comments at the end of a file."""

    line_number: int = 0
    """The line of the `msgid` keyword."""
    comment_lines: list[str] = field(default_factory=list)
    """The lines before the first keyword, including blank lines and obsolete entries."""
    field_lines: dict[str, list[str]] = field(default_factory=dict)
    """The source lines for each keyword, such as "msgstr[0]"."""
    values: dict[str, str] = field(default_factory=dict)
    """The unescaped string for each keyword."""

    @property
    def is_header(self) -> bool:
        """Whether the entry holds the metadata of the catalog."""
        return self.values.get("msgid") == "" and "msgctxt" not in self.values

    @property
    def translations(self) -> list[str]:
        """The `msgstr`, or each plural form in order."""
        return [value for keyword, value in self.values.items() if keyword.startswith("msgstr")]

    @property
    def first_comment_index(self) -> int:
        """The index in `comment_lines` after those that belong to obsolete entries."""
        lines = reversed(list(enumerate(self.comment_lines, 1)))
        return next((number for number, line in lines if re.match(r"\s*#~(?!\|)", line)), 0)

    @property
    def flags(self) -> list[str]:
        """The flags of the entry, such as "fuzzy" and "c-format"."""
        lines = map(str.strip, self.comment_lines[self.first_comment_index :])
        flag_lines = [line[2:] for line in lines if line.startswith(("#,", "#="))]
        return [flag.strip() for line in flag_lines for flag in line.split(",") if flag.strip()]

    def set_translations(self, translations: Sequence[str]) -> None:
        """Replace the `msgstr`, or the plural forms, by `translations`."""
        for keyword in [keyword for keyword in self.values if keyword.startswith("msgstr")]:
            del self.values[keyword], self.field_lines[keyword]
        for index, translation in enumerate(translations):
            self.set_value(
                f"msgstr[{index}]" if "msgid_plural" in self.values else "msgstr", translation
            )

    def set_value(self, keyword: str, value: str) -> None:
        """Set the string of `keyword` to `value`, with a source line for each line of `value`."""
        lines = re.findall(r"[^\n]*\n|[^\n]+", value)
        first_line, *other_lines = [
            f'"{line.translate(_ESCAPE_TABLE)}"'
            for line in ([value] if len(lines) < 2 else ["", *lines])
        ]
        self.values[keyword] = value
        self.field_lines[keyword] = [f"{keyword} {first_line}", *other_lines]


@dataclass
class PoFile:
    """The entries of a PO file. The last one has only comments."""

    entries: list[PoEntry]
    line_ending: str
    is_utf8: bool
    """Whether the file was decoded as UTF-8, so that its numeric escapes are valid in that."""

    @property
    def header(self) -> PoEntry | None:
        """The entry with the metadata, if there is one."""
        return next((entry for entry in self.entries if entry.is_header), None)

    @property
    def messages(self) -> list[PoEntry]:
        """The entries with a text to translate, except obsolete ones."""
        return [entry for entry in self.entries if "msgid" in entry.values and not entry.is_header]

    @property
    def metadata(self) -> dict[str, str]:
        """The fields of the header."""
        header = self.header
        fields = (
            (line.partition(":") for line in header.translations[0].split("\n")) if header else ()
        )
        return {name.strip(): value.strip() for name, separator, value in fields if separator}

    def format_catalog(self) -> str:
        """Return the text of the file, to be encoded as UTF-8."""
        lines = []
        for entry in self.entries:
            lines += entry.comment_lines
            for keyword, value in entry.values.items():
                if not (self.is_utf8 or value.isascii()):
                    entry.set_value(keyword, value)
                lines += entry.field_lines[keyword]
        return "".join(line + self.line_ending for line in lines)


def read_po_file(source: DocumentSource, default_encoding: str = "utf-8") -> PoFile:
    """Parse `source` in the charset of its header, or else in `default_encoding`.

    Raises `InputError` with the line number if the file is malformed.
    """
    source_name = get_source_name(source)
    data = read_whole_file(source, _MAX_MEGABYTES)
    first_message = _FIRST_MESSAGE_PATTERN.search(data)
    match = _CHARSET_PATTERN.search(data, 0, first_message.start() if first_message else len(data))
    # Tools write these two names when they do not know the charset.
    is_declared = match and match[1].upper() not in (b"CHARSET", b"ASCII")
    encoding = match[1].decode() if match and is_declared else default_encoding
    text = decode_whole_file(data, source_name, encoding).removeprefix("\ufeff")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    lines = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
    entries = list(_parse_entries(lines, source_name, encoding))
    line_ending = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    return PoFile(entries, line_ending, encoding.lower() in ("utf-8", "utf8"))


def _parse_entries(lines: Sequence[str], source_name: str, encoding: str) -> Iterator[PoEntry]:
    """Yield the entries in `lines`, whose numeric escape sequences are bytes in `encoding`."""
    entry = PoEntry()
    keyword = ""
    comment_lines: list[str] = []
    line_number = 0

    def finish_entry() -> PoEntry:
        if not entry.translations and "domain" not in entry.values:
            raise ValueError("msgstr is missing")
        entry.values = {key: _unescape_string(text, encoding) for key, text in entry.values.items()}
        return entry

    try:
        for line_number, line in enumerate(lines, 1):
            content = line.strip()
            if not content or content.startswith("#"):
                comment_lines.append(line)
                continue
            match = _LINE_PATTERN.fullmatch(content)
            if match is None or not (match["keyword"] or keyword):
                raise ValueError("expected a keyword or a quoted string")
            if match["keyword"]:
                keyword = "".join(match["keyword"].split())
                is_first_keyword = keyword in ("msgctxt", "msgid", "domain")
                if is_first_keyword and entry.values.keys() - {"msgctxt"}:
                    yield finish_entry()
                    entry = PoEntry()
                if keyword in entry.values or not (is_first_keyword or "msgid" in entry.values):
                    raise ValueError(f"unexpected {keyword}")
                if keyword == "msgid":
                    entry.line_number = line_number
                if not entry.values:
                    entry.comment_lines, comment_lines = comment_lines, []
                entry.values[keyword], entry.field_lines[keyword] = "", []
            entry.values[keyword] += "".join(_STRING_PATTERN.findall(match["strings"]))
            entry.field_lines[keyword] += [*comment_lines, line]
            comment_lines = []
        if entry.values:
            yield finish_entry()
    except ValueError as error:
        raise InputError(
            f"{source_name}, line {line_number}: cannot be read as a gettext catalog ({error});"
            " check it with msgfmt"
        ) from None
    yield PoEntry(comment_lines=comment_lines)


def _unescape_string(text: str, encoding: str) -> str:
    """Return `text` without its escape sequences; numeric ones are bytes in `encoding`."""

    def decode_escape(match: re.Match[str]) -> str:
        if not match[1]:
            return _CHARACTERS_BY_ESCAPE.get(match[2], match[0])
        codes = match[1].split("\\")[1:]
        return bytes(int(code[1:], 16) if "x" in code else int(code, 8) for code in codes).decode(
            encoding
        )

    return _ESCAPE_PATTERN.sub(decode_escape, text)
