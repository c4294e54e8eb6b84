"""Writing and reading back Moses's word alignments and input markup."""

import pytest
from support.samples import generate_links, generate_sentences, get_link_sets

from hybridmt.errors import InputError
from hybridmt.formats.alignment import Alignment, read_alignment
from hybridmt.formats.moses_xml import format_opening_tag, parse_markup


def test_links_round_trip_through_text(tmp_path):
    links = generate_links(1, generate_sentences(1), generate_sentences(2))
    (tmp_path / "links").write_bytes(Alignment.from_links(links).to_text())
    assert get_link_sets(read_alignment(tmp_path / "links")) == links


def test_translations_with_markup_characters_round_trip_escaped():
    words = ["a>b", '"', "x|y", "[x]", "end\\"]
    sentence = parse_markup(format_opening_tag([(words, 0.75), (["c:\\"], 0.25)]) + "w</term> rest")
    assert sentence.words == ["w", "rest"]
    assert [alternative.target.split() for alternative in sentence.alternatives] == [
        ["a&gt;b", "&quot;", "x&#124;y", "&#91;x&#93;", "end\\"],
        ["c:\\"],
    ]


def test_span_attribute_outside_the_sentence_is_rejected():
    with pytest.raises(InputError, match="span"):
        parse_markup('<n span="3" translation="x"/> w')
