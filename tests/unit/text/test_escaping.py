"""Moses's entity escaping, and the differences between the conditional rules."""

import random

import pytest

from hybridmt.text.escaping import (
    escape_markup_token,
    escape_model_token,
    escape_reserved_token,
    escape_text,
    unescape_text,
)


def test_unescape_inverts_escape():
    rng = random.Random(1)
    alphabet = [*"a <>|&[]'\";#文", "&lt;", "&amp;", "&#124;", "<unk>"]
    for _ in range(500):
        text = "".join(rng.choices(alphabet, k=rng.randint(0, 14)))
        assert unescape_text(escape_text(text)) == text


@pytest.mark.parametrize(
    ("token", "expected_reserved", "expected_markup", "expected_model"),
    [
        ("it's", "it's", "it's", "it's"),
        ("a[0]", "a[0]", "a[0]", "a[0]"),
        ("[X]", "&#91;X&#93;", "&#91;X&#93;", "&#91;X&#93;"),
        ("&amp;|", "&amp;&#124;", "&amp;&#124;", "&amp;&#124;"),
        ("<unk>", "&lt;unk&gt;", "&lt;unk&gt;", "&lt;unk&gt;"),
        ("<it's>", "<it's>", "&lt;it&apos;s&gt;", "&lt;it's&gt;"),
    ],
)
def test_each_rule_escapes_only_its_syntax(
    token, expected_reserved, expected_markup, expected_model
):
    assert escape_reserved_token(token) == expected_reserved
    assert escape_markup_token(token) == expected_markup
    assert escape_model_token(token) == expected_model
