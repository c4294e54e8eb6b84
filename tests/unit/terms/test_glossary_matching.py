"""Tests of finding glossary terms in raw text, and of the forms that their translations take."""

import random
import unicodedata

import pytest

from hybridmt import Glossary


def match_terms(entries, text, languages="en-de"):
    matches = Glossary(entries).match_text(text, languages.split("-"))
    return [(text[slice(*match.span)], match.translations) for match in sorted(matches)]


@pytest.mark.parametrize(
    ("language", "term", "text", "expected"),
    [
        ("en", "entry", "Delete two entries.", ["entries"]),
        ("en", "point of sale", "All Points of Sale", ["Points of Sale"]),
        ("en", "CPU", "CPUs, not cpus", ["CPUs"]),
        ("en", "basis", "two bases", ["bases"]),
        ("en", "bearing", "They bear bearings.", ["bearings"]),
        ("en", "user's guide", "the user’s guide", ["user’s guide"]),
        (
            "en",
            "drop-down list",
            "drop\u2011down list, drop down list",
            ["drop\u2011down list", "drop down list"],
        ),
        (
            "en",
            "folder",
            "sub-folder, fol\xadder, ｆｏｌｄｅｒ",
            ["folder", "fol\xadder", "ｆｏｌｄｅｒ"],
        ),
        ("en", "key", "/dev/usb_key/key key_id key.txt a@key.org monkey", []),
        ("en", "input", "input/output", ["input"]),
        ("en", "can", "You can't.", []),
        ("en", "T1", "T10 T1-5 t1", ["t1"]),
        ("en", "cell range", "cell\trange", []),
        ("en", "CAN", "Install the CAN driver if you can.", ["CAN"]),
        ("en", "it", "Ask IT about it.", ["it"]),
        ("en", "usb", "a USB cable", ["USB"]),
        ("en", "café", unicodedata.normalize("NFD", "Café"), ["Cafe\u0301"]),
        ("de", "Datei", "Die XML-Dateien fehlen.", ["Dateien"]),
        ("de", "relativer Bezug", "mit relativen Bezügen", ["relativen Bezügen"]),
        ("de", "Größe", "GRÖSSE", ["GRÖSSE"]),
        ("de", "Benutzerfibel", "Benutzerfibeln", ["Benutzerfibeln"]),
        ("pt", "pasta", "Abra as pastas.", ["pastas"]),
        ("zh", "轴承", "滚动轴承已损坏。", ["轴承"]),
        ("ja", "センサー", "温度ｾﾝｻｰを接続", ["ｾﾝｻｰ"]),
        ("ko", "파일", "파일을 삭제할 파일명", ["파일을", "파일"]),
        ("th", "แฟ้ม", "ลบแฟ้มนี้", ["แฟ้ม"]),
        ("az", "işıq", "İşıq İŞIQ ISIQ", ["İşıq", "İŞIQ"]),
    ],
)
def test_term_matches_its_forms_and_nothing_else(language, term, text, expected):
    matches = match_terms([(term, "x")], text, f"{language}-und")
    assert [matched_text for matched_text, _ in matches] == expected


def test_case_selects_among_entries():
    entries = [("mW", "a"), ("MW", "b"), ("Co", "c"), ("CO", "d"), ("Polish", "e"), ("polish", "f")]
    matches = match_terms(entries, "MW mW mw CO Co co polish Polish POLISH", "en-und")
    assert "".join(translations[0] for _, translations in matches) == "badcfef"


@pytest.mark.parametrize(
    ("languages", "entry", "text", "expected"),
    [
        ("en-de", ("directory", "Verzeichnis"), "directory", ("Verzeichnis", "Verzeichnisses")),
        ("en-de", ("sheet", "Arbeitsblatt"), "sheets", ("Arbeitsblätter", "Arbeitsblättern")),
        ("en-de", ("sheet", "Arbeitsblatt", "exact"), "sheets", ("Arbeitsblatt",)),
        ("en-de", ("settings", "Einstellungen"), "settings", ("Einstellungen",)),
        ("en-de", ("pump", "Pumpe"), "pumps", ("Pumpen",)),
        ("en-de", ("open", "öffnen"), "opens", ("öffnet", "geöffnet")),
        ("en-de", ("Stop now.", "Jetzt anhalten."), "Stop now.", ("Jetzt anhalten.",)),
        ("de-en", ("Eintrag", "entry"), "Einträgen", ("entries",)),
        ("de-en", ("Eintrag", "entry"), "Eintrags", ("entry",)),
        ("de-en", ("Ordner", "folder"), "alle Ordner", ("folders",)),
        ("de-en", ("Ordner", "folder"), "Ordner", ("folder", "folders")),
        ("zh-en", ("轴承", "ball bearing"), "轴承", ("ball bearing", "ball bearings")),
        ("en-pt", ("folder", "pasta nova de rede"), "folders", ("pastas novas de rede",)),
    ],
)
def test_translation_has_the_forms_that_the_source_calls_for(languages, entry, text, expected):
    assert [forms for _, forms in match_terms([entry], text, languages)] == [expected]


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        (("house", "Haus"), "The housing is closed."),
        (("set", "festlegen"), "Change the setting."),
        (("type", "Typ"), "Type the name."),
        (("Word", "", "keep"), "two words"),
    ],
)
def test_entry_does_not_apply_to_another_part_of_speech(entry, text):
    assert match_terms([entry], text) == []


def test_forbidden_translation_is_never_offered():
    entries = [("folder", "Ordner"), ("folder", "Mappe"), ("Folder", "Ordner", "forbid")]
    (match,) = Glossary(entries).match_text("the folder", ("en", "de"))
    assert (match.translations, match.is_forced) == (("Mappe",), True)
    assert set(match.forbidden) == {"Ordner", "Ordners", "Ordnern"}


def test_any_term_matches_itself_between_other_words():
    rng = random.Random(1)
    for _ in range(300):
        term = "".join(rng.choices("abßİ1 -+'.&(é轴가ก", k=rng.randint(1, 8))).strip()
        text = f"xx {term} yy"
        if term:
            assert (term, ("t",)) in match_terms([(term, "t")], text, "und-und")
