"""The encoding of the `placeholder` system: terms become numbered tokens (Long et al. 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hybridmt.formats.alignment import AlignedCorpus, Alignment
from hybridmt.nmt.dataset import ParallelDataset
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import JointVocabulary
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.decoder import PhraseTranslator
from hybridmt.systems.components import create_phrase_translator, create_term_finder
from hybridmt.systems.encodings.placeholder_marker import PLACEHOLDER_IDS, PlaceholderMarker
from hybridmt.systems.encodings.protocol import EncodedSentence, SequenceEncoding
from hybridmt.systems.encodings.vocabularies import (
    build_frequent_word_vocabulary,
    load_word_vocabulary,
    save_word_vocabulary,
)
from hybridmt.systems.settings import SpeedPreset, TunedParameters
from hybridmt.terms.finder import TermFinder
from hybridmt.terms.placeholders import PLACEHOLDER_NAMES
from hybridmt.terms.restoration import TranslationTemplate
from hybridmt.terms.types import Term, TermConstraints
from hybridmt.text.corpus import Corpus, Sentences


@dataclass(frozen=True)
class PlaceholderEncoding(SequenceEncoding):
    """A word encoding in which `marker` replaces the terms of `term_finder` by placeholders."""

    marker: PlaceholderMarker
    term_finder: TermFinder
    decoder: PhraseTranslator | None = None
    """If set, terms come from each sentence's SMT translation as well as from the table."""

    @property
    def joint_vocabulary(self) -> JointVocabulary:
        """The ids of the placeholders and of both languages' words."""
        return self.marker.joint_vocabulary

    @property
    def search_options(self) -> SearchOptions:
        """Requires each placeholder as often as the source has it."""
        return SearchOptions(placeholder_ids=PLACEHOLDER_IDS)

    def encode_sources(
        self, sentences: Sentences, constraints: TermConstraints
    ) -> list[EncodedSentence]:
        """Encode `sentences` with placeholders for `constraints` and for all other terms."""
        sentence_terms = self._find_terms(sentences, constraints)
        return [
            EncodedSentence(words, tuple(self.marker.encode_source(words, terms)), b"", terms)
            for words, terms in zip(sentences, sentence_terms, strict=True)
        ]

    def encode_target(self, source: EncodedSentence, target: Sequence[str]) -> list[int]:
        """Encode `target` with placeholders where it has a candidate of a term of `source`."""
        return self.marker.encode_target(target, source.terms)

    def decode_target(
        self, source: EncodedSentence, token_ids: Sequence[int]
    ) -> TranslationTemplate:
        """Return the words of `token_ids`, with a term of `source` for each placeholder."""
        return self.marker.decode_target(token_ids, source.terms)

    def encode_corpus(self, corpus: AlignedCorpus) -> ParallelDataset:
        """Encode the pairs of `corpus` with placeholders for their aligned term pairs."""
        return self.marker.encode_corpus(corpus, self.term_finder)

    def _find_terms(self, sentences: Sentences, constraints: TermConstraints) -> list[list[Term]]:
        if self.decoder is None:
            return self.term_finder.find_terms(sentences, constraints)
        derivations = self.decoder.translate_sentences(sentences)
        drafts = AlignedCorpus(
            Corpus.from_sentences(sentences),
            Corpus.from_sentences(derivation.words for derivation in derivations),
            Alignment.from_links(derivation.links for derivation in derivations),
        )
        return self.term_finder.find_terms_in_drafts(drafts, constraints)


def write_vocabulary(directory: Path, resources: ModelResources) -> None:
    """Write the vocabulary for the corpus of `resources` to `directory`."""
    statistics = resources.corpus_statistics
    save_word_vocabulary(directory, build_frequent_word_vocabulary(PLACEHOLDER_NAMES, statistics))


def load_encoding(
    resources: ModelResources, runtime: Runtime, parameters: TunedParameters, preset: SpeedPreset
) -> PlaceholderEncoding:
    """Load the encoding from `resources`, with the flow and term settings of `parameters`."""
    marker = PlaceholderMarker(load_word_vocabulary(resources.get_stage_path("placeholder")))
    decoder = create_phrase_translator(resources, runtime) if parameters.flow == "smt" else None
    return PlaceholderEncoding(marker, create_term_finder(resources, parameters), decoder)
