"""Tests of locating protected spans in a translation, and of the protected-span check."""

import pytest

from hybridmt.translation.protection.protector import SpanProtector
from hybridmt.translation.protection.verification import locate_spans
from hybridmt.translation.results import Check


def check_spans(languages, source, translation):
    protector = SpanProtector(*languages.split())
    return protector.check_spans(source, protector.find_spans(source), translation)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("the XML file", "die xml-Datei", [(4, 7)]),
        ("5 and 5", "15, 5,5 und 5", [(12, 13), None]),
        ("terminal A", "a terminal A", [(11, 12)]),
        ("3 and 3 mm", "3 mm und 3", [(9, 10), (0, 4)]),
        ("%s <b>", "x%s WORT<b>", [(1, 3), (8, 11)]),
        ("XML", "İİ xml", [(3, 6)]),
        ("XML", "打开XML文件", [(2, 5)]),
    ],
)
def test_each_span_is_located_at_its_own_occurrence(source, translation, expected):
    assert locate_spans(SpanProtector("en", "de").find_spans(source), translation) == expected


@pytest.mark.parametrize(
    ("languages", "source", "translation"),
    [
        ("en de", "1,024.5 mm", "1.024,5 mm"),
        ("en de", "1,024.5 mm", "1,024.5mm"),
        ("en de", "3 files", "drei Dateien"),
        ("en de", "three files", "3 Dateien"),
        ("en de", "from 1% to 25% by weight", "1 bis 25 Gew.-%"),
        ("en de", "after 5 min", "nach 5 Minuten"),
        ("en de", "a 24 V supply", "eine 24-V-Versorgung"),
        ("en de", "on 2002-03-31", "am 31.03.2002"),
        ("en de", "the latch (33,45)", "die Klinke (33, 45)"),
        ("zh en", "3 月有 3,000 人", "3,000 people in March"),
        ("zh en", "β-CoV 和 α", "beta-CoVs and alpha"),
        ("zh en", "5,000 多万人", "more than 50 million people"),
        ("zh en", "20 世纪 30 年代", "the 1930s"),
        ("zh en", "2019-2020 年", "2019–20"),
        ("en de", "the arms (15,15')", "die Arme (15, 15')"),
        ("en de", "at 300 rpm", "bei 300 U/min"),
        ("en de", "from 0° to 60°C", "von 0 bis 60°C"),
        ("en de", "x = 1,2, ...", "x = 1, 2, ..."),
        ("en de", "the note³", "der Hinweis³"),
        ("en de", "XML is XML", "Es ist XML"),
        ("en de", "%1$s to %2$s", "%2$s von %1$s"),
        ("zh en", "2020年3月11日", "11 March 2020"),
        ("zh en", "200 万", "2,000,000"),
        ("zh en", "三个文件", "3 files"),
        ("en zh", "30% of 3 billion", "三十亿的百分之三十"),
    ],
)
def test_faithful_translation_passes(languages, source, translation):
    assert check_spans(languages, source, translation) == []


@pytest.mark.parametrize(
    ("languages", "source", "translation", "expected"),
    [
        ("en de", "It is 0.8.", "Es ist 8.", ["0.8", None]),
        ("en de", "claim 1", "ein Anspruch", ["1"]),
        ("en de", "5 or 5", "5", ["5"]),
        ("en de", "5 files", "5 5 Dateien", [None]),
        ("en de", "files", "7 Dateien", [None]),
        ("en de", "3 for sda3", "für sda3", ["3"]),
        ("en de", "at -40 °C", "bei 40 °C", ["-40 °C", None]),
        ("en de", "3 mm", "3 MM", ["3 mm"]),
        ("en de", "16 Gb", "16 GB", ["16 Gb"]),
        ("en de", "−40 °C to 85 °C", "−40 °C bis 85", ["85 °C"]),
        ("en de", "3 mm and 5 cm", "5 mm und 3 cm", ["3 mm", "5 cm"]),
        ("en de", "3 billion", "3 Billionen", ["3 billion", None]),
        ("en de", "chapter 3.4", "Kapitel 3,4", ["3.4"]),
        ("en de", "the valve (12a, 14)", "das Ventil (12b, 14)", ["(12a, 14)"]),
        ("en de", "VBA code", "SQL-Code", ["VBA"]),
        ("en de", "COVID-19 or COVID-19", "COVID-19 oder COVID-18", [None]),
        ("en de", "made of Co", "aus CO", ["Co"]),
        ("en de", "the sign 禁止吸烟", "das Schild", ["禁止吸烟"]),
        ("en de", "Open %1$s", "%1$n öffnen", ["%1$s", None]),
        ("en de", "Open {0}", "{0} {0} öffnen", [None]),
        ("en de", "%s has %d", "%d hat %s", [None]),
        ("zh en", "8 万", "8 million", ["8 万", None]),
        ("zh en", "3 月", "April", ["3 月"]),
    ],
)
def test_changed_fact_is_reported_with_its_source_span(languages, source, translation, expected):
    failures = check_spans(languages, source, translation)
    assert {failure.check for failure in failures} == {Check.PROTECTED_SPAN}
    spans = [failure.source_span for failure in failures]
    assert [span and source[span.start : span.stop] for span in spans] == expected


def test_span_that_a_glossary_match_replaced_is_not_required():
    assert SpanProtector("en", "de").check_spans("5 MW", [], "5 Megawatt") == []
