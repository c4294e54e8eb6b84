"""Subscripted variables and footnote marks in tagged segments. The samples are model-written."""

import random
import time

import pytest
from lxml import etree
from support.documents import (
    XLIFF_1_TEMPLATE,
    align_by_lexicon,
    find_element_contents,
    translate_document_text,
)

from hybridmt.documents.attached_tags import AttachedTagMask
from hybridmt.documents.chunks import find_chunk_spans
from hybridmt.documents.tag_projection import project_tags
from hybridmt.formats.documents.xml_inline import XmlSegment
from hybridmt.translation.results import Translation

KNOWN_WORDS = {"File", "New", "An", "To"}


def mask_content(content):
    segment = XmlSegment(etree.XML(f"<s>{content}</s>"))
    return AttachedTagMask(segment.content, KNOWN_WORDS.__contains__).masked_source.text


def translate_content(tmp_path, content):
    xliff = XLIFF_1_TEMPLATE.format(f'<trans-unit id="1"><source>{content}</source></trans-unit>')
    return find_element_contents("target", translate_document_text(tmp_path / "a.xlf", xliff))[0]


@pytest.mark.parametrize(
    "variable",
    [
        "A<g>n</g>",
        "T<g>o</g>",
        "V<g>out</g>",
        "ΔT<g>max</g>",
        "x<g>i+1</g>",
        "<i>V</i><sub>in</sub>",
        "x<sub>i</sub><sup>2</sup>",
        "H<sub>2</sub>O",
        "CO<sub>2</sub>",
        "SiO<sub>x</sub>",
        "Al<sub>x</sub>Ga<sub>1-x</sub>As",
        "CH<sub>3</sub>COOH",
        "Ca<sup>2+</sup>",
        "10<sup>−3</sup>",
        'V<bpt id="1">&lt;sub></bpt>in<ept id="1">&lt;/sub></ept>',
    ],
)
def test_variable_becomes_one_placeholder(variable):
    assert (
        mask_content(f"The {variable}, and <b>the {variable}</b>.") == "The {901}, and the {902}."
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("the document<g>1</g> first", "the document first"),
        ("the document<g>1 </g>first", "the document first"),
        ("<b>the document</b><a><sup>[12]</sup></a>.", "the document."),
        ("Save the document.<g>2, 3</g> Close it<g>*</g>", "Save the document. Close it"),
        ("WARNING<g>1</g>", "WARNING"),
        ("5 km<sup>2</sup>", "5 km"),
        ("电压V<g>in</g>很高", "电压{901}很高"),
        ("{901} <x/> V<g>in</g>", "{901} {902} {903}"),
    ],
)
def test_marks_are_removed_and_placeholders_are_unique(content, expected):
    assert mask_content(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        "F<g>ile</g>",
        "Ne<u>w</u>",
        "E<u>x</u>it",
        "<u>O</u>pen",
        "1<sup>st</sup>",
        "valve <b>12</b>",
        "valve (<b>12</b>)",
        "Fig.<b>1</b>",
        "base<g>64</g>url",
        "第<b>1</b>章",
        "A<g> long text</g>",
    ],
)
def test_other_tagged_text_is_not_masked(content):
    assert mask_content(content) == "".join(etree.XML(f"<s>{content}</s>").itertext())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('das V<g id="1">hier</g> prüft', 'checks the V<g id="1">hier</g>'),
        ('das Rohr<g id="1">1</g> prüft', 'checks the pipe<g id="1">1</g>'),
        ('das Rohr prüft<g id="1">1</g>', 'checks<g id="1">1</g> the pipe'),
        ('das Rohr prüft<g id="1">1</g>.', 'checks<g id="1">1</g> the pipe.'),
        (
            'das Rohr<g id="1">1</g> prüft<g id="2">2</g>',
            'checks<g id="2">2</g> the pipe<g id="1">1</g>',
        ),
        (
            'das <g id="1">Rohr</g><g id="2">1</g> prüft',
            'checks the <g id="1">pipe</g><g id="2">1</g>',
        ),
    ],
)
def test_attached_tags_move_with_their_words(tmp_path, content, expected):
    assert translate_content(tmp_path, content) == expected


def generate_content(rng, depth):
    items = []
    for _ in range(rng.randint(0, 6)):
        if depth and rng.random() < 0.4:
            items.append(f"<g>{generate_content(rng, depth - 1)}</g>")
        else:
            items.append(rng.choice(["V", "in", "1", "2 ", " Rohr", " ", ".", "<x/>", "<br/>"]))
    return "".join(items)


@pytest.mark.parametrize("seed", range(5))
def test_copied_translation_preserves_all_text_and_elements(seed):
    rng = random.Random(seed)
    for _ in range(100):
        element = etree.XML(f"<s>{generate_content(rng, depth=2)}</s>")
        expected_characters = sorted("".join(element.itertext()))
        expected_elements = set(element.iter())
        segment = XmlSegment(element)
        mask = AttachedTagMask(segment.content, KNOWN_WORDS.__contains__)
        source = mask.masked_source
        chunks = [source.text[start:stop] for start, stop in find_chunk_spans(source)]
        translations = [Translation(chunk, chunk, []) for chunk in chunks]
        target = project_tags(source, translations, align_by_lexicon)
        segment.replace_content(mask.restore_fragments(target))
        assert sorted("".join(element.itertext())) == expected_characters
        assert set(element.iter()) == expected_elements


@pytest.mark.parametrize("repeated_content", ["V<g>in</g> ", "ab<g>1</g>", "a" * 50 + "<g>1</g>"])
def test_long_segment_is_masked_in_linear_time(repeated_content):
    start_time = time.process_time()
    mask_content(repeated_content * 4000)
    assert time.process_time() - start_time < 3
