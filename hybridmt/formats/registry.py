"""The table of file types, identified by suffix.

Readers and rewriters are named by import path, so importing this module loads neither lxml nor
NumPy. A file whose suffix is not in the table is plain text.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.errors import InputError
from hybridmt.storage.files import PathLike, get_format_suffix
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, get_primary_language

# ISO 639-1 codes that are also the suffix of a type in the table. "ts" is Tsonga.
_LANGUAGE_CODE_SUFFIXES = (".ts",)
_XPATH_REMEDY = "select the elements to translate with --xpath"


@dataclass(frozen=True)
class FileType:
    """One row of the table of file types."""

    name: str
    """The identifier. For a type with a `rewriter`, it is the value of `--format`."""
    description: str
    """A noun phrase for error messages, such as "an HTML document"."""
    suffixes: tuple[str, ...]
    """In lower case, with the dot."""
    unit_reader: str | None = None
    """The import path, as `module:function`, of the reader of the file's translation units."""
    rewriter: str | None = None
    """The import path, as `module:function`, of the type's `DocumentRewriter`."""
    is_table: bool = False
    """Whether the file has one sentence pair in each row, and a column for each language."""
    remedy: str = "convert it to XLIFF or plain text"
    """How to translate a file of a type that has no `rewriter`."""

    @property
    def is_bilingual(self) -> bool:
        """Whether sentence pairs can be read from a file of this type."""
        return self.is_table or self.unit_reader is not None


PLAIN_TEXT = FileType(
    "text",
    "plain text",
    (".txt",),
    rewriter="hybridmt.formats.documents.plain_text:rewrite_document",
)
GENERIC_XML = FileType(
    "xml",
    "an XML document",
    (".xml",),
    rewriter="hybridmt.formats.documents.generic_xml:rewrite_document",
)

FILE_TYPES = (
    PLAIN_TEXT,
    FileType(
        "xliff",
        "an XLIFF file",
        (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"),
        unit_reader="hybridmt.formats.documents.xliff:read_xliff",
        rewriter="hybridmt.formats.documents.xliff:rewrite_document",
    ),
    FileType(
        "tmx",
        "a TMX translation memory",
        (".tmx",),
        unit_reader="hybridmt.formats.documents.tmx:read_tmx",
        rewriter="hybridmt.formats.documents.tmx:rewrite_document",
    ),
    GENERIC_XML,
    FileType(
        "docx",
        "a Word document",
        (".docx", ".docm", ".dotx", ".dotm"),
        rewriter="hybridmt.formats.documents.docx:rewrite_document",
    ),
    FileType(
        "html",
        "an HTML document",
        (".html", ".htm", ".xhtml"),
        rewriter="hybridmt.formats.documents.html:rewrite_document",
    ),
    FileType(
        "markdown",
        "a Markdown document",
        (".md", ".markdown"),
        rewriter="hybridmt.formats.documents.markdown:rewrite_document",
    ),
    FileType(
        "po",
        "a gettext catalog",
        (".po",),
        unit_reader="hybridmt.formats.documents.gettext:read_catalog",
        rewriter="hybridmt.formats.documents.po:rewrite_document",
    ),
    FileType(
        "pot",
        "a gettext template",
        (".pot",),
        rewriter="hybridmt.formats.documents.po:rewrite_document",
    ),
    FileType(
        "mo",
        "a compiled gettext catalog",
        (".mo",),
        unit_reader="hybridmt.formats.documents.gettext:read_catalog",
        remedy="convert it to PO with msgunfmt",
    ),
    FileType("tsv", "a TSV table", (".tsv",), is_table=True),
    FileType("csv", "a CSV table", (".csv",), is_table=True),
    FileType("xlsx", "an XLSX workbook", (".xlsx",), is_table=True),
    # The remaining types are listed so that they are refused instead of read as plain text.
    FileType("tbx", "a TBX term base", (".tbx",)),
    FileType("dita", "a DITA document", (".dita", ".ditamap"), remedy=_XPATH_REMEDY),
    FileType("svg", "an SVG image", (".svg",), remedy=_XPATH_REMEDY),
    FileType("resx", "a RESX resource file", (".resx", ".resw"), remedy=_XPATH_REMEDY),
    FileType("qt", "a Qt Linguist or TypeScript file", (".ts",)),
    FileType("sgml", "an SGML document", (".sgm", ".sgml")),
    FileType("json", "a JSON file", (".json", ".json5", ".arb", ".ipynb", ".xcstrings")),
    FileType("jsonl", "a JSON Lines file", (".jsonl", ".ndjson")),
    FileType("yaml", "a YAML file", (".yaml", ".yml")),
    FileType("configuration", "a configuration file", (".toml", ".ini")),
    FileType("properties", "a Java properties file", (".properties",)),
    FileType("strings", "an Apple strings file", (".strings", ".stringsdict")),
    FileType("mdx", "an MDX document", (".mdx",)),
    FileType("rst", "a reStructuredText document", (".rst",)),
    FileType("asciidoc", "an AsciiDoc document", (".adoc", ".asciidoc")),
    FileType("latex", "a LaTeX document", (".tex", ".latex")),
    FileType("subtitles", "a subtitle file", (".srt", ".vtt", ".ass", ".ttml")),
    FileType("rtf", "an RTF document", (".rtf",)),
    FileType("pdf", "a PDF document", (".pdf",)),
    FileType("epub", "an EPUB book", (".epub",)),
    FileType("idml", "an InDesign document", (".idml",)),
    FileType("word", "a Word 97-2003 document", (".doc", ".dot"), remedy="save it as DOCX"),
    FileType("powerpoint", "a PowerPoint presentation", (".ppt", ".pptx")),
    FileType("excel", "an Excel workbook other than XLSX", (".xls", ".xlsm", ".xlsb")),
    FileType("opendocument", "an OpenDocument file", (".odt", ".ods", ".odp")),
    FileType("parquet", "a Parquet table", (".parquet",)),
    FileType(
        "archive",
        "an archive",
        (".zip", ".tar", ".tgz", ".txz", ".bz2", ".zst", ".7z", ".rar", ".sdlppx", ".mqxlz"),
    ),
)

DOCUMENT_TYPES = {file_type.name: file_type for file_type in FILE_TYPES if file_type.rewriter}
"""The types that can be translated, by name."""

BILINGUAL_SUFFIXES = tuple(
    suffix for file_type in FILE_TYPES if file_type.is_bilingual for suffix in file_type.suffixes
)

_TYPES_BY_SUFFIX = {suffix: file_type for file_type in FILE_TYPES for suffix in file_type.suffixes}


def get_file_type(path: PathLike, languages: Sequence[str] | None = None) -> FileType:
    """Return the type that the suffix of `path` indicates, ignoring a final .gz or .xz.

    A suffix that is one of `languages`, as in train.rst, indicates plain text. `languages` are
    the codes that the user or the model specifies, never codes inferred from `path`. If there are
    none, a suffix that is an ISO 639-1 code indicates plain text.
    """
    suffix = get_format_suffix(path)
    language_codes = set(map(get_primary_language, languages or ())) - {UNDETERMINED_LANGUAGE}
    if language_codes:
        is_language_code = suffix.removeprefix(".") in language_codes
    else:
        is_language_code = suffix in _LANGUAGE_CODE_SUFFIXES
    return PLAIN_TEXT if is_language_code else _TYPES_BY_SUFFIX.get(suffix, PLAIN_TEXT)


def is_bilingual(path: PathLike, languages: Sequence[str] | None = None) -> bool:
    """Return whether `path` names a file of sentence pairs. See `get_file_type` for `languages`."""
    return get_file_type(path, languages).is_bilingual


def require_plain_text(
    path: PathLike, command: str, languages: Sequence[str] | None = None
) -> None:
    """Raise `InputError` if `path` has a structured type, which `command` would read as text.

    The file is not opened. See `get_file_type` for `languages`.
    """
    file_type = get_file_type(path, languages)
    if file_type is PLAIN_TEXT:
        return
    raise InputError(
        f"{path} is {file_type.description}, but {command} expects plain text with one segment on"
        " each line; extract the text first, or change the suffix to .txt if the file is already"
        " plain text"
    )


def get_document_type(path: PathLike, languages: Sequence[str] | None = None) -> FileType:
    """Return the type of `path`, and raise `InputError` if that type cannot be translated.

    See `get_file_type` for `languages`.
    """
    file_type = get_file_type(path, languages)
    if file_type.rewriter:
        return file_type
    raise InputError(
        f"{path} is {file_type.description}, which translate does not support;"
        f" {file_type.remedy}, or use --format text to translate each line as plain text,"
        " markup included"
    )
