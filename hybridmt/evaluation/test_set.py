"""A test set, and the measures on it that depend on a model's training corpus."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from hybridmt.evaluation.word_accuracy import (
    OmissionCounter,
    compute_accuracy_by_frequency,
    compute_rate,
    find_lexical_links,
)
from hybridmt.resources.loader import ModelResources
from hybridmt.storage.array_store import ArrayStore
from hybridmt.terms.corpus_statistics import LanguageStatistics
from hybridmt.terms.glossary import Glossary
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.processor import TokenizedSentence
from hybridmt.text.subwords import count_words
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.text.tokenizer import get_surface_form
from hybridmt.translation.glossary import create_segment
from hybridmt.translation.terminology.search import locate_terms


def _list_stop_words(statistics: LanguageStatistics) -> set[str]:
    word_ids = np.flatnonzero(statistics.is_stop_word).tolist()
    return set(statistics.ngram_index.corpus.vocabulary.decode_ids(word_ids))


@dataclass(frozen=True)
class TestSet:
    """Raw `sources` and their `references`, with the model's `resources` and `languages`."""

    resources: ModelResources
    languages: Sequence[str]
    sources: list[str]
    references: list[str]

    @property
    def target_language(self) -> str:
        """The language code of the references."""
        return self.resources.text_processor.target_language

    @cached_property
    def tokenized_sources(self) -> list[TokenizedSentence]:
        """The sources as the model tokenizes them."""
        return list(map(self.resources.text_processor.tokenize_source, self.sources))

    @cached_property
    def unknown_words(self) -> list[list[str]]:
        """For each source, the surface forms of its words that the training corpus lacks."""
        vocabulary = self.resources.corpus.load_corpora()[0].vocabulary
        return [
            [
                get_surface_form(surface_token)
                for token, surface_token in zip(source.tokens, source.surface_tokens, strict=True)
                if token not in vocabulary and classify_token(token) is not TokenType.SYMBOL
            ]
            for source in self.tokenized_sources
        ]

    def is_copied(self, word: str) -> bool:
        """Return whether the model copies the source `word` instead of translating it."""
        token = self.resources.text_processor.normalize_token(word)
        return self.resources.candidate_finder.should_copy(token)

    @cached_property
    def _tokenize_target(self) -> Callable[[str], list[str]]:
        """The model's target tokenizer, memoized for this test set."""
        text_processor = self.resources.text_processor
        return cache(lambda line: text_processor.tokenize_target(line).tokens)

    @cached_property
    def _training_counts_and_tokenizer(self) -> tuple[Counter[str], Callable[[str], list[str]]]:
        """The count of each target word in training, and the tokenizer that defines a word.

        Words are lower-cased tokens of sacreBLEU's 13a, or the model's in Chinese and Japanese.
        """
        from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

        if is_unspaced_language(self.target_language):
            return count_words(self.resources.corpus.load_corpora()[1:]), self._tokenize_target
        tokenize = Tokenizer13a()  # type: ignore[no-untyped-call]
        store = ArrayStore(self.resources.get_stage_path("counts"))
        chunk_counts = store.map_array("counts").tolist()
        chunks_by_count: defaultdict[int, list[str]] = defaultdict(list)
        for chunk, count in zip(store.read_words("chunks"), chunk_counts, strict=True):
            chunks_by_count[count].append(chunk)
        word_counts = Counter[str]()
        for count, chunks in chunks_by_count.items():
            # Joined by tabs, because the tokenizer would spend most of its time on spaces.
            for word in tokenize("\t".join(chunks)).split():
                word_counts[word] += count
        return word_counts, lambda line: tokenize(line.strip().lower()).split()

    def compute_word_accuracy(self, hypotheses: Sequence[str]) -> dict[str, dict[str, float]]:
        """Return the word recall and precision of the raw `hypotheses` for each frequency band."""
        training_counts, tokenize = self._training_counts_and_tokenizer
        return compute_accuracy_by_frequency(
            training_counts, list(map(tokenize, self.references)), list(map(tokenize, hypotheses))
        )

    def count_omissions(
        self, hypotheses_by_system: Sequence[Sequence[str]]
    ) -> tuple[int, list[int]]:
        """Return how many source words can be evaluated, and how many each system omits.

        `hypotheses_by_system` holds the raw output lines of each system.
        """
        statistics = self.resources.corpus_statistics
        source_words = (word for source in self.tokenized_sources for word in source.tokens)
        counter = OmissionCounter(
            find_lexical_links(self.resources.load_aligned_corpus(), source_words),
            _list_stop_words(statistics.source),
            _list_stop_words(statistics.target),
        )
        evaluated_total = 0
        omission_totals = np.zeros(len(hypotheses_by_system), int)
        for source, reference, *hypotheses in zip(
            self.tokenized_sources, self.references, *hypotheses_by_system, strict=True
        ):
            evaluated_count, omission_counts = counter.count_omissions(
                source.tokens,
                self._tokenize_target(reference),
                list(map(self._tokenize_target, hypotheses)),
            )
            evaluated_total += evaluated_count
            omission_totals += omission_counts
        return evaluated_total, omission_totals.tolist()

    def compute_glossary_accuracy(
        self, glossary: Glossary, hypotheses: Sequence[str]
    ) -> dict[str, Any]:
        """Return the fraction of forced `glossary` matches whose translation is in `hypotheses`.

        The result gives it for all matches, and for those whose translation is in the reference.
        """
        occurrence_count = hypothesis_count = reference_count = both_count = 0
        processor = self.resources.text_processor
        for source, *targets in zip(self.sources, self.references, hypotheses, strict=True):
            constraints = create_segment(source, glossary, processor).constraints
            forced = [constraint for constraint in constraints if constraint.is_forced]
            spans = (locate_terms(source, text, forced, self.languages[1]) for text in targets)
            for reference_span, hypothesis_span in zip(*spans, strict=True):
                is_in_reference = reference_span is not None
                is_in_hypothesis = hypothesis_span is not None
                occurrence_count += 1
                reference_count += is_in_reference
                hypothesis_count += is_in_hypothesis
                both_count += is_in_reference and is_in_hypothesis
        return {
            "occurrences": occurrence_count,
            "accuracy": compute_rate(hypothesis_count, occurrence_count),
            "in_reference": reference_count,
            "accuracy_in_reference": compute_rate(both_count, reference_count),
        }
