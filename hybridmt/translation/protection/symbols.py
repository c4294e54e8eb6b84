"""Finds acronyms, identifiers, paths, chemical symbols and letter labels."""

import re
from enum import Enum, auto
from functools import lru_cache

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.protection.locales import LocaleConventions
from hybridmt.translation.protection.missing_spaces import find_missing_spaces
from hybridmt.translation.protection.number_reader import (
    FOOTNOTE_MARK_PATTERN,
    SUPERSCRIPT_DIGITS,
    WORD_CHARACTER,
    normalize_digits,
)
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protection.word_lists import (
    CAPITALIZED_WORDS,
    ELEMENT_SYMBOLS,
    LETTER_LABEL_NOUNS,
    LIST_ONLY_ELEMENT_SYMBOLS,
    WORDLIKE_ACRONYMS,
    WORDLIKE_ELEMENT_SYMBOLS,
    WORDS_AFTER_SYMBOL,
)

_TOKEN = compile_lazily(
    rf"""
    (?: (?: (?<![\x00-\u2fff]) | (?<=[(\[=:"'“„«‘]) )
        (?: [.~]{{0,2}}/ | --(?=[A-Za-z]) | -(?=[A-Za-z](?!{WORD_CHARACTER})) | \.(?=[a-z]) ) )?
    {WORD_CHARACTER}++
    (?: (?: [-./\\] | :: | (?<=\b[A-Za-z]):\\ ) {WORD_CHARACTER}++
      | \([A-Z][A-Za-z0-9]{{0,8}}\)[\d₀-₉]{WORD_CHARACTER}*+ )*+
    (?: [⁺⁻] | /(?![^\s).,;]) | (?<=\b[A-Z])(?:\+\+|\#) )?
    """,
    re.VERBOSE,
)
# Matches in every space-delimited chunk that can hold a symbol. The leading character class lets
# the search skip other characters quickly.
_SYMBOL_HINT = compile_lazily(
    r"""
    [-A-Z\d_/\\.:²³¹Α-ω⁰-ₜＡ-Ｚ]
    (?: (?<![-A-Z.:]) | (?<=[A-Z])(?![a-zß-ÿ]{2}) | (?<=\w[A-Z])
      | (?<=\.)\w | (?<=-)(?<![A-Za-z]-) | (?<=:): )
    """,
    re.VERBOSE,
)
_ROOTED_PATH = compile_lazily(r"(?:[.~]{0,2}/|[A-Za-z]:\\|-)(?:(?!-[A-ZÄÖÜ][a-zäöü]).)++")
# A part of a compound. A number after a hyphen belongs to the capitals before it: COVID-19, UTF-8.
_PART = compile_lazily(r"[^-/]++(?:(?<=[A-Z])(?:-\d[^-/]*+)++)?")
_IDENTIFIER = compile_lazily(
    r"[_\\(+#¹²³⁰-ₜ]|::|[^\W\d]\d|[A-Z]-\d|\d[^\W\d]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w\w\.\w\w|\w\.\w{3}|^\.\w"
)
# After a short word or one of the excluded ones, a superscript is an exponent: r², cm³, sin².
_WORD_WITH_FOOTNOTE = compile_lazily(
    r"(?<![\w/^·])(?!(?i:sin|cos|tan|cot|log|chi|phi|sigma|sec|min|mol|rad|inch|yard)[¹²³⁴])"
    rf"[^\W\d_{SUPERSCRIPT_DIGITS}][a-zß-ÿ]{{2,}}+[.,;:!?)”\"]{{0,2}}"
    rf"(?P<mark>{FOOTNOTE_MARK_PATTERN})[.,;:!?)]{{0,2}}\Z"
)
_SPREADSHEET_FUNCTION = compile_lazily(r"[A-Z][A-Z._]{2,}+\d{0,2}\(")
# The references translate half or more of such names: Sheet1, AutoCorrect, NORM.DIST.
_LOCALIZED_NAME = compile_lazily(r"[A-Z][a-z]{3,}\d|Auto[A-Z][a-z]+|[A-Z]{3,}(?:\.[A-Z]+)+")
_GREEK_LETTER = compile_lazily("[Α-ω]")
_ACRONYM = compile_lazily(r"([A-Z]{2,})s?")
_VOWEL = compile_lazily("[AEIOUY]")
_MAX_PRONOUNCEABLE_ACRONYM_LENGTH = 4
_CONTEXT_LENGTH = 30
_PREVIOUS_WORD = compile_lazily(r"(?:\b(\w++)|([,(=+/<>≤≥\x00]|[^\x00-\u3004]))\s?\Z")
_NEXT_WORD = compile_lazily(rf"[,/]?\s?({WORD_CHARACTER}*)")
_LETTER_COMPOUND_ENDINGS = {"E": ("メ",), "U": ("盘", "盤")}  # Eメール is "email", U盘 "USB drive".
_LANGUAGES_WITHOUT_ONE_LETTER_WORDS = frozenset({"de", "ja", "ko", "nl", "zh"})


class _Form(Enum):
    """What the spelling of a token shows, without its context."""

    PATH = auto()
    IDENTIFIER = auto()
    CAPITALS = auto()
    ELEMENT = auto()
    LETTER = auto()
    FOOTNOTE_MARK = auto()


def _classify_part(part: str, is_greek_native: bool) -> tuple[_Form, int] | None:
    """Return the form of `part`, a token without hyphens, and the length to protect."""
    if acronym := _ACRONYM.fullmatch(part):
        letters = acronym[1]
        if len(letters) > _MAX_PRONOUNCEABLE_ACRONYM_LENGTH and _VOWEL.search(letters):
            return None
        return _Form.CAPITALS, len(letters)
    if _LOCALIZED_NAME.fullmatch(part):
        return None
    if _IDENTIFIER.search(part) or (not is_greek_native and _GREEK_LETTER.search(part)):
        return _Form.IDENTIFIER, len(part)
    if part in ELEMENT_SYMBOLS:
        return _Form.ELEMENT, len(part)
    if len(part) == 1 and "A" <= part <= "Z":
        return _Form.LETTER, 1
    return None


@lru_cache(maxsize=1 << 16)
def _find_candidates(chunk: str, is_greek_native: bool) -> tuple[tuple[Span, _Form], ...]:
    """Return the spans and forms of the possible symbols in `chunk`, which has no space."""
    candidates: list[tuple[Span, _Form]] = []
    footnote = None if chunk.isascii() else _WORD_WITH_FOOTNOTE.search(chunk)
    if footnote:
        chunk = chunk[: footnote.start("mark")]
    for token in _TOKEN.finditer(normalize_digits(chunk)):
        if path := _ROOTED_PATH.match(token[0]):
            candidates.append((Span(*path.span()).shift_by(token.start()), _Form.PATH))
            continue
        for part in _PART.finditer(token[0]):
            start = token.start() + part.start()
            classification = _classify_part(part[0], is_greek_native)
            if classification is None and part[0][0].isdecimal() and part.start() > 0:
                classification = _Form.IDENTIFIER, len(part[0])
            if classification is None:
                continue
            form, length = classification
            if form is not _Form.LETTER or "-" not in token[0]:  # E-Mail
                candidates.append((Span(start, start + length), form))
    if footnote:
        candidates.append((Span(*footnote.span("mark")), _Form.FOOTNOTE_MARK))
    return tuple(candidates)


class SymbolFinder:
    """Finds the symbols of a text in the language of `source`."""

    def __init__(self, source: LocaleConventions) -> None:
        self._language = source.language
        self._is_greek_native = source.language == "el"

    def find_symbols(self, text: str) -> list[ProtectedSpan]:
        """Return the spans of the symbols in `text`, in order."""
        symbols = []
        stop = 0
        if "." in text[:-1] and (indices := find_missing_spaces(text)):
            text = mask_spans(text, [Span(index - 1, index) for index in indices], " ")
        while hint := _SYMBOL_HINT.search(text, stop):
            start = text.rfind(" ", 0, hint.start()) + 1
            stop = text.find(" ", hint.start())
            stop = len(text) if stop < 0 else stop
            for span, form in _find_candidates(text[start:stop], self._is_greek_native):
                if symbol := self._create_span(text, span.shift_by(start), form):
                    symbols.append(symbol)
        return symbols

    def _create_span(self, text: str, span: Span, form: _Form) -> ProtectedSpan | None:
        """Return the protected span for the candidate at `span`, or None if it is a word."""
        symbol = normalize_digits(text[span.start : span.stop])
        if _SPREADSHEET_FUNCTION.match(text, span.start, span.stop + 1):
            return None  # The name of a spreadsheet function is translated.
        if form in (_Form.PATH, _Form.IDENTIFIER, _Form.FOOTNOTE_MARK):
            return ProtectedSpan(span, symbol, SpanKind.SYMBOL, form is not _Form.IDENTIFIER)
        context = _Context(text, span)
        if form is _Form.CAPITALS:
            is_symbol = _is_acronym(symbol, context)
            is_word_too = symbol in CAPITALIZED_WORDS
        elif form is _Form.ELEMENT:
            is_symbol = _is_element(symbol, context)
            is_word_too = symbol in WORDLIKE_ELEMENT_SYMBOLS | LIST_ONLY_ELEMENT_SYMBOLS
        else:
            is_symbol = _is_letter_label(symbol, context, self._language)
            is_word_too = symbol in "AI"
        # The systems ignore case, so they would translate a symbol that is also a word.
        return ProtectedSpan(span, symbol, SpanKind.SYMBOL, is_word_too) if is_symbol else None


class _Context:
    """The neighbors of the candidate at `span` of `text`."""

    def __init__(self, text: str, span: Span) -> None:
        before = text[max(span.start - _CONTEXT_LENGTH, 0) : span.start]
        previous = _PREVIOUS_WORD.search(before)
        following = _NEXT_WORD.match(text, span.stop, span.stop + _CONTEXT_LENGTH)
        self.before = before
        self.after = text[span.stop : span.stop + 2]
        self.is_sentence_start = previous is None
        self.previous_word = (previous[1] or "") if previous else ""
        self.next_word = following[1] if following else ""

    @property
    def has_word_after(self) -> bool:
        """Whether a word follows that an article or a determiner could precede."""
        return (
            self.after.startswith(" ")
            and self.next_word != ""
            and self.next_word not in WORDS_AFTER_SYMBOL
        )


def _is_capitalized_word(word: str) -> bool:
    """Return whether `word` is in capitals, and is an ordinary word rather than an acronym."""
    if word in CAPITALIZED_WORDS:
        return True
    return word.isupper() and word.isalpha() and len(word) > 1 and not _classify_part(word, True)


def _is_acronym(letters: str, context: _Context) -> bool:
    """Return whether the capitals `letters` are an acronym or a formula in their `context`."""
    if context.after.startswith(("'T", "’T")):  # DON'T
        return False
    is_in_phrase = any(map(_is_capitalized_word, (context.previous_word, context.next_word)))
    if letters == "NO":
        is_noun = context.previous_word in ("the", "of") or not context.has_word_after
        is_answer = context.is_sentence_start and not context.next_word
        return is_noun and not (is_in_phrase or is_answer or "YES" in context.before)
    if letters in CAPITALIZED_WORDS and letters not in WORDLIKE_ACRONYMS:
        return False
    return not (is_in_phrase and _VOWEL.search(letters))


def _is_element(symbol: str, context: _Context) -> bool:
    """Return whether `symbol`, such as Co or In, stands for a chemical element in its `context`."""
    if context.after.startswith(("'", "’", "-")) and symbol in WORDLIKE_ELEMENT_SYMBOLS | {"Co"}:
        return False
    neighbors = {context.next_word, *context.before.replace(",", " ").split()[-2:]}
    if symbol in LIST_ONLY_ELEMENT_SYMBOLS:
        return not ELEMENT_SYMBOLS.isdisjoint(neighbors) and not context.has_word_after
    if symbol not in WORDLIKE_ELEMENT_SYMBOLS:
        return True
    if context.has_word_after and not (context.previous_word and context.next_word.islower()):
        return False
    if not ELEMENT_SYMBOLS.isdisjoint(neighbors):
        return True
    return not (context.is_sentence_start or context.previous_word.istitle())


def _is_letter_label(letter: str, context: _Context, language: str) -> bool:
    """Return whether the capital `letter` is a label or a variable in its `context`."""
    if context.after.startswith(("'", "’", "&", "/")) or context.before.endswith(tuple("+&/%")):
        return False
    if context.after.lstrip().startswith(_LETTER_COMPOUND_ENDINGS.get(letter, ())):
        return False
    if context.is_sentence_start and context.after.startswith("."):  # z. B.
        return False
    if language in _LANGUAGES_WITHOUT_ONE_LETTER_WORDS:
        return True
    if language == "en" and letter == "I":
        is_enclosed = context.before.endswith("(") and context.after.startswith(")")
        return is_enclosed or context.previous_word.lower() in LETTER_LABEL_NOUNS
    if language == "en" and letter != "A":
        return True
    if not context.has_word_after:
        return bool(context.next_word) or not context.is_sentence_start
    # In a title, an article is capitalized as its neighbors are.
    return bool(context.previous_word) and context.next_word.islower()
