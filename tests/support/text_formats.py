"""Translators for tests of HTML, Markdown and PO, and a parser that compares HTML."""

import io
import re
from dataclasses import replace
from html.parser import HTMLParser

from hybridmt.formats.documents.protocol import DocumentOptions

MARKER = "ǝ"


class TextTranslator:
    """Applies `transform_text` to each segment, and records the segments. No tag moves."""

    def __init__(self, transform_text):
        self.transform_text = transform_text
        self.batches = []

    def translate_tagged_texts(self, texts):
        self.batches.append([text.text for text in texts])
        return [replace(text, text=self.transform_text(text.text)) for text in texts]


def insert_markers(text):
    """Change `text` reversibly, so that a writer cannot copy the segment from the source."""
    return text.replace("e", MARKER)


def rewrite_text(module, text, transform_text, languages=("de", "en"), **options):
    """Return `text` as the format `module` rewrites it, with `transform_text` as the translator."""
    output = io.BytesIO()
    module.rewrite_document(
        io.BytesIO(text.encode() if isinstance(text, str) else text),
        output,
        TextTranslator(transform_text),
        DocumentOptions(languages, batch_characters=1000, **options),
    )
    return output.getvalue().decode()


class _EventParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.events = []

    def handle_starttag(self, tag, attributes):
        self.events.append((tag, attributes))

    def handle_endtag(self, tag):
        self.events.append((f"/{tag}", []))

    def handle_data(self, data):
        self.events.append(re.sub(r"[ \t\r\n]+", " ", data))


def parse_html_events(page):
    """Return the tags and the text of `page`, without markers and with collapsed whitespace."""
    parser = _EventParser()
    parser.feed(page.replace(MARKER, "e"))
    parser.close()
    return parser.events
