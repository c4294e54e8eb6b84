"""The layout of a line, which joins the translations of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.translation.concatenation import concatenate_translations
from hybridmt.translation.layout.text_part import TextPart
from hybridmt.translation.results import Translation


@dataclass(slots=True)
class LineLayout:
    """A `line` as a sequence of `pieces`, each literal output text or a translatable part."""

    line: str
    pieces: list[str | TextPart]
    target_language: str

    @property
    def parts(self) -> list[TextPart]:
        """The translatable parts, in order. There may be none."""
        return [piece for piece in self.pieces if isinstance(piece, TextPart)]

    def assemble(self, translations: Sequence[Translation]) -> Translation:
        """Return the translation of the line, given `translations`, one for each of `parts`."""
        match self.pieces:
            case [TextPart() as part] if part.source == self.line:
                return part.restore_form(translations[0], self.target_language)
        restored = [
            (part.start, part.restore_form(translation, self.target_language))
            for part, translation in zip(self.parts, translations, strict=True)
        ]
        remaining = iter(restored)
        pieces = [piece if isinstance(piece, str) else next(remaining) for piece in self.pieces]
        return concatenate_translations(self.line, pieces)
