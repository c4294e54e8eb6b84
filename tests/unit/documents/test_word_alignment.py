"""Tag projection with the real aligner and no phrase table. The samples are model-written."""

from dataclasses import replace

import pytest
from lxml import etree
from support.documents import create_scripted_translator

from hybridmt.documents.word_alignment import WordAligner
from hybridmt.formats.documents.xml_inline import XmlSegment
from hybridmt.text.casing import CasingModel
from hybridmt.text.processor import RawTextProcessor
from hybridmt.text.spacing import SpacingModel
from hybridmt.text.spans import Span
from hybridmt.translation.results import SegmentFailure, TermReport, Translation

ALIGNER = WordAligner(RawTextProcessor(("en", "de"), CasingModel(), SpacingModel()))


def project_content(
    content, target, terms=(), content_translations=None, align=ALIGNER.align_words
):
    """Return `target` with the tags of `content`. Tag contents have `content_translations`."""
    element = etree.XML(f"<s>{content}</s>")
    segment = XmlSegment(element)

    def translate_line(line):
        if line == segment.content.text:
            return Translation(line, target, list(terms))
        text = (content_translations or {}).get(line)
        return Translation(line, text, []) if text else SegmentFailure(line, "unknown")

    file_translator = replace(create_scripted_translator(translate_line), align_words=align)
    translator = file_translator.create_segment_translator("test", lambda *_: None)
    segment.replace_content(*translator.translate_tagged_texts([segment.content]))
    return etree.tostring(element, encoding="unicode")[3:-4]


def strip_tags(content):
    return "".join(etree.XML(f"<s>{content}</s>").itertext())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Start <b>nginx</b> now", "Jetzt bitte einmal <b>nginx</b> starten"),
        ("<b>Configuration</b> is done here", "Hier erfolgt die <b>Konfiguration</b>"),
        ("A <b>filter</b> cleans it", "Gereinigt wird mit dem <b>Luftfilter</b>"),
        ("In 2020, <b>prices</b> in Berlin rose", "2020, <b>Kosten</b> in Berlin stiegen"),
        ("Click <b>Start</b> to start it", "Es zu starten, klicken Sie <b>Start</b>"),
        ("<b>Note:</b><i> it is hot</i>", "<b>Hinweis:</b> <i>Es ist wirklich sehr heiß</i>"),
        ("<b>gear</b> <i>lever</i>", "<b>Schal</b><i>thebel</i>"),
    ],
    ids=["identity", "spelling", "compound", "position", "case", "tiling", "one word"],
)
def test_tags_follow_the_evidence_in_the_texts(content, expected):
    assert project_content(content, strip_tags(expected)) == expected


def test_reported_term_is_aligned():
    term = TermReport("lever", "Griff", "glossary", [], Span(9, 14), Span(4, 9), 1.0, [])
    output = project_content("Pull the <b>lever</b>", "Den Griff ziehen", [term])
    assert output == "Den <b>Griff</b> ziehen"


def test_unaligned_content_is_located_by_its_own_translation():
    translations = {"red lever": "roter Hebel"}
    output = project_content(
        "Pull the <b>red lever</b>", "Den roten Hebel ziehen", [], translations
    )
    assert output == "Den <b>roten Hebel</b> ziehen"


def test_only_sentences_with_a_tag_inside_are_aligned():
    sources = []

    def align_words(translation):
        sources.append(translation.source)
        return ALIGNER.align_words(translation)

    content = "It works. Start <b>nginx</b> again. It stops."
    expected = "Es läuft. Nun <b>nginx</b> starten. Es endet."
    assert project_content(content, strip_tags(expected), align=align_words) == expected
    assert sources == ["Start nginx again."]


def test_tag_stays_in_its_branch_of_an_icu_message():
    content = "{n, plural, one {It is <b>file</b>} other {<i>They are</i> file}}"
    expected = "{n, plural, one {<b>Datei</b>} other {<i>Das sind</i> file}}"
    assert project_content(content, strip_tags(expected)) == expected


@pytest.mark.parametrize(("source", "target"), [("", ""), ("valve", ""), ("", "Ventil")])
def test_empty_side_has_no_links(source, target):
    words = ALIGNER.align_words(Translation(source, target, []))
    assert [word.source_span for word in words] == [None] * len(target.split())


def test_repeated_word_is_linked_in_order():
    words = ALIGNER.align_words(Translation("no " * 49 + "no", "no " * 49 + "no", []))
    assert len(words) == 50
    assert all(word.source_span == word.target_span for word in words)
