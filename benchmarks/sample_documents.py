"""Writes lines of text as documents of each format, with one paragraph or segment for each line."""

import random
import re
from itertools import pairwise
from typing import NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import polib

CHARACTERS_PER_RUN = 40
MAX_TAGGED_WORDS = 3
FONT = '<w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/>{}<w:sz w:val="22"/>'
SCHEMAS = "http://schemas.openxmlformats.org"
PACKAGE_PARTS = {
    "[Content_Types].xml": f"""<Types xmlns="{SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Override PartName="/word/document.xml"
ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/>
</Types>""",
    "_rels/.rels": f"""<Relationships xmlns="{SCHEMAS}/package/2006/relationships">
<Relationship Id="r1" Target="word/document.xml"
Type="{SCHEMAS}/officeDocument/2006/relationships/officeDocument"/></Relationships>""",
}
MARKDOWN_SYNTAX_PATTERN = re.compile(r"[\\`*_\[\]<>#|&~]|^[-+=]|(?<=^\d)[.)]")


class TaggedLine(NamedTuple):
    """A line in three pieces. A pair of tags encloses `content`, unless that is empty."""

    prefix: str
    content: str = ""
    suffix: str = ""

    def format_markup(self, template, escape_text=escape):
        """Return the line after `escape_text`, with `content` in the field of `template`."""
        prefix, content, suffix = map(escape_text, self)
        return prefix + (content and template.format(content)) + suffix


def tag_lines(lines, fraction, max_word_count=MAX_TAGGED_WORDS):
    """Return `lines`, of which a random `fraction` has tags around up to `max_word_count` words."""
    generator = random.Random(0)
    tagged_lines = []
    for line in lines:
        start = stop = len(line)
        if generator.random() < fraction:
            words = line.split(" ")
            index = generator.randrange(len(words))
            start = len(" ".join([*words[:index], ""]))
            stop = len(" ".join(words[: index + 1 + generator.randrange(max_word_count)]))
        tagged_lines.append(TaggedLine(line[:start], line[start:stop], line[stop:]))
    return tagged_lines


def create_runs(text, generator, properties):
    """Return runs with `properties` that divide `text` at random offsets, as editing does."""
    cuts = generator.sample(range(len(text)), len(text) // CHARACTERS_PER_RUN)
    return "".join(
        f'<w:r w:rsidR="{generator.getrandbits(31):08X}"><w:rPr>{FONT.format(properties)}</w:rPr>'
        f'<w:t xml:space="preserve">{escape(text[start:stop])}</w:t></w:r>'
        for start, stop in pairwise(sorted({0, *cuts, len(text)}))
    )


def write_docx(path, tagged_lines, languages):
    """Write `tagged_lines` to `path` as DOCX, with their contents in bold."""
    generator = random.Random(0)
    paragraphs = []
    for line in tagged_lines:
        pieces = zip(line, ("", "<w:b/>", ""), strict=True)
        runs = "".join(create_runs(text, generator, properties) for text, properties in pieces)
        paragraphs.append(f"<w:p>{runs}</w:p>")
    namespace = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"'
    document = f"<w:document {namespace}><w:body>{''.join(paragraphs)}</w:body></w:document>"
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in {**PACKAGE_PARTS, "word/document.xml": document}.items():
            archive.writestr(name, content)


def create_xliff(contents, languages):
    """Return an XLIFF file for `languages` with a unit for each of the XML `contents`."""
    units = "".join(
        f'<trans-unit id="{index}"><source>{content}</source></trans-unit>\n'
        for index, content in enumerate(contents)
    )
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n<file original="a"'
        f' datatype="plaintext" source-language="{languages[0]}" target-language="{languages[1]}">'
        f"<body>\n{units}</body></file></xliff>\n"
    ).encode()


def format_xliff_contents(tagged_lines):
    """Return each of `tagged_lines` as the content of an XLIFF 1.2 element."""
    return [line.format_markup('<g id="1">{}</g>') for line in tagged_lines]


def write_xliff(path, tagged_lines, languages):
    """Write `tagged_lines` to `path` as XLIFF 1.2 for `languages`."""
    path.write_bytes(create_xliff(format_xliff_contents(tagged_lines), languages))


def format_paragraphs(tagged_lines):
    """Return a `p` element for each of `tagged_lines`, which is both HTML and patent XML."""
    return "".join(f"<p>{line.format_markup('<b>{}</b>')}</p>\n" for line in tagged_lines)


def write_html(path, tagged_lines, languages):
    """Write `tagged_lines` to `path` as an HTML page in the first of `languages`."""
    head = f'<!DOCTYPE html><html lang="{languages[0]}"><head><meta charset="utf-8"></head>'
    path.write_text(f"{head}<body>\n{format_paragraphs(tagged_lines)}</body></html>\n", "utf-8")


def write_patent(path, tagged_lines, languages):
    """Write `tagged_lines` to `path` as an ST.36 description in the first of `languages`."""
    description = f"<description>\n{format_paragraphs(tagged_lines)}</description>"
    root = f'<ep-patent-document lang="{languages[0]}">{description}</ep-patent-document>\n'
    path.write_text(root, "utf-8")


def write_markdown(path, tagged_lines, languages):
    """Write `tagged_lines` to `path` as Markdown, with their contents in bold."""
    paragraphs = (
        line.format_markup("**{}**", lambda text: MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", text))
        for line in tagged_lines
    )
    path.write_text("\n\n".join(paragraphs) + "\n", "utf-8")


def write_po(path, tagged_lines, languages):
    """Write `tagged_lines` to `path` as an empty catalog for the second of `languages`."""
    catalog = polib.POFile()
    catalog.metadata = {"Language": languages[1], "Content-Type": "text/plain; charset=UTF-8"}
    catalog.extend(
        polib.POEntry(msgid=line.format_markup("<b>{}</b>", str)) for line in tagged_lines
    )
    catalog.save(str(path))


def write_tmx(path, pairs, languages):
    """Write the plain `pairs` of texts in `languages` to `path` as TMX."""
    with path.open("w", encoding="utf-8") as file:
        file.write(f'<tmx version="1.4"><header srclang="{languages[0]}"/><body>\n')
        for pair in pairs:
            variants = "".join(
                f'<tuv xml:lang="{language}"><seg>{escape(text)}</seg></tuv>'
                for language, text in zip(languages, pair, strict=True)
            )
            file.write(f"<tu>{variants}</tu>\n")
        file.write("</body></tmx>\n")


DOCUMENT_WRITERS = {
    "docx": write_docx,
    "xml": write_patent,
    "html": write_html,
    "md": write_markdown,
    "po": write_po,
    "xlf": write_xliff,
}
"""By suffix. Each takes a path, the tagged lines, and the source and target language codes."""
