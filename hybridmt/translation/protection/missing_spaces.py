"""Finds sentence boundaries that lack their space, as in "Close the frame.The dialog opens"."""

from hybridmt.text.abbreviations import is_abbreviation
from hybridmt.text.patterns import compile_lazily
from hybridmt.translation.protection.word_lists import ARTICLES, SENTENCE_OPENERS

# The pattern starts at the end mark, so that the search skips other characters quickly.
_END_MARK_BEFORE_WORD = compile_lazily(
    r"[.!?](?P<word>[A-ZÀ-Þ][a-zß-ÿ]*+)(?:['’][a-z]++)?,? (?=(?P<next_word>\w*+))"
)
_LAST_WORD = compile_lazily(r"\w[,)]? [(\"“„]?(?P<word>[^\W\d_]{2,}+(?:-\w++)*+|\d++)[)\"”“]?\Z")
_MAX_CONTEXT_CHARACTERS = 60


def find_missing_spaces(text: str) -> list[int]:
    """Return the indices of `text` at which a sentence starts directly after an end mark.

    Unlike the member in "System.Console", its first word is a function word or precedes an article.
    """
    indices = []
    for match in _END_MARK_BEFORE_WORD.finditer(text):
        if match["word"].lower() in SENTENCE_OPENERS or match["next_word"] in ARTICLES:
            context_start = max(match.start() - _MAX_CONTEXT_CHARACTERS, 0)
            previous = _LAST_WORD.search(text, context_start, match.start())
            if previous and not is_abbreviation(previous["word"]):
                indices.append(match.start("word"))
    return indices
