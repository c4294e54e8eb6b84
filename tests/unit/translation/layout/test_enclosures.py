"""Tags, quotes and brackets round whole sentences. The samples are model-written."""

import pytest
from support.layout import assemble_line, list_part_texts


@pytest.mark.parametrize(
    ("languages", "line", "outputs", "expected"),
    [
        ("en de", '<a href="x"><b>Save</b></a>', ["A"], '<a href="x"><b>A</b></a>'),
        ("en de", '"Close it." "Open it."', ["A.", "B."], '"A." "B."'),
        ("en de", "'Don't close it'", ["A"], "'A'"),
        ("en de", "“Close it”.", ["A"], "„A“."),
        ("en de-CH", "“Close it”", ["A"], "«A»"),
        ("en fr", "“Close it”", ["A"], "«\u00a0A\u00a0»"),
        ("fr en", "« Fermer »", ["A"], "“A”"),
        ("en de", "Save it. (It is slow.) Wait.", ["A.", "B.", "C."], "A. (B.) C."),
        ("zh en", "“关闭。”“打开。”好。", ["A.", "B.", "C."], "“A.” “B.” C."),
        ("zh en", "好。（见下。）", ["A.", "B."], "A. (B.)"),
        ("ja en", "「閉じる」。", ["A"], "“A”."),
        ("ja en", "【課題】閉じる。", ["A", "B."], "[A] B."),
        ("en zh_TW", "“Close it”.", ["甲"], "「甲」。"),
    ],
)
def test_enclosure_stays_round_the_words_in_the_target_form(languages, line, outputs, expected):
    assert assemble_line(line, outputs, languages) == expected


@pytest.mark.parametrize(
    "line",
    [
        "<b>Save</b> or <b>Close</b>",
        "<code>git status</code>",
        '"Save" or "Close"',
        "“Print it,” he says.",
        '"Really?" he asks.',
        "It is approx. (see above.)",
        "[name]",
        "Use <h1> and </h1> here.",
        "「閉じる。」と言う。",
    ],
)
def test_pair_inside_a_sentence_or_round_code_is_not_layout(line):
    assert list_part_texts(line) == [line]
