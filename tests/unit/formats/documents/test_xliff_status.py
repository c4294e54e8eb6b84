"""The review status of XLIFF segments, read and written. The samples are model-written."""

from dataclasses import replace

import pytest
from support.documents import FAILING_WORD, find_element_contents, translate_by_rule
from support.xliff import read_pairs, translate_body

from hybridmt.formats.documents import xliff, xml_stream
from hybridmt.translation.results import MatchKind, MemoryMatch


def create_unit(unit_attributes="", target_attributes="", target="tube"):
    return (
        f"<trans-unit {unit_attributes}><source>Rohr</source>"
        f"<target {target_attributes}>{target}</target></trans-unit>"
    ).replace(" >", ">")


def create_markers(*texts):
    return " ".join(
        f'<mrk mtype="seg" mid="{mid}">{text}</mrk>' for mid, text in enumerate(texts, 1) if text
    )


def create_segmented_unit(sources, targets, definitions=""):
    return (
        f"<trans-unit><source/><seg-source>{create_markers(*sources)}</seg-source>"
        f"<target>{create_markers(*targets)}</target>{definitions}</trans-unit>"
    )


def create_trados_unit(attributes, target="tube"):
    definitions = f'<sdl:seg-defs><sdl:seg id="1" {attributes}/></sdl:seg-defs>'
    return create_segmented_unit(["Rohr"], [target], definitions)


def create_version_2_unit(attributes, target="tube"):
    segment = f"<segment {attributes}><source>Rohr</source><target>{target}</target></segment>"
    return f"<unit>{segment}</unit>"


APPROVED_UNITS = [
    create_unit('approved="yes"'),
    create_unit("", 'state="final"'),
    create_unit("", 'state="signed-off" state-qualifier="leveraged-mt"'),
    create_unit('mq:status="Proofread"'),
    create_unit('mq:status="Reviewer1Confirmed"'),
    create_unit('m:confirmed="2"'),
    create_trados_unit('conf="ApprovedTranslation" origin="mt"'),
    create_version_2_unit('state="reviewed"'),
]
LOCKED_UNITS = [
    create_unit('mq:status="NotStarted" mq:locked="locked"', target=" "),
    create_unit('m:locked="true" m:confirmed="0"'),
    create_trados_unit('locked="true"', target=" "),
    create_unit('translate="no"'),
]
CONFIRMED_UNITS = [
    create_unit(),
    create_unit('approved="no"', 'state="translated"'),
    create_unit("", 'state="translated" state-qualifier="mt-suggestion"'),
    create_unit('mq:status="ManuallyConfirmed"', 'state="needs-review-translation"'),
    create_unit('m:confirmed="1" m:trans-origin="mt" m:locked="false"'),
    create_trados_unit('conf="Translated" origin="tm" percent="100"'),
    create_version_2_unit('state="translated"'),
]
UNCONFIRMED_UNITS = [
    (create_unit("", 'state-qualifier="mt-suggestion"'), "machine"),
    (create_unit("", 'state="translated" state-qualifier="leveraged-mt"'), "machine"),
    (create_unit("", 'state="translated" state-qualifier="rejected-grammar"'), "rejected"),
    (create_unit("", 'state="needs-adaptation"'), "draft"),
    (create_unit("", 'state-qualifier="fuzzy-match"'), "draft"),
    (create_unit('approved="no"'), "draft"),
    (create_unit("", 'equiv-trans="no"'), "direct"),
    (create_unit('mq:status="PartiallyEdited"', 'state="translated"'), "draft"),
    (create_unit('m:confirmed="0" m:trans-origin="mt"'), "machine"),
    (create_trados_unit('conf="Draft" origin="tm" percent="75"'), "draft"),
    (create_trados_unit('conf="RejectedSignOff"'), "rejected"),
    (create_version_2_unit('state="initial"'), "not yet"),
    (create_version_2_unit('state="translated" subState="x:MT"'), "machine"),
]


@pytest.mark.parametrize("unit", APPROVED_UNITS + LOCKED_UNITS)
@pytest.mark.parametrize("overwrite", [False, True])
def test_approved_or_locked_unit_is_unchanged(unit, overwrite):
    assert translate_body(unit, overwrite=overwrite) == unit


@pytest.mark.parametrize("unit", APPROVED_UNITS + CONFIRMED_UNITS)
def test_confirmed_translation_is_usable(tmp_path, unit):
    assert [pair.is_usable for pair in read_pairs(tmp_path, unit)] == [True]


@pytest.mark.parametrize(("unit", "expected_reason"), UNCONFIRMED_UNITS)
def test_unconfirmed_translation_is_preserved_but_not_usable(tmp_path, unit, expected_reason):
    (pair,) = read_pairs(tmp_path, unit)
    assert expected_reason in pair.rejection_reason
    assert translate_body(unit) == unit


@pytest.mark.parametrize("unit", CONFIRMED_UNITS)
def test_overwritten_translation_is_read_as_machine_output(tmp_path, unit):
    (pair,) = read_pairs(tmp_path, translate_body(unit, overwrite=True))
    assert (pair.target, pair.rejection_reason) == ("pipe", "marked as unreviewed machine output")


def create_matching_translator(kind, similarity):
    match = MemoryMatch(kind, similarity, "corpus", "stored source", "stored target")
    return lambda line: replace(translate_by_rule(line), match=match)


@pytest.mark.parametrize(
    ("unit", "kind", "expected"),
    [
        (create_unit(), "exact", 'state-qualifier="exact-match"'),
        (create_unit(), "adapted", 'state-qualifier="fuzzy-match"'),
        (create_unit(), "near", 'state-qualifier="mt-suggestion"'),
        (create_version_2_unit(""), "exact", 'subState="hybridmt:exact-match"'),
        (create_unit('mq:percent="1"'), "adapted", 'mq:status="PreTranslated" mq:percent="87"'),
        (create_unit('mq:percent="1"'), "near", '<trans-unit mq:status="MachineTranslated">'),
        (create_unit('m:confirmed="1"'), "exact", 'm:trans-origin="tm" m:score="1.0"'),
        (create_trados_unit('conf="Translated"'), "adapted",
         'conf="Draft" origin="tm" origin-system="hybridmt" percent="87"'),
    ],
)  # fmt: skip
def test_memory_match_is_recorded_as_unconfirmed(tmp_path, unit, kind, expected):
    percent = 100 if kind == "exact" else 87
    translate_line = create_matching_translator(MatchKind(kind), percent / 100)
    output = translate_body(unit, translate_line, overwrite=True)
    assert expected in output
    assert f"Memory match ({kind}): {percent}%</note>" in output
    assert "stored" not in output
    assert not read_pairs(tmp_path, output)[0].is_usable


def test_unit_is_an_exact_match_only_if_all_its_segments_are():
    translate_exactly = create_matching_translator(MatchKind.EXACT, 1.0)
    output = translate_body(
        create_segmented_unit(["Rohr", "Hebel"], []),
        lambda line: translate_exactly(line) if line == "Hebel" else translate_by_rule(line),
    )
    assert 'state-qualifier="mt-suggestion"' in output


@pytest.mark.parametrize(
    "unit",
    [
        create_trados_unit('origin="source"', target="Rohr"),
        create_unit('mq:status="NotStarted"', target="Rohr"),
        create_version_2_unit("", target="Rohr"),
    ],
)
def test_untranslated_copy_of_the_source_is_replaced(tmp_path, unit):
    assert read_pairs(tmp_path, translate_body(unit))[0].target == "pipe"


def test_trados_segment_beside_an_approved_one_has_only_its_own_status():
    approved = '<sdl:seg id="1" conf="ApprovedSignOff"/>'
    definitions = f'<sdl:seg-defs>{approved}<sdl:seg id="2"/></sdl:seg-defs>'
    unit = create_segmented_unit(["Rohr", "Hebel"], ["tube", "old"], definitions)
    draft = '<sdl:seg id="2" conf="Draft" origin="mt" origin-system="hybridmt"/>'
    expected = unit.replace(">old<", ">lever<").replace('<sdl:seg id="2"/>', draft)
    assert translate_body(unit, overwrite=True) == expected


@pytest.mark.parametrize(
    ("targets", "expected_targets"),
    [(["tube"], ["tube", "lever"]), (["", "handle"], ["pipe", "handle"])],
)
def test_missing_segment_is_added(targets, expected_targets):
    output = translate_body(create_segmented_unit(["Rohr", "Hebel"], targets))
    assert find_element_contents("target", output) == [create_markers(*expected_targets)]


def test_signed_off_unit_with_a_missing_segment_is_unchanged():
    unit = create_segmented_unit(["Rohr", "Hebel"], ["tube"])
    unit = unit.replace("<target>", '<target state="signed-off">')
    assert translate_body(unit) == unit


def test_segment_without_text_does_not_relabel_its_unit():
    output = translate_body(create_segmented_unit(["Rohr", '<x id="1"/>'], ["tube"]))
    assert "<target>" + create_markers("tube", '<x id="1"/>') in output


def test_unsegmented_translation_is_preserved():
    unit = create_segmented_unit(["Rohr", "Hebel"], []).replace("<target>", "<target>tube, handle")
    assert translate_body(unit) == unit


def test_failed_segment_keeps_its_translation_under_overwrite():
    unit = create_segmented_unit([FAILING_WORD, "Hebel"], ["fault", "handle"])
    output = translate_body(unit, overwrite=True)
    assert find_element_contents("target", output) == [create_markers("fault", "lever")]


def test_tracked_deletion_is_not_read(tmp_path):
    target = '<mrk mtype="x-sdl-deleted">hose</mrk><mrk mtype="x-sdl-added">tube</mrk>'
    memoq_target = 'tu<mrk mtype="x-mq-tc" mq:tctype="del">rbi</mrk>be'
    body = create_trados_unit('conf="Translated"', target) + create_unit(target=memoq_target)
    assert [pair.target for pair in read_pairs(tmp_path, body)] == ["tube", "tube"]


def test_trados_definitions_are_streamed(monkeypatch):
    monkeypatch.setattr(xliff, "_BYTES_PER_SOURCE_CHARACTER", 0)
    monkeypatch.setattr(xml_stream, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(xml_stream, "_MAX_BUFFERED_BYTES", 1000)
    definitions = '<sdl:tag id="1"><sdl:ph>br</sdl:ph></sdl:tag>' * 100
    output = translate_body(definitions + create_trados_unit("", target=" "))
    assert output.startswith(definitions)
    assert ">pipe<" in output
