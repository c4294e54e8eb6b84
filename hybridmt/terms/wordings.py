"""Finds the wording that a translation has for a term, even if it is none of the candidates."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby

from Stemmer import Stemmer

from hybridmt.terms.alignment import mask_span
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.inflection import (
    SourceForm,
    classify_source_form,
    is_verbal_form,
    list_target_forms,
)
from hybridmt.terms.morphology import load_morphology
from hybridmt.terms.scoring import Phrase, softmax_scores
from hybridmt.terms.types import UNCHANGED_ORIGINS, AlignedTerm, Candidate, Hypothesis
from hybridmt.terms.word_classes import WordClass, create_word_classifier
from hybridmt.text.corpus import Sentences
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span

_MIN_TRANSLATION_PROBABILITY = 0.05
_MIN_DICE_COEFFICIENT = 0.5
_FORM_PROBABILITY_DECAY = 0.5
_STEM_CHARACTERS = 5
_MAX_SUFFIX_CHARACTERS = 4
_MIN_CONSTITUENT_CHARACTERS = 4
_CONSTITUENT_SEPARATOR = r"\w{0,3}[- ]?"
"""An ending or a linking element, and any hyphen or space."""


@dataclass(frozen=True)
class Occurrence:
    """The term `aligned` in the sentence `source`, whose translation is `hypothesis`."""

    source: Sequence[str]
    hypothesis: Hypothesis
    aligned: AlignedTerm

    @property
    def term_tokens(self) -> Phrase:
        """The source tokens of the term."""
        return tuple(self.source[slice(*self.aligned.term.span)])

    @property
    def has_candidate(self) -> bool:
        """Whether the translation has one of the term's candidates. Any other is an estimate."""
        return self.aligned.candidate.probability > 0


class WordingAnalyzer:
    """Relates source and target words by the translations that `candidate_finder` knows.

    `processor` gives the languages. An instance caches without a limit, so it serves one document.
    """

    def __init__(self, processor: TextProcessor, candidate_finder: CandidateFinder) -> None:
        self._processor = processor
        self._candidate_finder = candidate_finder
        self._morphology = load_morphology(processor.target_language)
        self._stem_word = self._morphology.stemmer
        if self._morphology.language == "de":  # without its capital, a noun gets a verb's lemma
            self._stem_word = Stemmer("de").stemWord
        self._is_unspaced = is_unspaced_language(processor.target_language)
        self._classify_source, self._classify_target = (
            cache(create_word_classifier(language, is_cased=False))
            for language in (processor.source_language, processor.target_language)
        )
        self.get_lemma = cache(self._find_lemma)
        self._get_translations = cache(self._find_translations)
        self._get_pattern = cache(self._compile_pattern)

    def list_free_words(self, occurrence: Occurrence) -> list[str]:
        """Return the translation of `occurrence`, with the words of other source words empty."""
        other_lemmas = self._collect_translations(_list_other_words(occurrence))
        if not occurrence.has_candidate:
            other_lemmas -= self._collect_translations(occurrence.term_tokens)
        tokens = occurrence.hypothesis.tokens
        words = ["" if self.get_lemma(token) in other_lemmas else token for token in tokens]
        for aligned in occurrence.hypothesis.terms:
            if aligned.candidate.probability:
                mask_span(words, aligned.target_span)
        if occurrence.has_candidate:
            term_indices = slice(*occurrence.aligned.target_span)
            words[term_indices] = tokens[term_indices]
        return words

    def contains_wording(self, words: Sequence[str], wording: Phrase) -> bool:
        """Return whether `words` have `wording`, in any inflection or as a part of a compound."""
        separator = "" if self._is_unspaced else " "
        return bool(self._get_pattern(wording).search(separator.join(map(self.get_lemma, words))))

    def contains_stems(self, words: Sequence[str], wording: Phrase) -> bool:
        """Return whether `words` have the stem of each word of `wording`, as a derivation has."""
        text = " ".join(words)
        return all(
            word[: max(_STEM_CHARACTERS, len(word) - _MAX_SUFFIX_CHARACTERS)] in text
            for word in wording
        )

    def propose_wordings(self, occurrence: Occurrence, free_words: Sequence[str]) -> list[Phrase]:
        """Return the runs of the `free_words` of `occurrence` that may translate its term.

        Each word has the stem of a translation of the term's words, or of no source word at all.
        """
        term_stems = self._collect_stems(occurrence.term_tokens)
        other_stems = self._collect_stems(_list_other_words(occurrence))

        def is_eligible(word: str) -> bool:
            lemma = self.get_lemma(word)
            is_related = _has_stem(lemma, term_stems) or not _has_stem(lemma, other_stems)
            return is_related and self.has_content_word([word])

        runs = [tuple(run) for is_run, run in groupby(free_words, is_eligible) if is_run]
        if self._morphology.has_solid_compounds:
            runs += [(word,) for run in runs if len(run) > 1 for word in run]
        return list(dict.fromkeys(runs))

    def has_content_word(self, wording: Iterable[str]) -> bool:
        """Return whether the target tokens `wording` are not only function words and symbols."""
        return any(word and self._classify_target(word) >= WordClass.CONTENT for word in wording)

    def _is_source_content_word(self, word: str) -> bool:
        """Return whether the source token `word` is neither a function word nor a symbol."""
        return self._classify_source(word) >= WordClass.CONTENT

    def may_be_verb(self, source_words: Phrase, wording: Phrase) -> bool:
        """Return whether any `source_words` or their translation `wording` may end in a verb."""
        language = self._processor.source_language
        if source_words and is_verbal_form(classify_source_form(source_words[-1], language)):
            return True
        return self._morphology.language == "de" and self._morphology.has_form(wording[-1])

    def compute_coverage(self, term_tokens: Phrase, wording: Sequence[str]) -> float:
        """Return the fraction of `term_tokens` of which `wording` has a translation's stem."""
        text = " ".join(map(self.get_lemma, wording))
        covered_count = sum(_has_stem(text, self._collect_stems([word])) for word in term_tokens)
        return covered_count / len(term_tokens)

    def list_unexplained_words(self, occurrence: Occurrence, wording: Phrase) -> set[str]:
        """Return the source content words of `occurrence` with no translation outside `wording`."""
        lemmas = set(map(self.get_lemma, wording))
        tokens = occurrence.hypothesis.tokens
        other_words = [word for word in tokens if self.get_lemma(word) not in lemmas]
        return {
            word
            for word in occurrence.source
            if self._is_source_content_word(word)
            and not self.compute_coverage((word,), other_words)
        }

    def find_source_span(self, occurrence: Occurrence, wording: Phrase) -> Span:
        """Return the span of the source of `occurrence` that `wording` may translate.

        A compound may include adjacent words that have no translation elsewhere.
        """
        start, stop = occurrence.aligned.term.span
        if self._morphology.has_solid_compounds:
            source = occurrence.source
            unexplained_words = self.list_unexplained_words(occurrence, wording)
            while start > 0 and source[start - 1] in unexplained_words:
                start -= 1
            while stop < len(source) and source[stop] in unexplained_words:
                stop += 1
        return Span(start, stop)

    def list_forms(self, candidate: Candidate) -> tuple[Candidate, ...]:
        """Return `candidate`, and then with less probability each inflection that may be needed."""
        if candidate.origin in UNCHANGED_ORIGINS:
            return (candidate,)
        text = candidate.surface_form or self._processor.detokenize_phrase(candidate.target)
        language = self._processor.target_language
        texts = list_target_forms(text, language, SourceForm.BASE, is_inflected=False)
        if len(texts) == 1 and text.istitle() and self._morphology.has_solid_compounds:
            texts = self._morphology.list_forms(text)  # such as those of a genitive
        other_forms = (
            Candidate(
                tuple(self._processor.tokenize_target(form).tokens),
                candidate.probability * _FORM_PROBABILITY_DECAY**rank,
                candidate.origin,
                candidate.surface_form and form,
            )
            for rank, form in enumerate((form for form in texts if form != text), 1)
        )
        return (candidate, *other_forms)

    def _find_lemma(self, token: str) -> str:
        """Return the lemma or the stem of the target `token`, in lower case."""
        if not token.isalpha():
            return token
        return (self._stem_word or self._morphology.get_lemma)(token).lower()

    def _find_translations(self, source_word: str) -> frozenset[str]:
        """Return `source_word`, and the lemmas of its translations that are one word."""
        probabilities = softmax_scores(self._candidate_finder.lookup_translations((source_word,)))
        content_words = (
            [word for word in phrase if self.has_content_word([word])]
            for phrase, probability in probabilities.items()
            if probability >= _MIN_TRANSLATION_PROBABILITY
        )
        lemmas = (self.get_lemma(words[0]) for words in content_words if len(words) == 1)
        return frozenset([source_word, *lemmas])

    def _collect_translations(self, source_words: Iterable[str]) -> set[str]:
        return {lemma for word in source_words for lemma in self._get_translations(word)}

    def _collect_stems(self, source_words: Iterable[str]) -> set[str]:
        return {
            lemma[:_STEM_CHARACTERS]
            for lemma in self._collect_translations(source_words)
            if self._is_unspaced or len(lemma) >= _MIN_CONSTITUENT_CHARACTERS
        }

    def _compile_pattern(self, wording: Phrase) -> re.Pattern[str]:
        """Return a pattern for `wording` in a text of lemmas."""
        lemmas = list(map(self.get_lemma, wording))
        if self._is_unspaced:
            return re.compile(re.escape("".join(lemmas)))
        patterns = [rf"(?<![^ -]){re.escape(' '.join(lemmas))}(?![^ -])"]
        is_constituent = len("".join(lemmas)) >= _MIN_CONSTITUENT_CHARACTERS
        if self._morphology.has_solid_compounds and is_constituent and wording[0].isalpha():
            stems = (re.escape(lemma.removesuffix("e")) for lemma in lemmas)
            patterns.append(_CONSTITUENT_SEPARATOR.join(stems))
        return re.compile("|".join(patterns))


class CooccurrenceIndex:
    """The sentences in which each word occurs, of `sentences` and their `hypotheses`.

    Target words are indexed by the lemmas that `analyzer` gives.
    """

    def __init__(
        self, sentences: Sentences, hypotheses: Sequence[Hypothesis], analyzer: WordingAnalyzer
    ) -> None:
        self._sentences = sentences
        self._hypotheses = hypotheses
        self._analyzer = analyzer

    @cached_property
    def _source_index(self) -> dict[str, set[int]]:
        return _index_words(self._sentences)

    @cached_property
    def _target_index(self) -> dict[str, set[int]]:
        return _index_words(map(self._analyzer.get_lemma, item.tokens) for item in self._hypotheses)

    def is_best_source(self, wording: Phrase, occurrence: Occurrence) -> bool:
        """Return whether the target `wording` is strongly associated with the term of `occurrence`.

        By Dice's coefficient, it must be more so than with any other unexplained source word.
        """
        target_indices = set.intersection(
            *(self._target_index[self._analyzer.get_lemma(word)] for word in wording)
        )

        def compute_dice(words: Sequence[str]) -> float:
            indices = set.intersection(*(self._source_index[word] for word in words))
            return 2 * len(indices & target_indices) / (len(indices) + len(target_indices))

        term_words = occurrence.source[slice(*self._analyzer.find_source_span(occurrence, wording))]
        other_words = self._analyzer.list_unexplained_words(occurrence, wording)
        other_scores = (compute_dice([word]) for word in other_words.difference(term_words))
        return compute_dice(term_words) > max([_MIN_DICE_COEFFICIENT, *other_scores])


def _index_words(sentences: Iterable[Iterable[str]]) -> dict[str, set[int]]:
    """Return the indices of the `sentences` that have each word."""
    indices_by_word = defaultdict[str, set[int]](set)
    for index, words in enumerate(sentences):
        for word in words:
            indices_by_word[word].add(index)
    return indices_by_word


def _list_other_words(occurrence: Occurrence) -> list[str]:
    """Return the source words of `occurrence` that its term does not have."""
    term_tokens = occurrence.term_tokens
    return [word for word in occurrence.source if word not in term_tokens]


def _has_stem(text: str, stems: Iterable[str]) -> bool:
    return any(stem in text for stem in stems)
