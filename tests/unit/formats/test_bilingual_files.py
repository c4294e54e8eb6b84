"""Reading sentence pairs from bilingual files. The samples are model-written."""

import polib
import pytest

from hybridmt import InputError
from hybridmt.formats.bilingual_files import detect_languages, read_sentence_pairs

EXPECTED_PAIRS = [("Öffne Ventil & Rohr", "Open valve & pipe"), ('"Zoll', '"inch')]

TMX = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="DE"/><body>
<tu><tuv xml:lang="en-US"><seg>Open <bpt i="1">&lt;b></bpt>valve<ept i="1">&lt;/b></ept> &amp;
 pipe</seg></tuv><tuv xml:lang="de-DE"><seg>Öffne <hi>Ventil</hi> &amp; Rohr</seg></tuv></tu>
<tu><tuv lang="DE"><seg>"Zoll</seg></tuv><tuv lang="EN"><seg>"inch</seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>Allein</seg></tuv></tu></body></tmx>"""
XLIFF_1 = """<xliff version="1.2"><file source-language="de" target-language="en"><body>
<trans-unit id="1"><source>x</source><seg-source><mrk mtype="seg" mid="1">Öffne <g id="1">Ventil</g>
&amp; Rohr</mrk> <mrk mtype="seg" mid="2">"Zoll</mrk></seg-source><target><mrk mtype="seg" mid="2"
>"inch</mrk> <mrk mtype="seg" mid="1">Open valve <x id="2"/> &amp; pipe</mrk></target>
<alt-trans><target>Other</target></alt-trans></trans-unit>
<trans-unit id="2"><source>Neu</source><target state="new">Neu</target></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" trgLang="en-GB">
<file>
<unit><segment><source>Öffne Ventil &amp; Rohr</source><target>Open <pc id="1">valve</pc> &amp; pipe
</target></segment><segment><source>"Zoll</source><target>"inch</target></segment></unit>
</file></xliff>"""
PO = r"""msgid ""
msgstr "Language: en_GB\nX-Source-Language: de\nContent-Type: text/plain; charset=UTF-8\n"

msgctxt "menu"
msgid "Öffne Ventil & Rohr"
msgid_plural "\"Zoll"
msgstr[0] "Open valve "
"& pipe"
msgstr[1] "\"inch"

#, fuzzy
msgid "Alt"
msgstr "New"

#~ msgid "Weg"
#~ msgstr "Gone"
"""
TSV = 'de\ten\r\nÖffne Ventil & Rohr\tOpen valve & pipe\r\n\r\n"Zoll\t"inch\r\nLeer\t'

SAMPLE_FILES = {
    "tmx": ("a.tmx", TMX.encode("utf-16")),
    "xliff 1": ("a.XLF", XLIFF_1.encode("utf-8-sig")),
    "xliff 2": ("a.xliff", XLIFF_2.encode()),
    "po": ("a.po", PO.encode()),
    "po with crlf": ("a.po", PO.replace("\n", "\r\n").encode("utf-8-sig")),
    "po in latin-1": ("a.po", PO.replace("UTF-8", "ISO-8859-1").encode("latin-1")),
    "mo": ("a.mo", polib.pofile(PO).to_binary()),
    "tsv": ("a.tsv", TSV.encode("utf-8-sig")),
}


@pytest.fixture(params=SAMPLE_FILES)
def sample_path(request, tmp_path):
    name, content = SAMPLE_FILES[request.param]
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


def read_usable_pairs(path, languages):
    pairs = read_sentence_pairs(path, languages)
    return [(pair.source, pair.target) for pair in pairs if pair.is_usable]


def test_languages_are_detected(sample_path):
    assert detect_languages(sample_path) == ("de", "en")


def test_each_format_yields_the_same_pairs(sample_path):
    assert read_usable_pairs(sample_path, ("de", "en")) == EXPECTED_PAIRS


def test_languages_reverse_the_direction(sample_path):
    assert read_usable_pairs(sample_path, ("en", "de")) == [pair[::-1] for pair in EXPECTED_PAIRS]


def test_file_in_other_languages_is_rejected(sample_path):
    with pytest.raises(InputError, match=sample_path.name):
        read_usable_pairs(sample_path, ("fr", "en"))


def test_table_languages_are_detected_from_file_name(tmp_path):
    (tmp_path / "corpus.ja-zh.tsv").write_text("a\tb\n")
    assert detect_languages(tmp_path / "corpus.ja-zh.tsv") == ("ja", "zh")


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.tmx", b"<tmx><body><tu>", "cannot be read as XML"),
        ("a.tmx", b"<html/>", "not TMX"),
        ("a.tmx", b'<!DOCTYPE tmx [<!ENTITY e SYSTEM "a.tmx">]><tmx>&e;</tmx>', "Entity 'e'"),
        ("a.po", b"nonsense", "gettext"),
        ("a.mo", b"\xde\x12\x04\x95\0\0", "gettext"),
        ("a.xlsx", b"text", "XLSX"),
        ("a.tsv", b"a\tb\n", "--langs"),
        ("a.txt", b"a\tb\n", "not a bilingual file"),
    ],
)
def test_invalid_file_is_rejected_with_its_name(tmp_path, name, content, expected_message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{expected_message}"):
        detect_languages(tmp_path / name)
