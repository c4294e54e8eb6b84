"""Model-written document templates, and a scripted translator that needs no model."""

import io
import re

from hybridmt.documents.settings import FileSettings
from hybridmt.documents.translator import FileTranslator
from hybridmt.documents.word_alignment import AlignedWord
from hybridmt.text.spans import Span
from hybridmt.translation.results import Check, CheckFailure, SegmentFailure, Translation

XLIFF_1_TEMPLATE = """<?xml version="1.0" encoding="UTF-8"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:x="urn:x">
 <file original="a" source-language="de-DE" datatype="html" x:id="7"><body><!-- note -->
  {}
 </body></file>
</xliff>
"""
XLIFF_2_TEMPLATE = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.1"
srcLang="de"><file id="f">{}</file></xliff>"""

SOURCE_SENTENCE = "Das Rohr hier das Hebel prüft."
TARGET_SENTENCE = "The pipe here checks the lever."
FAILING_WORD = "Fehler"
FLAGGED_WORD = "nicht"
FAILURE_MESSAGE = "The negation <nicht> is missing."
WARNING = f"Failed check (negation): {FAILURE_MESSAGE}"

_LEXICON = {
    "Das": "The",
    "das": "the",
    "hier": "here",
    "Rohr": "pipe",
    "Hebel": "lever",
    "prüft": "checks",
}
_WORD_PATTERN = re.compile(r"[\w{}]+")


def translate_by_rule(line):
    """Translate `line` word by word and move the verb, or fail if it has `FAILING_WORD`.

    Each `FLAGGED_WORD` fails the negation check.
    """
    if FAILING_WORD in line:
        return SegmentFailure(line, "scripted failure")
    reordered_line = re.sub(r"(das \S+) prüft", r"prüft \1", line)
    text = _WORD_PATTERN.sub(lambda match: _LEXICON.get(match[0], match[0]), reordered_line)
    failures = [
        CheckFailure(Check.NEGATION, FAILURE_MESSAGE, Span(*match.span()))
        for match in re.finditer(FLAGGED_WORD, line)
    ]
    return Translation(line, text, [], failed_checks=failures)


def align_by_lexicon(translation):
    """Align each target word of `translation` to the first unused source word that yields it."""
    unused_matches = list(_WORD_PATTERN.finditer(translation.source))
    words = []
    for target_match in _WORD_PATTERN.finditer(translation.translation):
        word = AlignedWord(Span(*target_match.span()), None)
        for source_match in unused_matches:
            if _LEXICON.get(source_match[0], source_match[0]) == target_match[0]:
                is_copy = source_match[0] == target_match[0]
                word = AlignedWord(word.target_span, Span(*source_match.span()), is_copy)
                unused_matches.remove(source_match)
                break
        words.append(word)
    return words


def create_scripted_translator(translate_line=translate_by_rule, **settings):
    """Return a German-English `FileTranslator` that applies `translate_line` to each line."""
    return FileTranslator(
        translate_lines=lambda lines: list(map(translate_line, lines)),
        align_words=align_by_lexicon,
        is_source_word=_LEXICON.__contains__,
        languages=("de", "en"),
        settings=FileSettings(**settings),
    )


def translate_document_text(path, text, file_encoding="utf-8", **settings):
    """Write `text` to `path`, and return its translation by the scripted translator."""
    path.write_text(text, file_encoding)
    output = io.BytesIO()
    create_scripted_translator(**settings).translate_document(path, output)
    return output.getvalue().decode()


def find_element_contents(name, xml_text):
    """Return the serialized content of each element called `name` in `xml_text`."""
    return re.findall(f"<{name}(?: [^>]*)?>(.*?)</{name}>", xml_text, re.S)
