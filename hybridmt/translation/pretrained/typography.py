"""Adapts case and punctuation to a network that was trained on whole sentences, and back.

Such a network copies a heading in title case, or a label with an ellipsis, instead of translating
it, and makes a subordinate clause or drops the verb of a sentence that starts in lower case.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from hybridmt.terms.morphology import load_morphology
from hybridmt.text.languages import get_primary_language
from hybridmt.text.letter_case import capitalize_first_letter
from hybridmt.translation.pretrained.vocabulary import BaseVocabulary

_FIRST_WORD = re.compile(r"[^\W\d_]+\b")
_FINAL_ELLIPSIS = re.compile(r"(?<=\w) ?(?:…|\.\.\.)\Z")
_SENTENCE_END = re.compile(r"[.!?。．！？؟।][^\w.]*\Z")
_CLAUSE_MARKS = ",;:"
_MIN_SENTENCE_WORDS = 4
_MIN_TITLE_WORDS = 3
"""Two capitalized words are often a name, as "Bill Gates" is."""
_LOWER_CASE_WORD = re.compile(r"(?<![\w'’./-])[a-z]{4,}(?![\w/]|\.\w)")
_LONG_FUNCTION_WORDS = frozenset({"from", "into", "over", "than", "that", "with", "your"})
"""English title case leaves these in lower case, like all shorter function words."""
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")
_TITLE_CASE_WORD = re.compile(r"(?<![\w./])[A-Z][a-z]+(?![\w/]|\.\w)")
_GERMAN_LOWER_CASE_WORD = re.compile(r"(?<![\w/.-])(?:[äöü]|[b-df-hj-np-tv-z]{2})[a-zäöüß]{3,60}\b")
"""A word that may lack a capital umlaut."""
_LEADING_DASH = re.compile(r"\A[-–] ?")
_MIN_MODIFIER_CHARACTERS = 2
_MIN_HEAD_CHARACTERS = 4
_MAX_CACHED_WORDS = 1 << 12


class Typography:
    """Edits the input and output of a network with `vocabulary`, which translates `languages`.

    The source keeps its case if `is_adapted`, because such a network has learned the corpus's.
    """

    def __init__(
        self, languages: Sequence[str], vocabulary: BaseVocabulary, *, is_adapted: bool
    ) -> None:
        self._source_language, self._target_language = map(get_primary_language, languages)
        self._vocabulary = vocabulary
        self._is_adapted = is_adapted
        is_german = self._target_language == "de"
        self._lacks_capital_umlauts = is_german and not vocabulary.can_generate("xÄÖÜ")

    def normalize_case(self, text: str, *, is_continuation: bool) -> str:
        """Return the source `text` in the case of a sentence. Offsets are unchanged."""
        if self._is_adapted:
            return text
        if text[0].islower():
            is_sentence = text[-1].isalnum() and len(text.split()) >= _MIN_SENTENCE_WORDS
            first_word = text.split()[0]
            if (
                is_sentence
                and not is_continuation
                and first_word.isalpha()
                and first_word.islower()
            ):
                return text[0].upper()[0] + text[1:]
            return text
        if len(text.split()) < _MIN_TITLE_WORDS:
            return text
        is_title = _LONG_FUNCTION_WORDS.issuperset(_LOWER_CASE_WORD.findall(text))
        return self._lower_title(text) if is_title and self._source_language == "en" else text

    def _lower_title(self, text: str) -> str:
        """Lower the words of `text` that follow an ordinary word, unless they are usually names."""

        def lower_word(match: re.Match[str]) -> str:
            previous = text[: match.start()].removesuffix(" ").rpartition(" ")[2]
            is_ordinary = self._vocabulary.is_lower_case_word
            follows_word = _PLAIN_WORD.fullmatch(previous) and is_ordinary(previous)
            return match[0].lower() if follows_word and is_ordinary(match[0]) else match[0]

        return _TITLE_CASE_WORD.sub(lower_word, text)

    def fit_output(self, source: str, output: str) -> str:
        """Give `output` the first letter's case and the end mark that `source` calls for.

        A network makes a sentence of a fragment, and may lack the token for a capitalized word.
        """
        if source[0].isalpha():  # the training data had such fragments as list items
            output = _LEADING_DASH.sub("", output)
        if self._lacks_capital_umlauts:
            output = _GERMAN_LOWER_CASE_WORD.sub(
                lambda match: match[0] if match[0] in source else _restore_umlaut(match[0]), output
            )
        word = match[0] if (match := _FIRST_WORD.match(output)) else ""
        if source[0].islower():
            if word.istitle() and self._vocabulary.is_lower_case_word(word):
                output = output[0].lower() + output[1:]
        elif source[0].isupper() and word.islower() and word not in source:
            output = capitalize_first_letter(output, self._target_language)
        if "…" in source and "..." not in source:  # tokenizers decompose it
            output = output.replace("...", "…")
        if ellipsis := _FINAL_ELLIPSIS.search(source):
            return output.rstrip(".… ") + ellipsis[0]
        if output.endswith(".") and not output.endswith(".."):
            if source[-1] in _CLAUSE_MARKS:
                return output[:-1] + source[-1]
            return output if _SENTENCE_END.search(source) else output[:-1]
        return output


def remove_final_ellipsis(text: str) -> str:
    """Return the source `text` without the ellipsis that `Typography.fit_output` restores."""
    return _FINAL_ELLIPSIS.sub("", text)


@lru_cache(_MAX_CACHED_WORDS)
def _restore_umlaut(word: str) -> str:
    """Return the German `word`, with a capital umlaut if it is like "ölstand" or "nderung"."""
    morphology = load_morphology("de")
    if word[0] not in "äöü":
        spellings = () if morphology.is_known(word) else (umlaut + word for umlaut in "ÄÖÜ")
        return next(filter(morphology.is_known, spellings), word)
    for index in (0, *range(_MIN_MODIFIER_CHARACTERS, len(word) - _MIN_HEAD_CHARACTERS + 1)):
        if morphology.has_form(word[index:]):
            break
        if morphology.has_form(word[index:].capitalize()):
            return word.capitalize()
    return word
