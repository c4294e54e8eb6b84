"""All sentences are model-written."""

import pytest

from hybridmt.translation.protection.missing_spaces import find_missing_spaces
from hybridmt.translation.protection.protector import SpanProtector


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Click the frame.", "The dialog opens."),
        ("Create the class.", "You're done."),
        ("It appeared in March 2020.", "Another tool followed."),
        ("Is it open?", "Close the window."),
        ("Öffnen Sie die Datei.", "Dann drucken Sie."),
    ],
)
def test_sentence_without_a_space_is_found_and_not_protected(first, second):
    assert find_missing_spaces(first + second) == [len(first)]
    spans = SpanProtector("en", "de").find_spans(first + second)
    assert [span.target for span in spans if span.target != "2020"] == []


@pytest.mark.parametrize(
    "text",
    [
        "Use System.Console to print.",
        "Call the document.Save() method.",
        "Read the document.Title property.",
        "Use com.example.The class.",
        "Use my_range.To here.",
        "Ask the manager, Mr.A Smith.",
    ],
)
def test_member_access_is_no_sentence_boundary(text):
    assert find_missing_spaces(text) == []
