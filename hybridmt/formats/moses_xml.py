"""Moses's input markup. It resembles XML, but as in Moses, entities in it are not unescaped."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hybridmt.errors import InputError
from hybridmt.formats.moses_encoding import ESCAPED_BYTE
from hybridmt.text.characters import normalize_text
from hybridmt.text.escaping import escape_markup_token
from hybridmt.text.spans import Span

CLOSING_TAG = "</term>"
MARKUP_CHARACTERS = re.compile(r"[<>|\[]")
"""A line without these has no tag, and no token that `escape_markup_token` would change."""

_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"((?:\\"|[^"])*+)"|'([^']*+)')""")
# The last alternative matches the "<" of a malformed tag, and leaves the group "name" unset.
_TAG = re.compile(
    r"""<(?P<closing>/?)(?P<name>[A-Za-z][^\s<>/]*+)"""
    r"""(?P<attributes>(?:\s++[\w:.-]++\s*+=\s*+(?:"(?:\\"|[^"])*+"|'[^']*+'))*+)"""
    r"""\s*+(?P<empty>/?)>|<(?=/?[A-Za-z])"""
)
_WORD = re.compile(r"[^ \t\r]+")
_SPAN_ATTRIBUTE = re.compile(r"(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?")
_UNSUPPORTED_TAGS = ("update", "weight-overwrite", "coord")
_ALTERNATIVE_SEPARATOR = "||"
_MAX_EXCERPT_CHARACTERS = 30

TranslationAlternatives = Sequence[tuple[Sequence[str], float]]
"""The target tokens and the probability of each translation of a span, best first."""


class MarkupTranslation(NamedTuple):
    """A translation that a tag specifies for a span of words, with its natural log probability."""

    span: Span
    target: str
    log_probability: float


@dataclass
class MarkedSentence:
    """The words of an input line, and the constraints that its tags specify."""

    words: list[str]
    alternatives: list[MarkupTranslation] = field(default_factory=list)
    walls: set[int] = field(default_factory=set)
    """For each reordering wall, the index of the word before it."""
    zones: list[Span] = field(default_factory=list)
    """The spans that must be translated as contiguous blocks."""
    entities: dict[int, str] = field(default_factory=dict)
    """For the word index of each `<ne>` placeholder, the text that replaces it in the output."""
    character_spans: list[Span] = field(default_factory=list)
    """For each word, its character span in the line."""
    tagged_spans: list[Span] = field(default_factory=list)
    """The word spans for which a tag specifies a translation or an entity."""


def split_words(line: str) -> list[str]:
    """Split `line` as Moses does: only at ASCII spaces, tabs and carriage returns."""
    return _WORD.findall(line)


def normalize_line(line: str, is_known: Callable[[str], bool]) -> str:
    """Apply `normalize_text` to each word of `line` for which `is_known` is false.

    Known words are kept, because a user's phrase table may contain them in unnormalized form. A
    line with escaped bytes is kept whole, because its encoding is unknown.
    """
    if (line.isprintable() and unicodedata.is_normalized("NFC", line)) or ESCAPED_BYTE.search(line):
        return line
    return _WORD.sub(lambda word: word[0] if is_known(word[0]) else normalize_text(word[0]), line)


def parse_markup(line: str) -> MarkedSentence:
    """Parse the words and tags of `line`. Raises InputError for invalid or unsupported markup."""
    sentence = MarkedSentence([])
    open_tags: list[tuple[str, int, str]] = []  # name, index of the first word, attribute text
    elements: list[tuple[str, Span, str]] = []  # name, word span, attribute text
    offset = 0
    for tag in _TAG.finditer(line):
        _append_words(sentence, line, offset, tag.start())
        offset = tag.end()
        name = tag["name"]
        if not name or (tag["closing"] and (tag["empty"] or tag["attributes"])):
            excerpt = line[tag.start() : tag.start() + _MAX_EXCERPT_CHARACTERS]
            raise InputError(
                f"the tag at {excerpt!r} is malformed;"
                ' write it as <n translation="...">, and a < in text as &lt;'
            )
        if not tag["closing"]:
            open_tags.append((name, len(sentence.words), tag["attributes"]))
        if tag["closing"] or tag["empty"]:
            if not open_tags or open_tags[-1][0] != name:
                raise InputError(f"</{name}> closes no open tag; nest the tags properly")
            _, start, attribute_text = open_tags.pop()
            elements.append((name, Span(start, len(sentence.words)), attribute_text))
    _append_words(sentence, line, offset, len(line))
    if open_tags:
        name = open_tags[-1][0]
        raise InputError(f"<{name}> is never closed; add </{name}>, or write a < in text as &lt;")

    # Elements are applied last, because a span attribute may refer to any word of the line.
    for name, span, attribute_text in elements:
        attributes = {
            key: double_quoted or single_quoted
            for key, double_quoted, single_quoted in _ATTRIBUTE.findall(attribute_text)
        }
        _apply_element(sentence, name, span, attributes)
    return sentence


def replace_words(line: str, sentence: MarkedSentence, words: Sequence[str]) -> str:
    """Return `line`, which was parsed as `sentence`, with `words` in place of its words."""
    chunks = []
    offset = 0
    for span, word in zip(sentence.character_spans, words, strict=True):
        chunks += [line[offset : span.start], word]
        offset = span.stop
    return "".join(chunks) + line[offset:]


def _append_words(sentence: MarkedSentence, line: str, start: int, stop: int) -> None:
    """Append the words of `line[start:stop]` and their character spans to `sentence`."""
    for word in _WORD.finditer(line, start, stop):
        sentence.words.append(word[0])
        sentence.character_spans.append(Span(*word.span()))


def _apply_element(
    sentence: MarkedSentence, name: str, span: Span, attributes: dict[str, str]
) -> None:
    """Add to `sentence` the constraint of the element `name`, which encloses the words `span`."""
    if attributes.get("span"):
        span = _parse_span(attributes["span"], len(sentence.words))
    if name in _UNSUPPORTED_TAGS:
        raise InputError(f"the tag <{name}> is not supported; remove it, or run a real Moses")
    if name == "wall":
        sentence.walls.update(range(max(span.start - 1, 0), span.stop))
    elif name == "zone":
        if span.start == span.stop:
            raise InputError("a <zone> contains no word; add one, or remove the tag")
        sentence.zones.append(span)
    elif name == "ne":
        if span.stop - span.start != 1:
            raise InputError("an <ne> placeholder must contain exactly one word")
        sentence.entities[span.start] = attributes.get("entity") or sentence.words[span.start]
        sentence.tagged_spans.append(span)
    elif span.start < span.stop:
        translations = _parse_translations(span, attributes)
        if translations:
            sentence.alternatives += translations
            sentence.tagged_spans.append(span)


def _parse_span(text: str, word_count: int) -> Span:
    """Convert the span attribute `text`, `first` or `first-last` inclusive, to a half-open span."""
    if match := _SPAN_ATTRIBUTE.fullmatch(text):
        span = Span(int(match["first"]), int(match["last"] or match["first"]) + 1)
        if span.start < span.stop <= word_count:
            return span
    raise InputError(
        f"span={text!r} is not in the sentence of {word_count} words;"
        " write first-last with 0-based word indices"
    )


def _parse_translations(span: Span, attributes: dict[str, str]) -> list[MarkupTranslation]:
    """Return the translations of `span` that an element's `attributes` list, if any."""
    targets = []
    for key in ("translation", "english"):
        if attributes.get(key):
            targets += attributes[key].split(_ALTERNATIVE_SEPARATOR)
    if not all(map(split_words, targets)):
        raise InputError("a translation in the markup is blank; fill it in, or remove it")
    if not targets or not attributes.get("prob"):
        return [MarkupTranslation(span, target, 0.0) for target in targets]
    probabilities = attributes["prob"].split(_ALTERNATIVE_SEPARATOR)
    try:
        return [
            MarkupTranslation(span, target, _parse_log_probability(probability))
            for target, probability in zip(targets, probabilities, strict=True)
        ]
    except ValueError:
        raise InputError(
            f"prob={attributes['prob']!r} must give a probability for each of the {len(targets)}"
            " translations, separated by ||"
        ) from None


def _parse_log_probability(text: str) -> float:
    """Return the natural log of the number `text`. Raises ValueError unless 0 <= it < inf."""
    probability = float(text)
    if not 0 <= probability < math.inf:
        raise ValueError(f"{text!r} is not a probability")
    return math.log(probability) if probability else -math.inf


def format_opening_tag(alternatives: TranslationAlternatives, dialect: str = "moses") -> str:
    """Return a `<term>` tag that lists the translations `alternatives` and their probabilities.

    With `dialect` "moses2", which accepts a single translation, only the first is listed.
    """
    if dialect == "moses2":
        alternatives = alternatives[:1]
    translations = _ALTERNATIVE_SEPARATOR.join(
        " ".join(map(escape_markup_token, target)) for target, _ in alternatives
    )
    translations = translations.replace('"', "&quot;")
    if translations.endswith("\\"):  # Moses would read it as escaping the closing quote
        translations += " "
    probabilities = _ALTERNATIVE_SEPARATOR.join(
        f"{probability:.4g}" for _, probability in alternatives
    )
    return f'<term translation="{translations}" prob="{probabilities}">'
