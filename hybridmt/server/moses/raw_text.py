"""Converts between Moses's conventions and the raw text that a model directory translates."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hybridmt.documents.word_alignment import AlignedWord
from hybridmt.errors import InputError
from hybridmt.formats.moses_xml import MarkupTranslation, parse_markup
from hybridmt.server.moses.messages import Link
from hybridmt.smt.settings import XML_MODES
from hybridmt.text.escaping import escape_text, unescape_text
from hybridmt.text.spans import Span
from hybridmt.translation.protocol import SourceSegment, TextConstraint

_WORD = re.compile(r"[^ \t\r\n]+")
_MOSES_TAG = re.compile(r"<[^<>]*?\s(?:translation|english|entity)\s*+=|<wall\s*/>|<zone>")
_TAG = re.compile(r"""</?[A-Za-z](?:[^<>"']|"(?:\\"|[^"])*+"|'[^']*+')*+>""")


class MosesInput(NamedTuple):
    """The text of a request."""

    segment: SourceSegment
    """The raw text, without markup."""
    word_spans: Sequence[Span]
    """The characters of `segment` for each word that Moses would count."""
    is_escaped: bool
    """Whether the request had Moses's entities, such as `&apos;`."""


def _is_escaped(text: str) -> bool:
    """Return whether `text` has one of Moses's entities, and no character that needs one."""
    unescaped_text = unescape_text(text)
    return unescaped_text != text and escape_text(unescaped_text) == text


def parse_input(text: str, xml_mode: str | None) -> MosesInput:
    """Return `text` as raw text, with a constraint for each tag that specifies translations.

    `xml_mode` is one of `XML_MODES`. If it is None, tags are text unless one is Moses's markup.
    """
    text = text.replace("\n", " ").strip(" \t\r")
    if xml_mode is None:
        xml_mode = "exclusive" if _MOSES_TAG.search(text) else "pass-through"
    if xml_mode not in XML_MODES:
        raise InputError(f"xml-input={xml_mode!r} is unknown; use one of {', '.join(XML_MODES)}")
    if xml_mode == "pass-through":
        raw_text = unescape_text(text) if _is_escaped(text) else text
        return MosesInput(SourceSegment(raw_text), find_word_spans(raw_text), raw_text != text)
    return _parse_marked_input(text, xml_mode)


def _parse_marked_input(text: str, xml_mode: str) -> MosesInput:
    """Parse the tags of `text`. Of overlapping ones, the first and longest is kept."""
    sentence = parse_markup(text)
    raw_text = ""
    word_spans = []
    previous_stop = 0
    for word, (start, stop) in zip(sentence.words, sentence.character_spans, strict=True):
        if raw_text and _TAG.sub("", text[previous_stop:start]):
            raw_text += " "
        word = unescape_text(word)
        word_spans.append(Span(len(raw_text), len(raw_text) + len(word)))
        raw_text += word
        previous_stop = stop
    alternatives = list(sentence.alternatives)
    for index, entity in sentence.entities.items():
        alternatives.append(MarkupTranslation(Span(index, index + 1), entity, 0.0))
    targets_by_span: defaultdict[Span, list[str]] = defaultdict(list)
    for span, target, _ in sorted(alternatives, key=lambda option: -option.log_probability):
        if xml_mode != "ignore":
            targets_by_span[span].append(unescape_text(target.strip()))
    constraints: list[TextConstraint] = []
    for span in sorted(targets_by_span, key=lambda span: (span.start, -span.stop)):
        character_span = Span(word_spans[span.start].start, word_spans[span.stop - 1].stop)
        if not constraints or constraints[-1].span.stop <= character_span.start:
            targets = tuple(targets_by_span[span])
            constraints.append(TextConstraint(character_span, targets, xml_mode != "inclusive"))
    segment = SourceSegment(raw_text, constraints)
    return MosesInput(segment, word_spans, _is_escaped(" ".join(sentence.words)))


def convert_alignment(
    aligned_words: Sequence[AlignedWord], source_spans: Sequence[Span], target: str
) -> list[Link]:
    """Return `aligned_words` as links from the words at `source_spans` to those of `target`.

    Punctuation that is attached to a word of `target` does not link that word.
    """
    target_spans = find_word_spans(target)
    whole_words = set(target_spans)
    links = {
        (source_index, target_index)
        for target_span, source_span, *_ in aligned_words
        if source_span is not None
        and (target_span in whole_words or any(map(str.isalnum, target[slice(*target_span)])))
        for source_index in _find_word_indices(source_spans, source_span)
        for target_index in _find_word_indices(target_spans, target_span)
    }
    return sorted(links)


def find_word_spans(text: str) -> list[Span]:
    """Return the character span of each space-separated word of `text`."""
    return [Span(*match.span()) for match in _WORD.finditer(text)]


def segment_phrases(
    links: Sequence[Link], source_length: int, target_length: int
) -> list[tuple[Span, Span]]:
    """Divide both sentences into the smallest phrase pairs that none of `links` leaves.

    Returns each pair's source and target span, in target order. An unaligned word joins the
    preceding phrase, or the first one.
    """
    if not links:
        return [(Span(0, source_length), Span(0, target_length))] if source_length else []
    blocks: list[tuple[Span, int]] = []  # the aligned source range and the first target index
    source_indices: defaultdict[int, list[int]] = defaultdict(list)
    for source_index, target_index in links:
        source_indices[target_index].append(source_index)
    for target_start, indices in sorted(source_indices.items()):
        source_span = Span(min(indices), max(indices) + 1)
        while any(span.overlaps(source_span) for span, _ in blocks):
            span, target_start = blocks.pop()
            source_span = Span(min(span.start, source_span.start), max(span.stop, source_span.stop))
        blocks.append((source_span, target_start))
    source_spans = _extend_to_partition([span.start for span, _ in blocks], source_length)
    target_spans = _extend_to_partition([start for _, start in blocks], target_length)
    return list(zip(source_spans, target_spans, strict=True))


def _extend_to_partition(starts: Sequence[int], length: int) -> list[Span]:
    """Return a span for each of the distinct `starts`, such that together they cover `length`."""
    sorted_starts = sorted(starts)
    boundaries = [0, *sorted_starts[1:], length]
    spans = dict(zip(sorted_starts, map(Span, boundaries, boundaries[1:]), strict=True))
    return [spans[start] for start in starts]


def _find_word_indices(word_spans: Sequence[Span], span: Span) -> range:
    """Return the indices of the sorted `word_spans` that overlap `span`."""
    start = bisect_right(word_spans, span.start, key=lambda word_span: word_span.stop)
    return range(start, bisect_right(word_spans, (span.stop,)))
