import re

import pytest
from support.paths import STORED_MODEL_DIRECTORY
from support.translations import assert_spans_match, build_translation

import hybridmt
from hybridmt.translation.tag_pairs import enclose_tag_content

LEXICON = {("ventil", "valve"), ("rohr", "pipe"), ("rote", "red")}
SOURCE = "Das <b>rote Ventil</b> prüft das Rohr."


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("The <b>red valve</b> checks it.", "The <b>red valve</b> checks it."),
        ("The <b></b> red valve checks it.", "The <b>red valve</b> checks it."),
        ("The red valve checks it <b></b>.", "The <b>red valve</b> checks it."),
        ("<b>Check</b> the red valve.", "Check the <b>red valve</b>."),
        ("The red valve <b>checks</b> it.", "The <b>red valve</b> checks it."),
        ("The <b>cock</b> checks it.", "The <b>cock</b> checks it."),
        ("It checks the <b></b>cock.", "It checks the <b>cock</b>."),
    ],
    ids=["right", "empty before", "empty after", "early", "late", "unknown", "empty and unknown"],
)
def test_tags_enclose_the_translation_of_their_content(output, expected):
    processor = hybridmt.load(STORED_MODEL_DIRECTORY).resources.text_processor
    translation = build_translation(SOURCE, output, re.findall(r"<.*?>", SOURCE))
    result = enclose_tag_content(
        translation, processor, lambda source, target: (source.lower(), target) in LEXICON
    )
    assert result.translation == expected
    assert_spans_match(result)
