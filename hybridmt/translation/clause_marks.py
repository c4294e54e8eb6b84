"""Restores the punctuation between clauses that were translated separately."""

from hybridmt.text.abbreviations import is_abbreviation
from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.results import Translation
from hybridmt.translation.sentence_finder import is_unfinished_sentence

_HALF_WIDTH_MARKS = dict(zip(",;:，；：、", ",;:,;:,", strict=True))
_FULL_WIDTH_MARKS = dict(zip(",;:，；：、", "，；：，；：、", strict=True))


def restore_clause_mark(translation: Translation, is_full_width: bool) -> Translation:
    """End `translation`, if its source is an unfinished sentence, as that source ends.

    A system tends to end any input with a period. `is_full_width` is for Chinese and Japanese.
    """
    source, text = translation.source, translation.translation
    if not text or text[-1] in _HALF_WIDTH_MARKS or not is_unfinished_sentence(source):
        return translation
    marks = _FULL_WIDTH_MARKS if is_full_width else _HALF_WIDTH_MARKS
    has_added_period = text[-1] in ".。" and not (
        text.endswith("..")
        or is_abbreviation(text[:-1].rpartition(" ")[2])
        or any(term.target_span.stop == len(text) for term in translation.terms)
    )
    span = Span(len(text) - has_added_period, len(text))
    return replace_target_text(translation, span, marks.get(source[-1:], ""))
