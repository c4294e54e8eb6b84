"""Character offsets of tokens in an unnormalized line."""

from hybridmt.text.offsets import to_character_spans
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import Tokenizer


def test_character_spans_select_the_unnormalized_text():
    line = "\ufeff Tu\u0308r\xa0 Ａ１, Ven\xadtil"
    tokens = Tokenizer("de").tokenize_line(line)
    token_spans = [Span(0, 1), Span(1, 3), Span(3, 3), Span(3, 4)]
    texts = [line[start:stop] for start, stop in to_character_spans(line, tokens, token_spans)]
    assert texts == ["Tu\u0308r", "Ａ１,", "", "Ven\xadtil"]
