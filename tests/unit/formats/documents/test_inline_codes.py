"""The inline codes of XLIFF, in translation and in training. The samples are model-written."""

import random
import re

import pytest
from lxml import etree
from support.documents import find_element_contents, translate_by_rule
from support.xliff import read_pairs, translate_body

from hybridmt import InputError
from hybridmt.formats.documents.protocol import iterate_tags
from hybridmt.translation.results import Translation

DATA = '<originalData><data id="d">&lt;br/&gt;</data></originalData>'


def translate_content(content, attributes="", translate_line=translate_by_rule):
    unit = f"<trans-unit {attributes}><source>{content}</source></trans-unit>"
    return find_element_contents("target", translate_body(unit, translate_line))[0]


def translate_segments(*contents, attributes="", translate_line=translate_by_rule):
    segments = "".join(f"<segment><source>{content}</source></segment>" for content in contents)
    output = translate_body(f"<unit {attributes}>{segments}</unit>", translate_line)
    return find_element_contents("target", output)


BREAK_CODES = [
    '<x id="1" ctype="lb"/>',
    '<x id="1" ctype="x-tab"/>',
    '<x id="1" equiv-text="&#10;"/>',
    '<ph id="1">&lt;BR class="a"&gt;</ph>',
    '<ph id="1">&lt;mq:ch val="&amp;#10;" /&gt;</ph>',
    '<ph id="1" subType="xlf:lb"/>',
    '<ph id="1" dataRef="d"/>',
    '<cp hex="000B"/>',
    "\\n",
]
SPACE_CODES = ['<ph id="1">&lt;mq:ch val="nbsp" /&gt;</ph>', '<ph id="1">&amp;#160;</ph>', "<x/>"]


@pytest.mark.parametrize("code", BREAK_CODES)
def test_no_word_moves_across_a_break(code):
    body = f"<unit>{DATA}<segment><source>das Rohr{code} prüft</source></segment></unit>"
    assert find_element_contents("target", translate_body(body)) == [f"the pipe{code} checks"]


@pytest.mark.parametrize("code", SPACE_CODES)
def test_space_code_replaces_a_space_of_the_translation(code):
    assert translate_content(f"hier das{code}hier prüft.") == f"here checks the{code}here."


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        *((f"Rohr{code}Hebel", "Rohr Hebel") for code in BREAK_CODES + SPACE_CODES),
        ("<g>Das Rohr.</g><g>Der Hebel.</g>", "Das Rohr. Der Hebel."),
        ("Das Rohr.<bx/>Der Hebel.", "Das Rohr. Der Hebel."),
        ("Rohr<bpt id='1'>&lt;li></bpt>Hebel<ept id='1'>&lt;/li></ept>Rad", "Rohr Hebel Rad"),
        ("He<ph>&amp;shy;</ph>bel, H<g>e</g>bel", "Hebel, Hebel"),
        ("System.<g>IO</g> C:\\new\\table", "System.IO C:\\new\\table"),
        ("<g>打开。</g><g>关闭。</g>", "打开。关闭。"),
    ],
)
def test_training_text_has_a_space_only_where_markup_separates_words(tmp_path, content, expected):
    body = f"<unit>{DATA}<segment><source>{content}</source><target>a</target></segment></unit>"
    assert read_pairs(tmp_path, body)[0].source == expected


def test_unknown_code_within_a_known_word_does_not_divide_it():
    assert translate_content("das He<x/>bel hier") == "the lever<x/> here"


@pytest.mark.parametrize(
    ("content", "attributes", "expected"),
    [
        ("das Rohr\n   prüft", "", "checks the pipe"),
        ("Das Rohr.\nHebel", "", "The pipe.\nlever"),
        ("das Rohr\nprüft", 'xml:space="preserve"', "the pipe\nchecks"),
        ("hier\xa0Rohr  hier:    Hebel", 'xml:space="preserve"', "here\xa0pipe  here:    lever"),
        ("hier\xa0Rohr  hier", "", "here pipe here"),
    ],
)
def test_whitespace_follows_xml_space(content, attributes, expected):
    def translate_line(line):
        return Translation(line, re.sub("[ \xa0]+", " ", translate_by_rule(line).translation), [])

    assert translate_content(content, attributes, translate_line) == expected


@pytest.mark.parametrize(
    ("opening", "closing", "attributes"),
    [
        ('<x id="START_LINK_1"/>', '<x id="CLOSE_LINK"/>', ""),
        ('<ph id="1">&lt;a href="b"&gt;</ph>', '<ph id="2">&lt;/a&gt;</ph>', ""),
        ("{1&gt;", "&lt;1}", 'm:confirmed="0"'),
        ("{bi&gt;", "&lt;bi}", 'm:confirmed="0"'),
    ],
)
def test_placeholder_pair_encloses_its_word(opening, closing, attributes):
    output = translate_content(f"das Rohr {opening}prüft{closing}.", attributes)
    assert output == f"{opening}checks{closing} the pipe."


def test_overlapping_pairs_enclose_all_their_words():
    a, b = ((f'<sc id="{name}"/>', f'<ec startRef="{name}"/>') for name in "ab")
    (output,) = translate_segments(f"hier {a[0]}das {b[0]}Rohr{a[1]} prüft{b[1]} hier")
    assert output == f"here {b[0]}checks {a[0]}the pipe{b[1]}{a[1]} here"


def test_variables_that_cannot_be_reordered_keep_their_order_and_their_words():
    first, second = '<ph id="1" canReorder="firstNo"/>', '<ph id="2" canReorder="no"/>'

    def reverse_clauses(line):
        return Translation(line, ", ".join(line.split(", ")[::-1]), [])

    content = f"a {first} b, c {second} d"
    assert translate_segments(content, translate_line=reverse_clauses) == [content]


def test_sub_flow_is_translated_within_its_code():
    template = '{} <ph>&lt;img alt="<sub>{}</sub>" title="Rohr"&gt;</ph>.'
    assert translate_content(template.format("Rohr", "Hebel")) == template.format("pipe", "lever")


NO, YES = '<sm id="n" translate="no"/>', '<sm id="y" translate="yes"/>'
END_NO, END_YES = '<em startRef="n"/>', '<em startRef="y"/>'


@pytest.mark.parametrize(
    ("templates", "attributes"),
    [
        ([f"@ {NO}Rohr <pc>Rohr</pc>{END_NO} @"], ""),
        ([f"@ {NO}Rohr {YES}@{END_YES} Rohr{END_NO} @"], ""),
        ([f"@ {NO}Rohr", "Rohr", f"Rohr{END_NO} @"], ""),
        ([f"<pc>@ {NO}Rohr{END_NO} @</pc>"], ""),
        (['@ <mrk translate="no">Rohr <mrk translate="yes">@</mrk></mrk> @'], ""),
        (['Rohr <mrk translate="yes">@</mrk>'], 'translate="no"'),
        ([f"Rohr {YES}@{END_YES} Rohr"], 'translate="no"'),
    ],
)
def test_only_translatable_ranges_are_translated(templates, attributes):
    sources = [template.replace("@", "Rohr") for template in templates]
    expected = [template.replace("@", "pipe") for template in templates]
    assert translate_segments(*sources, attributes=attributes) == expected


def test_too_many_overlapping_ranges_are_refused():
    markers = "".join(f'<sm id="{index}" translate="no"/>' for index in range(40))
    with pytest.raises(InputError, match="over 32 <sm> ranges"):
        translate_segments(markers + "Rohr")


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ('<x id="p"/>[1 ][2 ]', '[1lever][2<x id="p"/>pipe]'),
        ('[1<x id="p"/>handle][2 ]', '[1<x id="p"/>handle][2pipe]'),
    ],
)
def test_code_that_the_target_already_has_is_not_doubled(target, expected):
    def expand_markers(text):
        return re.sub(r"\[(\d)(.*?)\]", r'<mrk mtype="seg" mid="\1">\2</mrk>', text)

    source = expand_markers('[1Hebel][2<x id="p"/>Rohr]')
    content = f"<seg-source>{source}</seg-source><target>{expand_markers(target)}</target>"
    output = translate_body(f"<trans-unit>{content}</trans-unit>")
    assert find_element_contents("target", output) == [expand_markers(expected)]


def test_stored_target_tags_have_the_ids_of_their_source_tags(tmp_path):
    source = '<g id="a">Rohr</g> <g id="b">Hebel</g>'
    target = '<g id="b">lever</g>\xa0<g id="a">pipe</g><x id="c"/>'
    body = f"<trans-unit><source>{source}</source><target>{target}</target></trans-unit>"
    stored_source, stored_target = read_pairs(tmp_path, body)[0].stored_texts
    first_id, second_id = (tag.tag_id for tag in stored_source.tags)
    *paired_ids, new_id = (tag.tag_id for tag in iterate_tags(stored_target.tags))
    assert paired_ids == [second_id, first_id]
    assert new_id not in paired_ids
    assert stored_target.text == "lever\xa0pipe"


def generate_codes(rng):
    """Return XLIFF 2 content with elements, and code pairs that overlap them and each other."""
    items, open_ids, depth = [], [], 0
    for code_id in range(rng.randint(1, 25)):
        choice = rng.randrange(12)
        if choice == 0:
            items.append(f'<sc id="{code_id}"/>')
            open_ids.append(code_id)
        elif choice == 1 and open_ids:
            items.append(f'<ec startRef="{open_ids.pop(rng.randrange(len(open_ids)))}"/>')
        elif choice == 2:
            items.append(f'<pc id="{code_id}">')
            depth += 1
        elif choice == 3 and depth:
            items.append("</pc>")
            depth -= 1
        elif choice == 4:
            attributes = rng.choice(["", ' subType="xlf:lb"', ' canReorder="no"'])
            items.append(f'<ph id="{code_id}"{attributes}/>')
        else:
            items.append(rng.choice(["Rohr ", " Hebel", "das ", " ", ". ", "V", "1", "\xa0"]))
    items += [f'<ec startRef="{code_id}"/>' for code_id in open_ids]
    return "".join(items) + "</pc>" * depth


def canonicalize_content(content):
    return etree.tostring(etree.XML(f"<s>{content}</s>"), method="c14n")


@pytest.mark.parametrize("seed", range(3))
def test_identity_translation_reproduces_the_source(seed):
    rng = random.Random(seed)
    contents = [generate_codes(rng) + "hier" for _ in range(60)]
    outputs = translate_segments(*contents, translate_line=lambda line: Translation(line, line, []))
    assert list(map(canonicalize_content, outputs)) == list(map(canonicalize_content, contents))


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_translation_has_each_code_once_and_in_a_valid_order(seed):
    rng = random.Random(seed)

    def shuffle_words(line):
        words = [*line.replace("Rohr", "pipe").split(), "new"]
        return Translation(line, " ".join(rng.sample(words, len(words))), [])

    contents = [generate_codes(rng) + "hier" for _ in range(60)]
    outputs = translate_segments(
        *contents, attributes='xml:space="preserve"', translate_line=shuffle_words
    )
    for content, output in zip(contents, outputs, strict=True):
        source_codes, codes = (re.findall(r'<\w+ \w+="\d+"', text) for text in (content, output))
        assert sorted(codes) == sorted(source_codes)
        for code_id in re.findall(r'<sc id=("\d+")', content):
            assert codes.index(f"<sc id={code_id}") < codes.index(f"<ec startRef={code_id}")
        pattern = r'(\d+)" canReorder'
        assert re.findall(pattern, output) == re.findall(pattern, content)
        assert "{9" not in output
