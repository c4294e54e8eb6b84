"""Decides which glossary constraints a system that is built on the phrase table receives.

Forcing a term cuts it out of the phrases that would inflect and compound it. So a term that the
phrase table translates as the glossary does is forced only if the first translation lacks it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from hybridmt.terms.german_phrases import analyze_verb, find_adjective_stem
from hybridmt.terms.inflection import SourceForm, list_target_forms
from hybridmt.terms.morphology import load_morphology
from hybridmt.terms.types import Origin
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.translation.checks.lexicon import Lexicon, PhraseTranslation
from hybridmt.translation.protocol import SourceSegment, TextConstraint
from hybridmt.translation.terminology.neighbors import extend_to_words
from hybridmt.translation.terminology.search import locate_forbidden_words, locate_terms

_MIN_AGREEMENT_PROBABILITY = 0.5
_MIN_SUGGESTION_ODDS = 0.8
"""With these odds in the table against any other word, only context overrides a suggestion."""
_MIN_IDIOM_COUNT = 3
_MAX_IDIOM_LITERAL_PROBABILITY = 0.2
_MIN_LITERAL_PROBABILITY = 0.1
_CONTEXT_WIDTHS = ((1, 0), (0, 1), (2, 0), (0, 2))
"""The numbers of tokens before and after a term with which it may form a fixed expression."""
_CONTEXT_CHARACTERS = 40
_MAX_REPLACEMENTS = 4
_STEM_CHARACTERS = 5
_PLAIN_WORDS = re.compile(r"(?:[^\W\d_]++[ -]?)+")
_CACHE_SIZE = 1 << 14


class TermPlanner:
    """Adapts glossary constraints to the phrase table of `lexicon`, in `processor`'s tokens."""

    def __init__(self, lexicon: Lexicon, processor: TextProcessor) -> None:
        self._lexicon = lexicon
        self._processor = processor
        self._language = processor.target_language
        self._is_unspaced = is_unspaced_language(self._language)
        self._is_expected = lru_cache(maxsize=_CACHE_SIZE)(self._predict_agreement)

    def plan_request(self, segment: SourceSegment, is_repair: bool) -> SourceSegment:
        """Return `segment` with the constraints to enforce. With `is_repair`, none is deferred."""
        if not segment.constraints:
            return segment
        planned = (
            self._plan_constraint(segment.text, item, is_repair) for item in segment.constraints
        )
        return segment._replace(constraints=list(filter(None, planned)))

    def _plan_constraint(
        self, text: str, constraint: TextConstraint, is_repair: bool
    ) -> TextConstraint | None:
        if constraint.origin is not Origin.GLOSSARY:
            return constraint
        term = text[slice(*constraint.span)]
        if not constraint.translations and not constraint.is_forced:
            return self._avoid_forbidden(term, constraint) if is_repair else None
        is_enforced = is_repair and (constraint.is_forced or constraint.forbidden)
        if not is_enforced and constraint.is_inflectable:
            if self._is_expected(term, constraint._replace(span=Span(0, len(term)))):
                return None
            if not constraint.is_forced and self._is_in_idiom(text, constraint):
                return None
        return constraint._replace(translations=self._select_forms(constraint), is_forced=True)

    def _select_forms(self, constraint: TextConstraint) -> tuple[str, ...]:
        """Return the translations of `constraint` among which the language model is to choose.

        The source tells the form of a German verb better than n-grams do, so only the first form
        of each verb remains, and its participle as an adjective.
        """
        morphology = load_morphology(self._language)
        if not constraint.is_inflectable or morphology.language != "de":
            return constraint.translations
        forms = []
        lemmas = set()
        for form in constraint.translations:
            word = form.rpartition(" ")[2]
            lemma = morphology.get_lemma(word)
            if lemma not in lemmas or not analyze_verb(lemma) or find_adjective_stem(word):
                forms.append(form)
            lemmas.add(lemma)
        return tuple(forms)

    def _look_up(self, text: str) -> list[PhraseTranslation]:
        return self._lexicon.list_translations(self._processor.tokenize_source(text).tokens)

    def _has_term(self, translation: PhraseTranslation, constraint: TextConstraint) -> bool:
        """Return whether `translation` has a form of the term of `constraint` as whole words."""
        target = " ".join(translation.tokens).title()  # the table has no case to compare
        (span,) = locate_terms("", target, [constraint], self._language)
        return span is not None and (self._is_unspaced or extend_to_words(target, span) == span)

    def _predict_agreement(self, term: str, constraint: TextConstraint) -> bool:
        """Return whether the phrase table usually translates `term` as `constraint` demands.

        A translation with unusual case is never expected, since recasing might not restore it.
        """
        for form in constraint.translations:
            if not _PLAIN_WORDS.fullmatch(form) or any(
                word[1:] != word[1:].lower() for word in re.split("[ -]", form)
            ):
                return False
        if not constraint.is_forced:  # a suggestion is also followed in the other number
            form = constraint.translations[0]
            lemma = form if " " in form else load_morphology(self._language).get_lemma(form)
            forms = list_target_forms(lemma, self._language, SourceForm.NOUN, is_inflected=False)
            constraint = constraint._replace(translations=(*constraint.translations, *forms))
        probability = best_other_probability = 0.0
        for item in self._look_up(term):
            if self._has_term(item, constraint):
                probability += item.probability
            else:
                best_other_probability = max(best_other_probability, item.probability)
        if constraint.is_forced:
            return probability >= _MIN_AGREEMENT_PROBABILITY
        return probability > _MIN_SUGGESTION_ODDS * best_other_probability

    def _is_in_idiom(self, text: str, constraint: TextConstraint) -> bool:
        """Return whether the term of `constraint` is in a frequent phrase with another meaning.

        The translations of such a phrase, as of "table of contents", lack the suggestion. If the
        table does not know the suggestion, the term's usual translations stand for it.
        """
        usual_translations = [
            item
            for item in self._look_up(text[slice(*constraint.span)])
            if item.probability >= _MIN_LITERAL_PROBABILITY
        ]
        stems = {
            max(item.tokens, key=len)[:_STEM_CHARACTERS].removesuffix("e")
            for item in usual_translations
        }
        if any(self._has_term(item, constraint) for item in usual_translations):
            stems.clear()
        for phrase in self._iterate_contexts(text, constraint.span):
            translations = self._lexicon.list_translations(phrase)
            literal_probability = sum(
                item.probability
                for item in translations
                if locate_terms("", " ".join(item.tokens).title(), [constraint], self._language)[0]
                or any(stem in token for stem in stems for token in item.tokens)
            )
            is_frequent = translations and translations[0].source_count >= _MIN_IDIOM_COUNT
            if is_frequent and literal_probability <= _MAX_IDIOM_LITERAL_PROBABILITY:
                return True
        return False

    def _iterate_contexts(self, text: str, span: Span) -> Iterator[list[str]]:
        """Yield the tokens of the short phrases of `text` that extend `span` by a content word."""
        start, stop = span
        pieces = (
            text[max(start - _CONTEXT_CHARACTERS, 0) : start],
            text[start:stop],
            text[stop : stop + _CONTEXT_CHARACTERS],
        )
        before, term, after = (self._processor.tokenize_source(piece).tokens for piece in pieces)
        for before_count, after_count in _CONTEXT_WIDTHS:
            left, right = before[len(before) - before_count :], after[:after_count]
            if any(map(self._lexicon.is_source_content_word, left + right)):
                yield left + term + right

    def _avoid_forbidden(self, term: str, constraint: TextConstraint) -> TextConstraint | None:
        """Return a constraint with the table's allowed translations of `term`, if it has any."""
        texts = [
            self._processor.detokenize_phrase(item.tokens)
            for item in self._look_up(term)
            if all(map(str.isalpha, item.tokens))
            and not any(map(self._lexicon.is_target_stop_word, (item.tokens[0], item.tokens[-1])))
        ]
        allowed = [
            text for text in texts if not locate_forbidden_words(text, constraint, self._language)
        ]
        if not allowed:
            return None
        return TextConstraint(
            constraint.span, tuple(allowed[:_MAX_REPLACEMENTS]), True, Origin.TABLE
        )
