"""Joins a glossary term and the noun beside it into a German compound."""

import re
from dataclasses import dataclass

from hybridmt.terms.german_nouns import get_combining_form
from hybridmt.terms.german_phrases import (
    analyze_verb,
    find_adjective_stem,
    find_attributive_stem,
    parse_noun_phrase,
)
from hybridmt.terms.inflection import SourceForm, classify_source_form
from hybridmt.terms.morphology import load_morphology
from hybridmt.terms.types import Origin
from hybridmt.text.spans import Span
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.results import Translation
from hybridmt.translation.terminology.neighbors import (
    extend_to_words,
    match_next_word,
    match_previous_word,
    replace_ending,
)

_MAX_ACRONYM_CHARACTERS = 4
_MIN_NOUN_CHARACTERS = 4
_POLITE_PRONOUN = re.compile(r"Sie|Ihnen|Ihr(?:e[mnrs]?)?")


@dataclass(frozen=True)
class CompoundJoiner:
    """Joins two nouns whose source words, in `source_language`, are adjacent in the same order.

    `lexicon` tells which word translates which.
    """

    source_language: str
    lexicon: Lexicon

    def join_previous_noun(self, translation: Translation, index: int) -> Translation:
        """Join the term at `index` to the noun that modifies it, as in "Zielmappe"."""
        term = translation.terms[index]
        source_match = match_previous_word(translation.source, term.source_span.start)
        match = match_previous_word(translation.translation, term.target_span.start)
        if not (source_match and match and match["separator"] == " " and _is_noun(term.target)):
            return translation
        source_word, word = source_match["word"], match["word"]
        if _is_apposition(source_word, term.source):
            return translation
        if find_adjective_stem(word) or not self.is_translated_noun(
            translation, source_match, match
        ):
            return translation
        if _starts_with_noun(term.target, word):  # as in "Taste Tastenkombination"
            spans = (other.target_span for other in translation.terms)
            if not any(map(Span(*match.span()).overlaps, spans)):
                return replace_target_text(translation, Span(*match.span()), "")
            return translation
        is_label = source_word[0].isupper() and source_match.start() > 0
        has_hyphen = is_label or source_word.lower() == word.lower()
        return _join_words(translation, Span(*match.span("word")), term.target, has_hyphen)

    def join_next_word(self, translation: Translation, index: int) -> Translation:
        """Join the term at `index` to the word that it modifies, as in "Mappenname"."""
        term = translation.terms[index]
        source_match = match_next_word(translation.source, term.source_span.stop)
        match = match_next_word(translation.translation, term.target_span.stop)
        span = extend_to_words(translation.translation, term.target_span)
        word = translation.translation[slice(*span)]
        if not (source_match and match and match["separator"] == " " and _is_noun(word)):
            return translation
        if find_attributive_stem(word.lower()) and not term.source.islower():
            return translation  # possibly an adjective, which has the capital of a headword
        if _is_apposition(term.source, source_match["word"]):
            return translation
        head = match["word"]
        is_plural = classify_source_form(term.source, self.source_language) is SourceForm.PLURAL
        if not is_plural and self.is_translated_noun(translation, source_match, match):
            if _starts_with_noun(head, word):
                return translation
            is_loanword = term.source.lower() == word.lower() and len(word) > _MIN_NOUN_CHARACTERS
            return _join_words(translation, span, head, has_hyphen=is_loanword)
        if source_match["separator"] == "-" and self.lexicon.is_translation(
            source_match["word"], head
        ):
            return _join_words(translation, span, head, has_hyphen=True)
        return translation

    def is_translated_noun(
        self, translation: Translation, source_match: re.Match[str], match: re.Match[str]
    ) -> bool:
        """Return whether the word of `match` is a noun that translates that of `source_match`."""
        source_word, word = source_match["word"], match["word"]
        morphology = load_morphology("de")
        lemma = morphology.get_lemma(word)
        if not word[0].isupper() or (word.istitle() and lemma[0].islower()):
            return False
        follows_word = match.string[: match.start("word")].rstrip()[-1:].isalnum()
        is_initial = not follows_word and morphology.has_form(word.lower())
        is_verb = lemma == word and analyze_verb(word.lower())
        if is_verb or is_initial or _POLITE_PRONOUN.fullmatch(word):
            return False
        source_span, span = Span(*source_match.span("word")), Span(*match.span("word"))
        for term in translation.terms:
            is_glossary_term = term.origin == Origin.GLOSSARY and term.target_span.overlaps(span)
            if is_glossary_term and term.source_span.overlaps(source_span):
                return not is_name(term.source, term.target)
        if source_word.lower() == word.lower():
            return not is_name(source_word, word)
        if self.lexicon.statistics.source.get_word_count(source_word.lower()):
            return self.lexicon.is_translation(source_word, word)
        forms = load_morphology(self.source_language).list_forms(source_word)
        is_long = len(source_word) >= _MIN_NOUN_CHARACTERS
        return is_long and source_word.islower() and len(forms) > 1


def is_name(source: str, target: str) -> bool:
    """Return whether `source` is capitalized and stays unchanged as `target`, as a name does."""
    return source == target and source.istitle()


def _is_noun(text: str) -> bool:
    return " " not in text and parse_noun_phrase(text) is not None


def _is_apposition(first: str, second: str) -> bool:
    """Return whether the source word `second` names `first`, as in "menu Tools" or "format PDF"."""
    return second[0].isupper() and (first[0].islower() or not second.istitle())


def _starts_with_noun(compound: str, word: str) -> bool:
    """Return whether `compound` already starts with the noun `word`, in any of its forms."""
    return compound.startswith((word, get_combining_form(word)))


def _join_words(translation: Translation, span: Span, head: str, has_hyphen: bool) -> Translation:
    """Join the noun at `span` of the output to `head`, which follows it after a space."""
    if head.isupper() and len(head) > _MAX_ACRONYM_CHARACTERS:  # a keyword, as in "CREATE INDEX"
        return translation
    word = translation.translation[slice(*span)]
    modifier = get_combining_form(word)
    space_span = Span(span.stop, span.stop + 1)
    is_plain = "-" not in word + head and head.istitle() and not modifier.endswith("-")
    if has_hyphen or not is_plain:
        modifier = word if has_hyphen and head[0].isupper() else modifier.removesuffix("-")
        translation = replace_target_text(translation, space_span, "-")
    else:
        translation = replace_target_text(translation, space_span.shift_by(1), head[0].lower())
        translation = replace_target_text(translation, space_span, "")
    return replace_ending(translation, span, modifier)
