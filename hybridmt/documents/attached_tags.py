"""Hides the tagged text that is attached to a word, and restores it in the translation.

Without its tags, V<sub>in</sub> would be read as "Vin", and document<sup>1</sup> as "document1".
A subscripted variable or formula is therefore replaced by a placeholder. A footnote mark is
removed, and reinserted after the translation of its word. Both are recognized by their text, since
XLIFF and TMX do not say what a tag means.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import regex

from hybridmt.formats.documents.protocol import (
    TAG_PLACEHOLDER_PATTERN,
    InlineTag,
    TaggedText,
    generate_placeholders,
    iterate_tags,
)
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.spans import Span
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS

_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED_SCRIPT_CLASS}]"
_WORD_CHARACTER = rf"(?:{_LETTER}|\d|(?<=\d)[.,](?=\d))"
_WORD_END_PATTERN = compile_regex_lazily(rf"(?rV1){_WORD_CHARACTER}{{0,20}}")
_WORD_START_PATTERN = compile_regex_lazily(rf"(?V1){_WORD_CHARACTER}{{0,20}}")

_SCRIPT_PATTERN = compile_regex_lazily(rf"(?V1)[\S--[{{}}]--{UNSPACED_SCRIPT_CLASS}]{{1,12}} ?")
_NUMERIC_SCRIPT_PATTERN = compile_regex_lazily(r"[-−+]?\d.*")
_NUMBER_PATTERN = compile_regex_lazily(r"[\d.,]+")
# One letter after an optional coefficient or Greek letter, or a sequence of element symbols.
_SYMBOL_PATTERN = compile_regex_lazily(r"[\d.,]*\p{Greek}?\p{L}|[\d.,]*(?:\p{Lu}\p{Ll}?\d*){1,6}")
# A shorter word that a tag divides after its first letter, such as "An" or "Pin", is a variable.
_MIN_DIVIDED_WORD_LETTERS = 4

_MARK_PATTERN = compile_regex_lazily(
    r"(?:[(\[]?\d{1,3}(?:[,–-] ?\d{1,3}){0,9}[)\]]?|[*†‡]{1,3}|[®™]) ?"
)
# A mark follows a word, or the punctuation after a word that is too long for "Fig." or "No.".
_MARK_CONTEXT_PATTERN = compile_regex_lazily(
    rf"(?V1)(?<={_LETTER}{{2}}|{_LETTER}{{4}}[.,;!?)”\"]{{1,2}})"
)
# Before a number, a shorter word in capitals is a formula, as in CO<sub>2</sub>.
_MIN_UPPERCASE_WORD_LETTERS = 4


class _Fragment(NamedTuple):
    """A `span` of the source text that is hidden, with the sibling `tags` within it."""

    span: Span
    tags: Sequence[InlineTag]
    is_mark: bool


class AttachedTagMask:
    """The text `source` without its variables and footnote marks, as `masked_source`.

    `is_source_word` tells a word that a tag merely divides, as in F<b>ile</b>, from a variable.
    """

    def __init__(self, source: TaggedText, is_source_word: Callable[[str], bool]) -> None:
        self._text = source.text
        self._source_tags = source.tags
        self._is_source_word = is_source_word
        self.masked_source = source
        fragments = []
        if source.tags:
            fragments = sorted(
                self._find_fragments(source.tags, Span(0, len(source.text))),
                key=lambda fragment: fragment.span,
            )
        # A fragment is represented by one tag, which has the id of its first tag.
        self._fragments = {fragment.tags[0].tag_id: fragment for fragment in fragments}
        self._placeholders: dict[int, str] = {}
        if fragments:
            self.masked_source = self._mask_fragments(source)

    def restore_fragments(self, target: TaggedText) -> TaggedText:
        """Return `target`, a translation of `masked_source`, with the hidden text and its tags."""
        if not self._fragments:
            return target
        if target.text == self.masked_source.text and target.tags == self.masked_source.tags:
            return replace(target, text=self._text, tags=self._source_tags)
        placeholders = set(self._placeholders.values())
        pieces: list[str] = []
        length = 0

        def append_text(text: str) -> None:
            nonlocal length
            pieces.append(
                TAG_PLACEHOLDER_PATTERN.sub(
                    lambda match: "" if match[0] in placeholders else match[0], text
                )
            )
            length += len(pieces[-1])

        def restore_range(start: int, stop: int, tags: Sequence[InlineTag]) -> list[InlineTag]:
            restored_tags = []
            for tag in tags:
                append_text(target.text[start : tag.start])
                tag_start = length
                if fragment := self._fragments.get(tag.tag_id):
                    append_text(self._get_text(fragment.span))
                    restored_tags += _move_tags(fragment.tags, fragment.span, tag_start)
                else:
                    children = restore_range(tag.start, tag.stop, tag.children)
                    restored_tags.append(
                        replace(tag, start=tag_start, stop=length, children=children)
                    )
                start = tag.stop
            append_text(target.text[start:stop])
            return restored_tags

        tags = restore_range(0, len(target.text), target.tags)
        return replace(target, text="".join(pieces), tags=tags)

    def _get_text(self, span: Span | InlineTag) -> str:
        return self._text[span.start : span.stop]

    def _mask_fragments(self, source: TaggedText) -> TaggedText:
        """Return `source` with a placeholder for each variable, and an empty tag for each mark."""
        placeholders = generate_placeholders(source.text)
        pieces = []
        length_changes = []
        previous_stop = 0
        for tag_id, (span, _, is_mark) in self._fragments.items():
            placeholder = "" if is_mark else next(placeholders)
            self._placeholders[tag_id] = placeholder
            pieces += [source.text[previous_stop : span.start], placeholder]
            length_changes.append(len(placeholder) - (span.stop - span.start))
            previous_stop = span.stop
        pieces.append(source.text[previous_stop:])
        spans = [fragment.span for fragment in self._fragments.values()]
        stops = [span.stop for span in spans]
        shifts = list(accumulate(length_changes, initial=0))
        hidden_ids = {tag.tag_id for _, tags, _ in self._fragments.values() for tag in tags}

        def map_offset(offset: int) -> int:
            index = bisect_right(stops, offset)
            if index < len(spans):  # An offset within a fragment moves to its start.
                offset = min(offset, spans[index].start)
            return offset + shifts[index]

        def mask_tags(tags: Sequence[InlineTag]) -> Iterator[InlineTag]:
            for tag in tags:
                if fragment := self._fragments.get(tag.tag_id):
                    yield InlineTag(
                        tag.tag_id,
                        map_offset(fragment.span.start),
                        map_offset(fragment.span.stop),
                        placeholder=self._placeholders[tag.tag_id],
                        follows_word=fragment.is_mark,
                        keeps_order=any(item.keeps_order for item in iterate_tags(fragment.tags)),
                    )
                elif tag.tag_id not in hidden_ids:
                    children = list(mask_tags(tag.children))
                    start, stop = map_offset(tag.start), map_offset(tag.stop)
                    yield replace(tag, start=start, stop=stop, children=children)

        return replace(
            source,
            text="".join(pieces),
            tags=list(mask_tags(source.tags)),
            breaks=list(map(map_offset, source.breaks)),
        )

    def _find_fragments(self, tags: Sequence[InlineTag], parent_span: Span) -> Iterator[_Fragment]:
        """Yield the fragments among the siblings `tags` in `parent_span`, and their descendants."""
        for start_index, stop_index in self._group_tags_by_word(tags):
            group = tags[start_index:stop_index]
            min_offset = tags[start_index - 1].stop if start_index else parent_span.start
            max_offset = tags[stop_index].start if stop_index < len(tags) else parent_span.stop
            if variable_span := self._find_variable(group, Span(min_offset, max_offset)):
                yield _Fragment(variable_span, group, is_mark=False)
                continue
            for tag in group:
                if self._divides_word(tag):
                    yield _Fragment(Span(tag.start, tag.stop), [tag], is_mark=True)
                elif self._is_mark(tag):
                    yield _Fragment(self._get_stripped_span(tag), [tag], is_mark=True)
                else:
                    yield from self._find_fragments(tag.children, Span(tag.start, tag.stop))

    def _group_tags_by_word(self, tags: Sequence[InlineTag]) -> Iterator[tuple[int, int]]:
        """Yield the index ranges that divide `tags` into runs of short tags within one word."""
        start_index = 0
        for index in range(1, len(tags) + 1):
            if index == len(tags) or not self._are_in_one_word(tags[index - 1], tags[index]):
                yield start_index, index
                start_index = index

    def _are_in_one_word(self, left: InlineTag, right: InlineTag) -> bool:
        if not (self._is_short(left) and self._is_short(right)):
            return False
        gap_start = self._get_stripped_span(left).stop
        return bool(_WORD_START_PATTERN.fullmatch(self._text, gap_start, right.start))

    def _is_short(self, tag: InlineTag) -> bool:
        """Return whether `tag` encloses no more than a subscript or a superscript would."""
        return tag.is_paired and bool(_SCRIPT_PATTERN.fullmatch(self._text, tag.start, tag.stop))

    def _get_stripped_span(self, tag: InlineTag) -> Span:
        """Return the span of `tag` without a final space, which must still separate two words."""
        return Span(tag.start, tag.start + len(self._get_text(tag).rstrip()))

    def _find_variable(self, tags: Sequence[InlineTag], bounds: Span) -> Span | None:
        """Return the span of the word around `tags`, if it is a symbol with sub- or superscripts.

        The word does not extend beyond `bounds`.
        """
        if not self._is_short(tags[0]):
            return None
        last_stop = self._get_stripped_span(tags[-1]).stop
        prefix = _match_text(_WORD_END_PATTERN, self._text, Span(bounds.start, tags[0].start))
        suffix = _match_text(_WORD_START_PATTERN, self._text, Span(last_stop, bounds.stop))
        span = Span(tags[0].start - len(prefix), last_stop + len(suffix))
        # The symbol itself may have a tag, as in <i>V</i><sub>in</sub>.
        base = prefix or self._get_text(tags[0])
        scripts = tags if prefix else tags[1:]
        if not scripts or not scripts[0].may_be_script or suffix[:1].islower():
            return None
        is_numeric = bool(_NUMERIC_SCRIPT_PATTERN.fullmatch(self._get_text(scripts[0])))
        if _NUMBER_PATTERN.fullmatch(base):
            return span if is_numeric else None  # A power, but no ordinal such as 1<sup>st</sup>.
        if not _SYMBOL_PATTERN.fullmatch(base):
            return None
        word = self._get_text(span)
        if word.isalpha():
            may_be_word = len(base) > 1 or len(word) >= _MIN_DIVIDED_WORD_LETTERS
            return None if may_be_word and self._is_source_word(word) else span
        is_uppercase_word = len(base) >= _MIN_UPPERCASE_WORD_LETTERS and base.isupper()
        return None if is_uppercase_word and len(scripts) == 1 and not suffix else span

    def _divides_word(self, tag: InlineTag) -> bool:
        """Return whether `tag` stands for a space, but lies within a known word instead."""
        if not tag.is_space:
            return False
        left = _match_text(_WORD_END_PATTERN, self._text, Span(0, tag.start))
        right = _match_text(_WORD_START_PATTERN, self._text, Span(tag.stop, len(self._text)))
        if not (left.isalpha() and right.isalpha() and self._is_source_word(left + right)):
            return False
        return not (self._is_source_word(left) and self._is_source_word(right))

    def _is_mark(self, tag: InlineTag) -> bool:
        """Return whether `tag` encloses a footnote mark at the end of a word."""
        if not (tag.is_paired and tag.may_be_script):
            return False
        if not _MARK_PATTERN.fullmatch(self._text, tag.start, tag.stop):
            return False
        rest_of_word = Span(self._get_stripped_span(tag).stop, len(self._text))
        return bool(_MARK_CONTEXT_PATTERN.match(self._text, tag.start)) and not _match_text(
            _WORD_START_PATTERN, self._text, rest_of_word
        )


def _match_text(pattern: regex.Pattern[str], text: str, span: Span) -> str:
    """Return the text that `pattern` matches at one end of `span`; empty if there is none."""
    match = pattern.match(text, span.start, span.stop)
    return match[0] if match else ""


def _move_tags(tags: Sequence[InlineTag], span: Span, new_start: int) -> list[InlineTag]:
    """Return `tags`, cut off at the end of `span`, as they stand if `span` moves to `new_start`."""
    shift = new_start - span.start
    return [
        replace(
            tag,
            start=min(tag.start, span.stop) + shift,
            stop=min(tag.stop, span.stop) + shift,
            children=_move_tags(tag.children, span, new_start),
        )
        for tag in tags
    ]
