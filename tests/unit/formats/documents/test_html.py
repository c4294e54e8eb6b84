"""Translation of HTML. The samples are model-written."""

import gzip
import io
import random

import pytest
from support.documents import FAILING_WORD, translate_document_text
from support.text_formats import TextTranslator, insert_markers, parse_html_events, rewrite_text

from hybridmt import InputError
from hybridmt.formats.documents import html
from hybridmt.formats.documents.protocol import DocumentOptions


@pytest.fixture
def translate_page(tmp_path):
    return lambda text, **settings: translate_document_text(tmp_path / "a.html", text, **settings)


def list_segments(text):
    return [item.content.text for item in html.parse_document(text, "a", ("de", "en")).segments]


def test_tags_follow_their_words(translate_page):
    source = "<P CLASS=a>Das <b>Rohr</b> hier\n  das <a href='?a&b'>Hebel</a> prüft.</P>"
    expected = "<P CLASS=a>The <b>pipe</b> here checks the <a href='?a&b'>lever</a>.</P>"
    assert translate_page(source) == expected


def test_code_span_moves_like_a_word(translate_page):
    assert translate_page("das <code>Rohr</code> prüft") == "checks the <code>Rohr</code>"


@pytest.mark.parametrize(
    "template",
    [
        "<script>a = '<p>Hebel</p>'</script>{0}",
        "<script><!-- write('<script>a</script>Hebel') --></script>{0}",
        "<style>Hebel > a {{}}</style>{0}<!-- <p>Hebel -->",
        "<pre>Hebel\n <b>Hebel</b></pre>{0}",
        "<p>{0} <kbd>Hebel</kbd> <var>Hebel</var> <math><mi>Hebel</mi></math> {0}",
        "<textarea placeholder='{0}'><b>Hebel</textarea>",
        "<div translate=NO><img alt='Hebel'>Hebel <b translate=yes>{0}</b></div>{0}",
        "{0} <span translate='no'>Hebel <i translate>{0}</i></span> {0}",
        "<p class='a notranslate'>Hebel<p>{0}",
        "<ul><li translate=no>Hebel<ul><li>Hebel</ul><li>{0}</ul>",
        "<table><tr translate=no><td>Hebel<tr><td translate=no>Hebel<td>{0}</table>",
        "<pre translate=yes>{0}\n  {0}</pre>",
        "{0} <q lang=fr title=Hebel>Hebel</q> {0}",
        "<img src=Hebel alt=\"{0}\" data-a='Hebel'><a title='{0}' href=Hebel>{0}</a>",
        "<title>{0}</title><meta name=description content='{0}'><meta name=author content=Hebel>",
        "<input type=button value='{0}'><input value=Hebel><input type=submit name=a value=Hebel>",
        "{0} <select><option value=Hebel>{0}<option>{0}</select> {0}",
        "{0} {{{{ Hebel < 1 }}}} {{% if Hebel > 1 %}}{0}<?php Hebel('<b>') ?>&Hebel; {0}",
        "<b>{0}<i>{0}</b> {0}</i></u> <font>{0}<p>{0}",
        "<b>{0}<br>{0}</b> {0}",
        "<span>{0}.</span><span>{0}</span>",
        "{0}&nbsp;&copy; &lt;b&gt; &amp; {0}",
        "{0} < 7 & {0} > 5",
        "\ufeff---\ntitle: Hebel\n---\r\n<p>{0}</p>\r\n",
        "{0} <a href='Hebel",
    ],
)
def test_only_translatable_text_changes(translate_page, template):
    assert translate_page(template.format("Rohr")) == template.format("pipe")


@pytest.mark.parametrize(
    ("source", "expected_segments"),
    [
        ("<a href=a>Start</a> | <a href=b>Hilfe</a>", ["Start", "Hilfe"]),
        ("Siehe <a href=a>dies</a> <a href=b>das</a>", ["Siehe dies das"]),
        ("<a href=a><h2>Titel</h2>Text</a>", ["Titel", "Text"]),
        ("Eins<br>Zwei", ["Eins", "Zwei"]),
        ("Drücke <Eingabe> jetzt", ["Drücke {901} jetzt"]),
        ("Ven&shy;til", ["Ventil"]),
        ("阀门\n  打开", ["阀门打开"]),
        ("<ruby>弁<rp>(<rt>べん<rp>)</ruby>を開く", ["弁を開く"]),
        ("<td>–</td><td><code>a</code></td><td>&nbsp;</td>", []),
    ],
)
def test_segmentation(source, expected_segments):
    assert list_segments(source) == expected_segments


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p>a</p>", "<p>&lt;i&gt; &amp;lt; \"'</p>"),
        ("<p>a < b & c</p>", "<p>&lt;i&gt; &amp;lt; \"'</p>"),
        ("<img alt='a'>", "<img alt='&lt;i&gt; &amp;lt; \"&#x27;'>"),
        ("<img alt=a>", '<img alt="&lt;i&gt; &amp;lt; &quot;\'">'),
    ],
)
def test_translation_cannot_become_markup(source, expected):
    assert rewrite_text(html, source, lambda _: "<i> &lt; \"'") == expected


def test_language_attributes_are_updated(translate_page):
    source = '<html lang="de-DE" xml:lang="de"><p lang=fr>Rohr <b lang=de>Rohr</b>'
    expected = '<html lang="en" xml:lang="en"><p lang=fr>Rohr <b lang=en>pipe</b>'
    assert translate_page(source) == expected


@pytest.mark.parametrize(
    ("source", "languages", "expected"),
    [
        ("<html><p>a", ("en", "ar"), '<html dir="rtl"><p>a'),
        ("<html dir=rtl><body dir='rtl'>a", ("he", "en"), "<html dir=ltr><body dir='ltr'>a"),
    ],
)
def test_text_direction_is_updated(source, languages, expected):
    assert rewrite_text(html, source, str, languages) == expected


@pytest.mark.parametrize(
    ("template", "label", "encoding"),
    [
        ('<meta charset="{}"><p>ü –', "ISO-8859-1", "cp1252"),
        ('<meta http-equiv=Content-Type content="text/html; charset={}">弁①', "Shift_JIS", "cp932"),
        ('<?xml version="1.0" encoding="{}"?><script/><p>ü</p>', "windows-1252", "cp1252"),
        ("<!-- <meta charset=koi8-r> --><meta charset={}>ü", "utf-16", "utf-16"),
    ],
)
def test_declared_encoding_is_read_and_updated(template, label, encoding):
    source = template.format(label).encode(encoding)
    assert rewrite_text(html, source, str) == template.format("utf-8")


def test_charset_is_declared_once_a_page_needs_it():
    expected = '<!DOCTYPE html><head><meta charset="utf-8"/><title>ü</title>'
    assert rewrite_text(html, "<!DOCTYPE html><head><title>a</title>", lambda _: "ü") == expected
    assert rewrite_text(html, "<p>a", lambda _: "ü") == "<p>ü"


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        (b"<p>\n\xfc", "line 2: not valid utf-8.*--encoding"),
        (b"<meta charset=nonsense>", "'nonsense' is not a known encoding"),
        (b"<div>" * 257, "more than 256 levels"),
    ],
)
def test_invalid_page_is_rejected(source, expected_message):
    with pytest.raises(InputError, match=expected_message):
        rewrite_text(html, source, str)


def test_size_limit_applies_to_decompressed_content(tmp_path):
    path = tmp_path / "a.html.gz"
    path.write_bytes(gzip.compress(bytes(17 << 20), compresslevel=1))
    with pytest.raises(InputError, match=r"a\.html\.gz exceeds the limit of 16 MB"):
        html.rewrite_document(path, io.BytesIO(), None, DocumentOptions(("de", "en"), 1))


def test_unclosed_formatting_tags_have_no_depth_limit(translate_page):
    assert translate_page("<font>Rohr<br>" * 300) == "<font>pipe<br>" * 300


def test_failed_segment_is_copied(translate_page):
    failing_paragraph = f"<p>Rohr\n<b>{FAILING_WORD}</b>"
    assert translate_page(f"{failing_paragraph}<p>Rohr") == f"{failing_paragraph}<p>pipe"


@pytest.mark.parametrize(("single_batch", "expected_sizes"), [(False, [2, 1]), (True, [3])])
def test_batches_follow_the_options(single_batch, expected_sizes):
    translator = TextTranslator(str)
    options = DocumentOptions(("de", "en"), batch_characters=5, single_batch=single_batch)
    html.rewrite_document(io.BytesIO(b"<p>Rohr" * 3), io.BytesIO(), translator, options)
    assert list(map(len, translator.batches)) == expected_sizes


def generate_content(generator, depth):
    """Return random HTML that is nested at most `depth` levels deep."""
    leaves = ["Hebel", "e", " ", "\n ", "&amp;", "&lt;", "&#101;", "{901}", '"', "<br>", "<!--e-->"]
    leaves += ['<img alt="e &quot;e">', "<script>e<b></script>", "1.", "ü"]
    chunks = []
    for _ in range(generator.randint(1, 5)):
        if depth and generator.random() < 0.4:
            name = generator.choice(["b", "a", "span", "code", "div", "li", "sub"])
            attribute = generator.choice(["", "", " title='e'", " translate=no", " translate=yes"])
            end_tag = generator.choice([f"</{name}>"] * 5 + ["", "</b>"])
            chunks.append(f"<{name}{attribute}>{generate_content(generator, depth - 1)}{end_tag}")
        else:
            chunks.append(generator.choice(leaves))
    return "".join(chunks)


def test_random_pages_round_trip():
    generator = random.Random(1)
    changed_count = 0
    for _ in range(300):
        page = generate_content(generator, 3)
        assert rewrite_text(html, page, str) == page
        marked_page = rewrite_text(html, page, insert_markers)
        assert parse_html_events(marked_page) == parse_html_events(page), page
        changed_count += marked_page != page
    assert changed_count > 150
