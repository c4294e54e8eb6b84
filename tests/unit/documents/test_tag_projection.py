"""Projection of inline tags onto a translation."""

import random
import re
from itertools import count

import pytest
from lxml import etree
from support.documents import align_by_lexicon, translate_by_rule

from hybridmt.documents.chunks import find_chunk_spans
from hybridmt.documents.tag_projection import project_tags
from hybridmt.formats.documents.protocol import InlineTag, TaggedText, iterate_tags
from hybridmt.formats.documents.xml_inline import XmlSegment
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.results import Translation


def test_chunks_exclude_whitespace_and_blank_ranges():
    source = TaggedText(" Rohr \n \n Hebel", breaks=[6, 8])
    assert find_chunk_spans(source) == [(1, 5), (10, 15)]


def test_paired_tags_follow_their_words_and_are_reordered():
    tags = [InlineTag(7, 4, 9, is_paired=True), InlineTag(8, 10, 15, is_paired=True)]
    source = TaggedText("das Hebel prüft", tags)
    target = project_tags(source, [translate_by_rule(source.text)], align_by_lexicon)
    assert target.text == "checks the lever"
    assert [(tag.tag_id, tag.start, tag.stop) for tag in target.tags] == [(8, 0, 6), (7, 11, 16)]


@pytest.mark.parametrize(
    ("content", "translation", "expected"),
    [
        ("das <x/> Rohr", "the pipe", "the <x/> pipe"),
        ("das Rohr <x/>", "the pipe", "the pipe <x/>"),
    ],
)
def test_variable_that_the_translation_lacks_stays_a_word(content, translation, expected):
    element = etree.XML(f"<s>{content}</s>")
    segment = XmlSegment(element)
    translations = [Translation(segment.content.text, translation, [])]
    segment.replace_content(project_tags(segment.content, translations, align_by_lexicon))
    assert etree.tostring(element).decode() == f"<s>{expected}</s>"


def test_text_without_tags_is_not_aligned():
    target = project_tags(TaggedText(" Rohr\n"), [translate_by_rule("Rohr")], pytest.fail)
    assert target == TaggedText(" pipe\n", [])


def generate_mixed_content(rng, element_ids, depth):
    """Return random XLIFF content, in which each element has a unique attribute `n`."""
    items = []
    for _ in range(rng.randint(0, 5)):
        kind = rng.choice(["empty", "enclosing", "code pair", "word", "word", "word"])
        if kind == "word":
            items.append(rng.choice(["Rohr", " Hebel ", "das", "X1 ", ". ", " "]))
            continue
        n = next(element_ids)
        if kind == "empty":
            items.append(f'<x n="{n}"/>')
            continue
        content = generate_mixed_content(rng, element_ids, depth - 1) if depth else ""
        if kind == "enclosing":
            items.append(f'<g n="{n}">{content}</g>')
        else:
            items.append(f'<bx id="{n}" n="{n}"/>{content}<ex id="{n}" n="-{n}"/>')
    return "".join(items)


def get_parent_ids(root):
    return {element.get("n"): element.getparent().get("n") for element in root.iterdescendants()}


@pytest.mark.parametrize("seed", range(40))
def test_shuffled_translation_preserves_nesting_and_text(seed):
    rng = random.Random(seed)
    element = etree.XML(f"<s>{generate_mixed_content(rng, count(), depth=3)}</s>")
    expected_parent_ids = get_parent_ids(element)
    segment = XmlSegment(element)
    translations = []
    for start, stop in find_chunk_spans(segment.content):
        chunk = segment.content.text[start:stop]
        words = chunk.replace("Rohr", "pipe").split()
        shuffled_words = rng.sample([*words, "new"], len(words))
        translations.append(Translation(chunk, " ".join(shuffled_words), []))
    target = project_tags(segment.content, translations, align_by_lexicon)
    segment.replace_content(target)
    assert get_parent_ids(element) == expected_parent_ids
    space_spans = [Span(tag.start, tag.stop) for tag in iterate_tags(target.tags) if tag.is_space]
    expected_text = re.sub(r"\{9\d\d\}|_", "", mask_spans(target.text, space_spans, "_"))
    assert "".join(element.itertext()) == expected_text
