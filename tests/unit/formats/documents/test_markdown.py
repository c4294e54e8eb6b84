"""Translation of Markdown. The samples are model-written."""

import random
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from support.documents import translate_document_text
from support.text_formats import insert_markers, parse_html_events, rewrite_text

from hybridmt.formats.documents import markdown
from hybridmt.formats.documents.markdown_writer import MarkdownWriter
from hybridmt.formats.documents.markup_tokens import OutputPiece, Token, TokenKind
from hybridmt.text.spans import Span

RENDERER = MarkdownIt().enable(["table", "strikethrough"])


@pytest.fixture
def translate_markdown(tmp_path):
    return lambda text: translate_document_text(tmp_path / "a.md", text)


def test_markup_follows_its_words(translate_markdown):
    source = "> 1. Das **Rohr** hier\n>    das [Hebel](a_b.md) prüft.\n"
    assert translate_markdown(source) == "> 1. The **pipe** here checks the [lever](a_b.md).\n"


@pytest.mark.parametrize(
    "template",
    [
        "# {0} #\n\n{0}\n====\n\n## 1. {0} {{#Hebel}}\n",
        "{0}\n\n```Hebel\nHebel\n```\n\n    Hebel\n\n{0} `Hebel` {0}",
        "\ufeff---\r\ntitle: Hebel\r\n---\r\n{0}\r\n\r\n* {0}\r\n",
        "+++\ntitle = 'Hebel'\n+++\n{0}\n",
        "---\n{0}\n---\n",
        "- [x] {0}\n\t- _{0}_ ~~{0}~~ ***{0}***\n",
        "> {0}  \n> **{0}\\\n> {0}** {0}\n",
        "| {0} | {0} |\n|---|--:|\n| `Hebel \\| a` {0} | {0} \\| {0} |\n",
        "[![{0}](Hebel.png \"{0}\")](Hebel '{0}') {0} <http://a.de/Hebel>",
        '[{0}][Hebel]\n\n[Hebel]: Hebel.md "{0}"\n',
        "{0}[^Hebel] {0}\n\n[^Hebel]: {0}\n\n    {0}\n",
        "{0} $Hebel_1$ {0}\n\n$$\nHebel\n$$\n",
        "{0} <span translate=no>Hebel</span> <kbd>Hebel</kbd> <img alt='{0}'> {0}",
        "<div translate='no'>\n\nHebel *Hebel*\n\n</div>\n\n{0}\n",
        "> <details>\n> <summary>{0}</summary>\n>\n> {0}\n> </details>\n",
        "<!-- Hebel\n\nHebel -->\n{0}\n\n<pre>\nHebel\n\nHebel\n</pre>\n",
        "> [!NOTE]\n> {0}\n\n:::Hebel\n{0}\n:::\n",
        '!!! Hebel "{0}"\n    {0}\n\n!!! Hebel\n    {0}\n',
        "{0}\n: {0}\n",
        "{0} {{{{ Hebel }}}} [{0}]({{{{ Hebel }}}}/a) [[Hebel]] :tada: {0}",
        "{{% highlight c %}}\nHebel\n\nHebel\n{{% endhighlight %}}\n{0}\n",
        "{0} \\* &copy; a_b [1] 2 < 3 & {0}",
        "1\\. {0}",
    ],
)
def test_only_prose_changes(translate_markdown, template):
    assert translate_markdown(template.format("Rohr")) == template.format("pipe")


def test_reference_label_survives_translation_of_its_text(translate_markdown):
    definition = "\n\n[rohr]: a.md\n"
    translation = translate_markdown(f"[Rohr] hier [Rohr][] ![Rohr]{definition}")
    assert translation == f"[pipe][Rohr] here [pipe][Rohr] ![pipe][Rohr]{definition}"


def test_linked_heading_keeps_its_anchor(translate_markdown):
    translation = translate_markdown("[a](#das-rohr-1)\n# Das Rohr\n# Das Rohr\n")
    assert translation == '[a](#das-rohr-1)\n# The pipe\n# <a id="das-rohr-1"></a>The pipe\n'


@pytest.mark.parametrize("source", ["x", "# x", "- x", "x|b\n-|-", "![x](a)", '[](a "x")'])
@pytest.mark.parametrize(
    "text",
    ["1. a", "- a", "# a #", "> a", "a *b* _c_", "[a](b)", "a]", "<b> &amp;", "a | `b`", 'a" \\'],
)
def test_translation_cannot_become_markup(source, text):
    translation = rewrite_text(markdown, source, lambda line: line.replace("x", text))
    expected = repr(parse_html_events(RENDERER.render(source)))
    assert repr(parse_html_events(RENDERER.render(translation))) == expected.replace(
        "'x'", repr(text)
    )


@pytest.mark.parametrize(
    ("delimiter", "texts", "expected"),
    [
        ("**", ("a", " b ", "c"), "a **b** c"),
        ("_", ("阀", "门", "开"), "阀*门*开"),
        ("**", ("请", "注意：", "关闭"), "请<strong>注意：</strong>关闭"),
    ],
)
def test_emphasis_stays_valid_in_its_new_context(delimiter, texts, expected):
    start, end = (
        OutputPiece(delimiter, Token(kind, Span(0, 0), delimiter))
        for kind in (TokenKind.START_TAG, TokenKind.END_TAG)
    )
    before, content, after = map(OutputPiece, texts)
    write_segment = MarkdownWriter("paragraph_open", {})
    assert write_segment([before, start, content, end, after], {}) == expected


def test_missing_library_names_the_extra():
    program = "import sys; sys.modules['markdown_it'] = None; import " + markdown.__name__
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "MissingExtraError: Markdown needs markdown_it" in result.stderr
    assert "[documents]" in result.stderr


def test_random_documents_round_trip():
    fragments = ["Hebel", "e ", " ", "\n", "\n\n", "  \n", "\r\n", "\n> ", "\n- ", "\n1. ", "\n# "]
    fragments += ["*", "**", "_", "~~", "`", "[", "](u)", '](u "e")', "![", "\\*", "&amp;", "<"]
    fragments += ["<b>e</b>", "<br>", "[e]", "\n\ne|e\n-|-\n", "|", "\n```\n", "\t", "{901}"]
    generator = random.Random(1)
    changed_count = 0
    for _ in range(300):
        text = "".join(generator.choices(fragments, k=generator.randint(1, 15))) + "\n\n[e]: u\n"
        assert rewrite_text(markdown, text, str) == text
        marked_text = rewrite_text(markdown, text, insert_markers)
        expected_events = parse_html_events(RENDERER.render(text))
        assert parse_html_events(RENDERER.render(marked_text)) == expected_events, text
        changed_count += marked_text != text
    assert changed_count > 150
