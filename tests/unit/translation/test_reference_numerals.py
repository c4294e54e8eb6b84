import re

import pytest
from support.paths import STORED_MODEL_DIRECTORY
from support.translations import assert_spans_match, build_translation

import hybridmt
from hybridmt.translation.reference_numerals import attach_reference_numerals

LEXICON = {("ventil", "valve"), ("rohr", "pipe")}
SOURCE = "Ein Ventil (12) schließt das Rohr (14a)."


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("A valve (12) closes the pipe (14a).", "A valve (12) closes the pipe (14a)."),
        ("A valve (14a) closes the pipe (12).", "A valve (12) closes the pipe (14a)."),
        ("A valve closes the pipe (14a) (12).", "A valve (12) closes the pipe (14a)."),
        ("(12) a valve closes the pipe (14a).", "a valve (12) closes the pipe (14a)."),
        ("A valve closes (12) the pipe (14a).", "A valve (12) closes the pipe (14a)."),
        ("A valve (12) shuts the pipe of gas (14a).", "A valve (12) shuts the pipe of gas (14a)."),
        ("A cock closes (12) the pipe (14a).", "A cock closes (12) the pipe (14a)."),
    ],
    ids=["right", "swapped", "late", "early", "after verb", "long phrase", "unknown noun"],
)
def test_numeral_follows_the_translation_of_its_noun(output, expected):
    lexicon = LEXICON | {("schließt", "closes")}
    processor = hybridmt.load(STORED_MODEL_DIRECTORY).resources.text_processor
    translation = build_translation(SOURCE, output, re.findall(r"\(\w+\)", SOURCE))
    result = attach_reference_numerals(
        translation, processor, lambda source, target: (source.lower(), target) in lexicon
    )
    assert result.translation == expected
    assert_spans_match(result)
