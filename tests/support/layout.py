"""A layout parser with stubs for the model's vocabulary and the span protector."""

import re

from hybridmt.text.spans import Span
from hybridmt.translation.layout.parser import LayoutParser
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.results import TermReport, Translation

SOURCE_WORDS = frozenset(
    """a all as close copy delete do drag drop exit file files name not now open preview print save
    the this to use größe schließen satır sayısı işlem""".split()
)
PROTECTED_TEXT = re.compile(r"(?P<number>\b\d+ mm\b)|`[^`]*`|%s\b|\{\w+\}|\[name\]|</?\w+>")


def find_protected_spans(text):
    return [
        ProtectedSpan(
            Span(*match.span()),
            match[0],
            SpanKind.NUMBER if match["number"] else SpanKind.PLACEHOLDER,
            True,
        )
        for match in PROTECTED_TEXT.finditer(text)
    ]


def create_parser(languages="en de"):
    return LayoutParser(
        *languages.split(),
        is_target_language=lambda text: text.startswith("Die Datei ist"),
        find_protected_spans=find_protected_spans,
        is_source_word=lambda word: word.lower() in SOURCE_WORDS,
    )


def create_term(source, source_span, output, target_span, origin="table"):
    source_text, target_text = source[slice(*source_span)], output[slice(*target_span)]
    spans = Span(*source_span), Span(*target_span)
    return TermReport(source_text, target_text, origin, [], *spans, 1.0, [])


def list_part_texts(line, languages="en de", whole_spans=()):
    return [part.text for part in create_parser(languages).parse_line(line, whole_spans).parts]


def assemble_line(line, outputs, languages="en de"):
    """Return the output line, given the `outputs` of the parts of `line`."""
    layout = create_parser(languages).parse_line(line)
    translations = [
        Translation(part.text, output, [])
        for part, output in zip(layout.parts, outputs, strict=True)
    ]
    return layout.assemble(translations).translation
