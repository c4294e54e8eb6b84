"""A system that translates by the beam search of a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hybridmt.lm.model import LanguageModel
from hybridmt.memory.phrases import SentenceMatches
from hybridmt.nmt.engine import NmtEngine
from hybridmt.nmt.search_options import SearchResult
from hybridmt.systems.encodings.protocol import (
    EncodedSentence,
    SequenceEncoding,
    build_source_dataset,
)
from hybridmt.systems.protocol import TokenSystem
from hybridmt.systems.settings import SpeedPreset, TunedParameters
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.restoration import align_remaining_terms, restore_terms
from hybridmt.terms.types import Hypothesis, Term, TermConstraints
from hybridmt.text.corpus import Sentences


@dataclass(frozen=True)
class NeuralSystem(TokenSystem):
    """Encodes sentences, searches with a network, and restores the terms in its output."""

    encoding: SequenceEncoding
    load_engine: Callable[[], NmtEngine]
    """Called on the first search, so a worker that only encodes and restores loads no PyTorch."""
    language_model: LanguageModel
    candidate_finder: CandidateFinder
    parameters: TunedParameters
    preset: SpeedPreset

    @cached_property
    def engine(self) -> NmtEngine:
        """The loaded network."""
        return self.load_engine()

    @property
    def uses_gpu(self) -> bool:
        """Whether the network is on a GPU."""
        return self.engine.is_gpu

    @property
    def uses_pytorch(self) -> bool:
        """Whether the network runs in PyTorch."""
        return self.engine.uses_pytorch

    def validate_sentence(self, tokens: Sequence[str]) -> None:
        """Raise `LineError` if the encoding of `tokens` would be too long."""
        self.encoding.validate_sentence(tokens)

    def translate_tokens(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches = ()
    ) -> list[Hypothesis]:
        """Return the network's best translation of each of `sentences` under `constraints`."""
        sources = self.encoding.encode_steered_sources(sentences, constraints, matches)
        return list(map(self.build_hypothesis, sources, self.search_sources(sources)))

    def search_sources(self, sources: Sequence[EncodedSentence]) -> list[SearchResult]:
        """Return the search result for each of `sources`. Equal inputs are searched once."""
        if not sources:
            return []
        options = replace(
            self.encoding.search_options,
            beam_size=self.preset.beam_size,
            nbest_size=self.preset.nbest_size,
            shortlist_size=self.preset.shortlist_factor * self.engine.model_width,
            logit_bias=self.parameters.logit_bias,
            coverage_weight=self.parameters.coverage_weight,
            length_exponent=self.parameters.length_exponent,
        )
        distinct_sources = {(source.token_ids, source.hints): source for source in sources}
        dataset = build_source_dataset(list(distinct_sources.values()))
        results = self.engine.search_batch(dataset, options)
        results_by_input = dict(zip(distinct_sources, results, strict=True))
        return [results_by_input[source.token_ids, source.hints] for source in sources]

    def build_hypothesis(self, source: EncodedSentence, result: SearchResult) -> Hypothesis:
        """Decode `result`, fill in its placeholders, and locate the other terms of `source`."""
        template = self.encoding.decode_target(source, result.token_ids)
        placeholder_terms = [item for item in template if isinstance(item, Term)]
        weights = self.parameters.restoration_weights
        hypothesis = restore_terms(template, self.language_model, weights)
        hypothesis = hypothesis.flag_repaired_terms(
            placeholder_terms[index] for index in result.force_inserted
        )
        hypothesis = align_remaining_terms(
            hypothesis, source.tokens, source.terms, self.candidate_finder
        )
        if not result.alternatives:
            return hypothesis
        alternatives = (self.build_hypothesis(source, other) for other in result.alternatives)
        return replace(hypothesis, alternatives=tuple(alternatives))
