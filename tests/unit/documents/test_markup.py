"""Translation of strings with inline tags."""

import pytest
from support.documents import (
    FAILING_WORD,
    FAILURE_MESSAGE,
    FLAGGED_WORD,
    create_scripted_translator,
)

from hybridmt import InputError
from hybridmt.documents.markup import translate_markup_batch


@pytest.mark.parametrize(
    ("format_name", "source", "expected"),
    [
        (None, 'das <g id="1">Rohr</g> prüft<x/>', 'checks the <g id="1">pipe</g><x/>'),
        ("html", " Rohr < 7 & Hebel\n", " pipe < 7 & lever\n"),
        ("html", "7.1.<x/>Rohr hier", "7.1.<x/>pipe here"),
        ("html", "", ""),
        ("markdown", "das **Rohr** prüft `Hebel`", "checks the **pipe** `Hebel`"),
    ],
)
def test_tags_follow_their_words(format_name, source, expected):
    (result,) = translate_markup_batch(create_scripted_translator(format=format_name), [source])
    assert (result.source, str(result)) == (source, expected)


def test_segments_and_failures_belong_to_their_text():
    texts = [f"<p>Rohr<p>{FAILING_WORD}", f"<b>Hebel</b> {FLAGGED_WORD}"]
    first, second = translate_markup_batch(create_scripted_translator(), texts)
    assert first.translation == f"<p>pipe<p>{FAILING_WORD}"
    assert (first.failures, first.warnings) == (["scripted failure"], [])
    assert [segment.source for segment in second.segments] == [f"Hebel {FLAGGED_WORD}"]
    assert (second.failures, second.warnings) == ([], [FAILURE_MESSAGE])


def test_file_format_is_rejected():
    with pytest.raises(InputError, match="format='tmx' is not supported for a string"):
        translate_markup_batch(create_scripted_translator(format="tmx"), ["Rohr"])
