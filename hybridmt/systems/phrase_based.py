"""The phrase-based systems `smt` and `smt-markup`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hybridmt.memory.phrases import SentenceMatches
from hybridmt.oov.pretranslation import PreTranslator
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.decoder import Decoder, Derivation, PhraseTranslator, SpanConstraints
from hybridmt.systems.components import (
    create_phrase_translator,
    create_pretranslator,
    create_term_finder,
)
from hybridmt.systems.protocol import TokenSystem
from hybridmt.systems.steered_decoder import SteeredDecoder
from hybridmt.terms.finder import TermFinder
from hybridmt.terms.moses_markup import build_decoder_marks
from hybridmt.terms.types import (
    AlignedTerm,
    Candidate,
    Hypothesis,
    Origin,
    Term,
    TermConstraints,
    remove_overlaps,
)
from hybridmt.text.corpus import Sentences
from hybridmt.text.spans import Span

MARKUP_CATEGORIES_KEY = "layers"
"""The key of the markup categories among the tuned parameters of `smt-markup`."""

_NARROW_POP_LIMIT = 60
_NARROW_TABLE_LIMIT = 8


@dataclass(frozen=True)
class PhraseBasedSystem(TokenSystem):
    """Translates with `decoder`, and reports the terms that `term_finder` finds."""

    decoder: PhraseTranslator
    term_finder: TermFinder
    pretranslator: PreTranslator | None = None
    """Supplies the decoder with translations of OOV words."""

    def translate_tokens(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches = ()
    ) -> list[Hypothesis]:
        """Return the decoder's best translation of each of `sentences` under `constraints`."""
        marked_terms, _ = self.mark_terms(sentences, constraints)
        derivations = self._steered_decoder.translate_sentences(sentences, marked_terms, matches)
        return self.build_hypotheses(sentences, derivations, marked_terms)

    def narrow_search(self) -> "PhraseBasedSystem":
        """Return a faster system, whose embedded decoder scores fewer hypotheses."""
        decoder = self.decoder
        if not isinstance(decoder, Decoder):
            return self
        settings = replace(
            decoder.settings, pop_limit=_NARROW_POP_LIMIT, table_limit=_NARROW_TABLE_LIMIT
        )
        return replace(self, decoder=decoder.replace_settings(settings))

    @cached_property
    def _steered_decoder(self) -> SteeredDecoder:
        return SteeredDecoder(self.decoder)

    def mark_terms(
        self, sentences: Sentences, constraints: TermConstraints
    ) -> tuple[list[list[Term]], list[SpanConstraints]]:
        """Return the terms that the decoder receives for `sentences`, and their markup.

        The terms of `constraints` take precedence over pre-translated ones.
        """
        pretranslated: TermConstraints = [()] * len(sentences)
        if self.pretranslator:
            pretranslated = self.pretranslator.find_terms(sentences)
        marked_terms = [
            remove_overlaps([*required_terms, *oov_terms])
            for required_terms, oov_terms in zip(constraints, pretranslated, strict=True)
        ]
        return marked_terms, list(map(build_decoder_marks, marked_terms, sentences))

    def build_hypotheses(
        self, sentences: Sentences, derivations: Sequence[Derivation], marked_terms: TermConstraints
    ) -> list[Hypothesis]:
        """Return `derivations` as hypotheses that locate `marked_terms` and all other terms."""
        sentence_terms = self.term_finder.find_terms(sentences, marked_terms)
        hypotheses = []
        for source, derivation, terms in zip(sentences, derivations, sentence_terms, strict=True):
            aligned_terms = tuple(_align_term(term, source, derivation) for term in terms)
            hypotheses.append(Hypothesis(derivation.words, aligned_terms))
        return hypotheses


def load_smt(
    resources: ModelResources, runtime: Runtime, tuned_parameters: dict[str, Any]
) -> PhraseBasedSystem:
    """Load the system `smt` from `resources`. It has no `tuned_parameters`."""
    decoder = create_phrase_translator(resources, runtime)
    return PhraseBasedSystem(decoder, create_term_finder(resources))


def load_smt_markup(
    resources: ModelResources, runtime: Runtime, tuned_parameters: dict[str, Any]
) -> PhraseBasedSystem:
    """Load `smt-markup` from `resources`, with the markup categories of `tuned_parameters`."""
    return PhraseBasedSystem(
        create_phrase_translator(resources, runtime),
        create_term_finder(resources),
        create_pretranslator(resources, tuned_parameters[MARKUP_CATEGORIES_KEY]),
    )


def _align_term(term: Term, source: Sequence[str], derivation: Derivation) -> AlignedTerm:
    """Locate the translation of `term`, a term of `source`, by the links of `derivation`."""
    start, stop = term.span
    target_indices = [j for i, j in derivation.links if start <= i < stop]
    span = Span(min(target_indices), max(target_indices) + 1) if target_indices else Span(0, 0)
    if term.is_forced or not target_indices:
        spans = (phrase.target for phrase in derivation.phrases if phrase.source == term.span)
        span = next(spans, span)
    target = tuple(derivation.words[span.start : span.stop])
    for candidate in term.candidates:
        if candidate.target == target:
            return AlignedTerm(term, candidate, span)
    origin = Origin.UNTRANSLATED if target == tuple(source[start:stop]) else Origin.SMT
    return AlignedTerm(term, Candidate(target, 0.0, origin), span)
