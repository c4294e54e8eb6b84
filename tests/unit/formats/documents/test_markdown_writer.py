"""The shortcut of the Markdown writer against its check by rendering."""

import random

from hybridmt.formats.documents import markdown_writer
from hybridmt.formats.documents.markup_tokens import OutputPiece, Token, TokenKind
from hybridmt.text.spans import Span

FRAGMENTS = [
    *["a", "Ü1", " ", " ", " "] * 6,
    *"().,:?-+=|{}\"'“\xa0*_<&!#\\[\n",
    "1.",
    "http://a.b",
]


def generate_pieces(generator, depth=0):
    for _ in range(generator.randint(1, 3)):
        if depth < 2 and generator.random() < 0.3:
            name = generator.choice(["*", "**", "_", "__", "~~"])
            yield OutputPiece(name, Token(TokenKind.START_TAG, Span(0, 0), name))
            yield from generate_pieces(generator, depth + 1)
            yield OutputPiece(name, Token(TokenKind.END_TAG, Span(0, 0), name))
        else:
            yield OutputPiece("".join(generator.choices(FRAGMENTS, k=generator.randint(1, 2))))


def test_shortcut_gives_the_result_of_rendering(monkeypatch):
    generator = random.Random(0)
    samples = [list(generate_pieces(generator)) for _ in range(4000)]
    samples = [pieces for pieces in samples if markdown_writer._is_unambiguous(pieces, {})]
    assert sum(any(piece.token for piece in pieces) for pieces in samples) > 10
    writers = [markdown_writer.MarkdownWriter(name, {}) for name in ("paragraph_open", "image")]
    outputs = [write(pieces, {}) for write in writers for pieces in samples]
    monkeypatch.setattr(markdown_writer, "_is_unambiguous", lambda *_: False)
    assert outputs == [write(pieces, {}) for write in writers for pieces in samples]
