"""Tests of the spans that `SpanProtector.find_spans` finds, and of their targets."""

import random
import subprocess
import sys
import time
from itertools import pairwise

import pytest

from hybridmt.translation.protection.protector import SpanProtector
from hybridmt.translation.protection.types import SpanKind


def find_spans(languages, text, **options):
    return SpanProtector(*languages.split(), **options).find_spans(text)


def find_targets(languages, text, **options):
    return [span.target for span in find_spans(languages, text, **options)]


@pytest.mark.parametrize(
    ("languages", "text", "expected"),
    [
        ("en de", "It is 1,024.5 or 0.8.", ["1.024,5", "0,8"]),
        ("de en", "Der Wert 1.024,5 ist 2,5-fach.", ["1,024.5", "2.5"]),
        ("en de", "The note³, the table¹² and r², cm³ or sin²", ["³", "¹²", "r²", "cm³", "sin²"]),
        ("en de", 'Use $$ or V<g id="1">out</g>', ["$$", 'V<g id="1">out</g>']),
        ("zh en", "5,000 多万人，三十余万元，100 多人", ["50 million+", "300,000+", "100"]),
        ("zh en", "20 世纪 30 年代和二十世纪八十年代", ["1930", "1980"]),
        ("en de", "Enter .5 or -1.50.", ["0,5", "-1,50"]),
        ("en de", "Use 1.125 in 2020 for 10000 rows.", ["1,125", "2020", "10000"]),
        ("en de", "about 1.5e-3 or 1.5×10⁻³ mol/L", ["1,5e-3", "1,5×10⁻³ mol/L"]),
        ("en de", "from 0.5–1.5 mm", ["0,5–1,5 mm"]),
        ("en de", "3 billion or $1.5 million", ["3 Milliarden", "$1,5 Millionen"]),
        ("de en", "2,5 Mio. oder 1 Billion", ["2.5 million", "1 trillion"]),
        ("en fr", "1,024.5", ["1\u202f024,5"]),
        ("fr en", "1 024,5", ["1,024.5"]),
        ("en hi", "1,234,567", ["12,34,567"]),
        ("en tr", "50.5%", ["%50,5"]),
        ("tr en", "%50,5", ["50.5%"]),
        ("ar en", "الحجم ٣٫٥ أو ١٬٠٠٠", ["3.5", "1,000"]),
        ("ja en", "値は１２．５％です", ["12.5%"]),
        ("en zh", "3 billion", ["30亿"]),
        ("en zh_TW", "3 to 5 million", ["300萬", "500萬"]),
        ("en zh", "1,234.5678 million", ["1,234,567,800"]),
        ("zh en", "值为1～100。", ["1–100"]),
        ("zh en", "最大值是 8 万。", ["80,000"]),
        ("zh en", "共有 200 万条，总数为 3 亿。", ["2 million", "300 million"]),
        ("zh en", "3～5万，1亿5000万，1.2万亿", ["30,000–50,000", "150 million", "1.2 trillion"]),
        ("zh en", "该表有四百五十六列，一百零五行。", ["456", "105"]),
        ("zh en", "百分之三十，三分之一", ["30%", "1/3"]),
        ("zh en", "重 5 千克", ["5"]),
        ("ja de", "1万5000円と3兆円", ["15.000", "3 Billionen"]),
        ("zh en", "2020年3月11日，3 月，3 个月", ["March 11, 2020", "March", "3"]),
        ("zh de", "二〇二〇年三月", ["März 2020"]),
        ("zh en", "2月30日", ["2", "30"]),
        ("en de", "See Patent No. 7,654,321.", ["Nr. 7,654,321"]),
        ("ja en", "弁（１２，１４）", ["(12, 14)"]),
    ],
)
def test_numbers_are_converted_to_the_target_locale(languages, text, expected):
    assert find_targets(languages, text) == expected


@pytest.mark.parametrize(
    ("languages", "text", "expected"),
    [
        ("en de", "Python 3.11 or 3.12 works.", ["3.11", "3.12"]),
        ("en de", "See chapter 1.2 and 3.4, Fig. 2.1.", ["1.2", "3.4", "Fig. 2.1"]),
        ("en de", "The formats 1.0/1.1, 1.2 and 1.3", ["1.0/1.1", "1.2", "1.3"]),
        ("en de", "Use Node.js 20.1 now.", ["Node.js", "20.1"]),
        ("en de", "Set --level=info in /var/log/ now.", ["--level=info", "/var/log/"]),
        ("en de", "It returns %D0%B0%D0%BE here.", ["%D0%B0%D0%BE"]),
        ("en de", "1,2,3 at 10:30 in 2.0.1", ["1,2,3", "10:30", "2.0.1"]),
        ("en de", "a gap of 0,63 cm", ["0,63 cm"]),
        ("en de", "Call round(2.5, 1).", ["2.5", "1"]),
        ("de en", "an 192.168.100.200", ["192.168.100.200"]),
        ("de en", "das Ventil (12,14) und 2,6-Dimethylanilin", ["(12,14)", "2,6"]),
        ("zh de", "见第 3.4 节", ["3.4"]),
        ("und de", "1,024.5", ["1,024.5"]),
        ("en xx", "1,024.5 million", ["1,024.5 million"]),
        ("en de", "½ or 1½ or 3/4 or 3-5", ["½", "1½", "3/4", "3-5"]),
        (
            "en de",
            "−40 °C, 16 Gb, 5 kΩ, 9 m/s², 5mm",
            "−40 °C, 16 Gb, 5 kΩ, 9 m/s², 5mm".split(", "),
        ),
        ("en de", "5 in the box, 10 a day, the 1990s", ["5", "10", "1990"]),
        ("de en", "um 60 Grad", ["60"]),
        ("en de", "It takes 5 min. to print.", ["5 min."]),
        ("en de", "The layer is made of Co.", ["Co"]),
        ("en de", "The gas contains NO.", ["NO"]),
        ("en de", "It contains Ga, In or As.", ["Ga", "In", "As"]),
        ("en de", "Connect terminal A to terminal B.", ["A", "B"]),
        ("en de", "H2O, NaCl, Ca(OH)2, V_in, x₁", ["H2O", "NaCl", "Ca(OH)2", "V_in", "x₁"]),
        ("en de", "COVID-19 URLs over TCP/IP", ["COVID-19", "URL", "TCP", "IP"]),
        ("en de", "DELETE THE XML FILE", ["XML"]),
        ("en de", "the button 打开文件 😀 Привет мир", ["打开文件", "😀", "Привет мир"]),
        ("zh en", "这是 한국어 和 Linux", ["한국어"]),
        ("ru zh", "это Git Bash", ["Git Bash"]),
    ],
)
def test_spans_stay_as_typed(languages, text, expected):
    assert find_targets(languages, text) == expected


@pytest.mark.parametrize(
    "placeholder",
    [
        *"%s %1$s %1$@ %@ %(name)s %-5.2f %1 %PATH% {0} {name!r:>8} ${x} $HOME # &amp;".split(),
        *["{{ file }}", "{% if x %}", "{0, number}", '<a href="a.html">', "</b>", "<br/>"],
        *["`git status`", "V<sub>in</sub>", "https://example.org/a?b=1", "user@example.org"],
    ],
)
def test_placeholder_is_one_eager_span(placeholder):
    spans = find_spans("en de", f"Open {placeholder} now.")
    assert spans == [((5, 5 + len(placeholder)), placeholder, SpanKind.PLACEHOLDER, True)]


@pytest.mark.parametrize(
    ("languages", "text"),
    [
        ("en de", "A dog barks. I know. In fact it does. As usual, e.g. here and/or there."),
        ("en de", "Do NOT click Save As. There is NO warranty. Select No."),
        ("en de", "DO NOT DELETE THIS FILE"),
        ("en de", "Create A New File"),
        ("de en", "Das ist z. B. eine E-Mail mit Dateiname oder -nummer."),
        ("zh en", "十分，万一，千万不要，一个，百度，十几，数十万，三万五，十万火急，一点一点"),
        ("ja en", "四十雀、五月雨、八百屋、三十三間堂、1 つ"),
        ("el en", "Αυτό το αρχείο"),
        ("und en", "打开文件"),
    ],
)
def test_ordinary_words_are_not_protected(languages, text):
    assert find_spans(languages, text) == []


def test_parts_of_compounds_are_lazy():
    spans = find_spans("de en", "Die XML-Datei ist 3-dimensional und hat 32 Bit.")
    assert [(span.target, span.is_eager) for span in spans] == [
        ("XML", False),
        ("3", False),
        ("32", False),
    ]


def test_conversions_quantities_paths_and_wordlike_symbols_are_eager():
    spans = find_spans("en de", "Put 0.5 and 3 mm in /etc/fstab at terminal A now.")
    assert [span.target for span in spans if span.is_eager] == ["0,5", "3 mm", "/etc/fstab", "A"]


@pytest.mark.parametrize(
    ("languages", "text"),
    [("en de", "1,024.5"), ("en de", "3 billion"), ("zh en", "8 万"), ("zh en", "2020年3月11日")],
)
def test_keep_numbers_disables_conversion(languages, text):
    protector = SpanProtector(*languages.split(), keep_numbers=True)
    spans = protector.find_spans(text)
    assert [span.target for span in spans] == [text]
    assert protector.check_spans(text, spans, text) == []


def test_random_numbers_survive_a_round_trip():
    generator = random.Random(1)
    for _ in range(300):
        decimals = generator.randrange(4)
        english = f"{generator.uniform(0, 10 ** generator.randrange(9)):,.{decimals}f}"
        german = english.translate(str.maketrans(".,", ",."))
        assert find_targets("en de", english) == [german]
        assert find_targets("de en", german) == [english]


def test_spelled_out_numerals_keep_their_value():
    from unicode_rbnf import RbnfEngine

    generator = random.Random(2)
    for language, counter in (("zh", "个"), ("ja", "個")):
        rules = RbnfEngine.for_language(language)
        for _ in range(200):
            number = generator.randrange(2001, 999_999)
            numeral = rules.format_number(number, ruleset_names=["spellout-cardinal"]).text
            (target,) = find_targets(f"{language} en", numeral + counter)
            assert int(target.replace(",", "")) == number, numeral


def test_spans_of_random_text_are_sorted_and_disjoint():
    generator = random.Random(3)
    pieces = [*"0159 .,-%$#()/{}<>~:万十一百点月年日ABIxme½٣٫１，😀я", "分之", " million", "No."]
    for languages in ("en de", "de en", "zh en", "ja zh", "fr und"):
        protector = SpanProtector(*languages.split())
        for _ in range(600):
            text, other_text = ("".join(generator.choices(pieces, k=12)) for _ in range(2))
            spans = protector.find_spans(text)
            assert all(0 <= start < stop <= len(text) for (start, stop), *_ in spans), text
            assert all(left.span.stop <= right.span.start for left, right in pairwise(spans)), text
            protector.check_spans(text, spans, other_text)


@pytest.mark.parametrize("unit", ["1", "1.", "{%", "<a ", "a.", "A", "一", "`", "(1,"])
def test_long_repetitive_line_takes_linear_time(unit):
    text = unit * (60_000 // len(unit))
    protector = SpanProtector("zh", "en")
    start_time = time.process_time()
    protector.check_spans(text, protector.find_spans(text), text)
    assert time.process_time() - start_time < 5


def test_line_without_numbers_does_not_import_babel():
    program = (
        "import sys; from hybridmt.translation.protection.protector import SpanProtector;"
        "protector = SpanProtector('de', 'en'); text = 'Öffne die „XML-Datei“ %s.';"
        "protector.check_spans(text, protector.find_spans(text), text);"
        "sys.exit('babel' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
