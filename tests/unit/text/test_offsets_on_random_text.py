import random
import unicodedata

import pytest

from hybridmt.text.offsets import to_character_spans
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import Tokenizer, get_surface_form

FRAGMENTS = ["é", "e\u0301", "Ａ", "ｶﾞ", " ", "\u3000", "\r", "\u200b", "𠮷", "x", "(", "…", "¨"]


@pytest.mark.parametrize("seed", range(20))
def test_character_span_of_each_token_selects_its_original_text(seed):
    line = "".join(random.Random(seed).choices(FRAGMENTS, k=25))
    tokens = Tokenizer("en").tokenize_line(line)
    token_spans = [Span(index, index + 1) for index in range(len(tokens))]
    for token, span in zip(tokens, to_character_spans(line, tokens, token_spans), strict=True):
        original_text = line[slice(*span)].replace("\u200b", "")
        expected = unicodedata.normalize("NFKC", get_surface_form(token))
        assert unicodedata.normalize("NFKC", original_text) == expected
