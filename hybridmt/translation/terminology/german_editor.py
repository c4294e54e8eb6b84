"""Joins, inflects and separates the glossary terms in a German translation."""

import re
from collections.abc import Sequence

from hybridmt.terms.german_nouns import Gender
from hybridmt.terms.german_phrases import (
    NounPhrase,
    analyze_verb,
    find_adjective_stem,
    parse_noun_phrase,
)
from hybridmt.terms.inflection import SourceForm, classify_source_form
from hybridmt.terms.morphology import load_morphology
from hybridmt.text.spans import Span
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.protocol import TextConstraint
from hybridmt.translation.results import Translation
from hybridmt.translation.terminology.german_agreement import list_agreement_edits
from hybridmt.translation.terminology.german_compounds import CompoundJoiner, is_name
from hybridmt.translation.terminology.german_determiners import parse_left_context
from hybridmt.translation.terminology.german_gender import GenderEstimator
from hybridmt.translation.terminology.german_verbs import separate_verb
from hybridmt.translation.terminology.neighbors import (
    IndexedConstraint,
    extend_to_words,
    match_next_word,
    replace_ending,
    search_before,
)

_ENGLISH_OF = re.compile(r"\bof (?:[\w-]+ ){0,3}\Z")
_PREDICATE_END = re.compile(r"[.;:!?]|\Z| (?!und|oder|bzw|sowie)[a-zäöü]")
_MODIFIED_NOUN = re.compile(r" ((?:[a-zäöüß]+ ){0,2}(?!Sie\b)[A-ZÄÖÜ][\w-]*+)(?![/]|\.\w)")
"""Further adjectives, and a noun."""


class GermanTermEditor:
    """Edits translations from `source_language`, with the evidence in `lexicon`.

    With `trusts_articles`, the written article decides between a noun's two likeliest genders.
    """

    def __init__(self, source_language: str, lexicon: Lexicon, trusts_articles: bool) -> None:
        self._max_gender_count = 2 if trusts_articles else 1
        self._source_language = source_language
        self._joiner = CompoundJoiner(source_language, lexicon)
        self._gender_estimator = GenderEstimator(lexicon)

    def edit_terms(
        self, translation: Translation, constraints: Sequence[IndexedConstraint]
    ) -> Translation:
        """Return `translation` with the terms of `constraints` fitted into its grammar."""
        for index, constraint in constraints:
            term = translation.terms[index]
            is_noun = constraint.translations[0][0].isupper()
            if constraint.is_inflectable and is_noun and not is_name(term.source, term.target):
                translation = self._joiner.join_previous_noun(translation, index)
                translation = self._joiner.join_next_word(translation, index)
        for index, constraint in constraints:
            if entry := parse_noun_phrase(constraint.translations[0]):
                if entry.is_citation_form:
                    translation = self._inflect_noun(translation, index, constraint)
            elif constraint.is_inflectable:
                translation = self._inflect_adjective(translation, index, constraint)
                translation = separate_verb(translation, index)
        return translation

    def _inflect_noun(
        self, translation: Translation, index: int, constraint: TextConstraint
    ) -> Translation:
        """Make the noun phrase agree that the term at `index` is the noun of, or a part of it."""
        term = translation.terms[index]
        text = translation.translation
        span = extend_to_words(text, term.target_span)
        phrase = parse_noun_phrase(text[slice(*span)])
        if phrase is None:
            return translation
        _, head = load_morphology("de").split_compound(phrase.written_noun)
        match = match_next_word(text, span.stop)
        is_unknown = head.isupper() or not load_morphology("de").is_known(head)
        if is_unknown and match and match["word"][0].isupper():
            return translation  # a name, whose article may belong to the next noun
        source_term = term.source if span.stop == term.target_span.stop else ""
        genders = self._list_genders(phrase, source_term)
        return self._apply_agreement(translation, index, constraint, span, phrase, genders)

    def _inflect_adjective(
        self, translation: Translation, index: int, constraint: TextConstraint
    ) -> Translation:
        """Give the term at `index`, if it is an adjective, the ending that its noun calls for."""
        term = translation.terms[index]
        text = translation.translation
        span = term.target_span
        if " " in term.target or extend_to_words(text, span) != span:
            return translation
        context = parse_left_context(text, span.start, has_adjective=True)
        has_article = context.determiner and context.preposition != "zu"
        word = term.target.lower()
        stems = [form[: -len("em")] for form in constraint.translations if form.endswith("em")]
        stem = next((stem for stem in stems if word.startswith(stem[:-2])), None)
        is_verb = analyze_verb(word) and word == constraint.translations[0] and stem != word
        if is_verb:
            stem = word + "d" if has_article else None  # the present participle
        if stem is None:
            return translation
        match = _MODIFIED_NOUN.match(text, span.stop)
        phrase = parse_noun_phrase(match[1]) if match else None
        is_attribute = has_article or context.preposition or self._modifies_noun(translation, index)
        if match and phrase and not phrase.tail and is_attribute:
            stems = [term.target[0] + stem[1:], *phrase.adjective_stems]
            phrase = phrase._replace(adjective_stems=tuple(stems))
            span = Span(span.start, match.end())
            genders = self._list_genders(phrase, "")
            return self._apply_agreement(translation, index, constraint, span, phrase, genders)
        is_predicate = not is_attribute and not phrase and _PREDICATE_END.match(text, span.stop)
        base_form = constraint.translations[0]
        if is_predicate and find_adjective_stem(word) == stem and base_form.startswith(stem[:-2]):
            return replace_ending(translation, span, term.target[0] + base_form[1:])
        return translation

    def _modifies_noun(self, translation: Translation, index: int) -> bool:
        """Return whether the same noun follows the term at `index` in the source and the output."""
        term = translation.terms[index]
        source_match = match_next_word(translation.source, term.source_span.stop)
        match = match_next_word(translation.translation, term.target_span.stop)
        if not source_match or not match:
            return False
        return self._joiner.is_translated_noun(translation, source_match, match)

    def _apply_agreement(
        self,
        translation: Translation,
        index: int,
        constraint: TextConstraint,
        span: Span,
        phrase: NounPhrase,
        genders: Sequence[Gender],
    ) -> Translation:
        """Make `phrase` agree, which is at `span` and includes the term at `index`."""
        source_start = translation.terms[index].source_span.start
        edits = list_agreement_edits(
            translation.translation,
            span,
            phrase,
            genders,
            is_inflectable=constraint.is_inflectable,
            is_attribute=bool(search_before(_ENGLISH_OF, translation.source, source_start)),
        )
        for edit in reversed(edits):
            translation = replace_ending(translation, *edit)
        return translation

    def _list_genders(self, phrase: NounPhrase, source_term: str) -> list[Gender]:
        """Return the genders of `phrase`, in the number of its `source_term` if that is known."""
        genders = list(self._gender_estimator.list_genders(phrase.noun)[: self._max_gender_count])
        if not phrase.may_be_plural:
            return genders
        form = source_term and classify_source_form(source_term, self._source_language)
        if not genders or not phrase.may_be_singular or form is SourceForm.PLURAL:
            return [Gender.PLURAL]
        return genders if form is SourceForm.BASE else [*genders, Gender.PLURAL]
