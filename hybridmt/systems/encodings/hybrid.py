"""The encoding of the `hybrid` system: subwords, with a draft and term candidates as hints."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hybridmt.memory.phrases import SentenceMatches
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import PLACEHOLDER_IDS, JointVocabulary
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.settings import Runtime
from hybridmt.systems.encodings.draft import Draft, DraftGenerator, create_draft_generator
from hybridmt.systems.encodings.hint_lattice import HINT_PLACEHOLDER_NAMES, HintLatticeEncoder
from hybridmt.systems.encodings.protocol import EncodedSentence, SequenceEncoding
from hybridmt.systems.encodings.vocabularies import load_subword_encoder
from hybridmt.systems.settings import SpeedPreset, TunedParameters
from hybridmt.terms.restoration import TranslationTemplate
from hybridmt.terms.types import TermConstraints
from hybridmt.text.corpus import Sentences

_DIGIT_OUTSIDE_ESCAPE = re.compile(r"\d(?<!&#\d)(?<!\d\d)")
_REPETITION_PENALTY = 2.0


@dataclass(frozen=True)
class HybridEncoding(SequenceEncoding):
    """Encodes each sentence with the hints that `draft_generator` provides for it."""

    draft_generator: DraftGenerator
    lattice_encoder: HintLatticeEncoder

    @property
    def joint_vocabulary(self) -> JointVocabulary:
        """The ids of the placeholders and of both languages' subwords."""
        return self.lattice_encoder.subword_encoder.joint_vocabulary

    @cached_property
    def search_options(self) -> SearchOptions:
        """Allows a subword with a digit only as a copy of a hint, so no number is invented."""
        subwords = self.joint_vocabulary.vocabulary.words[: self.joint_vocabulary.output_size]
        numeric_ids = tuple(
            token_id
            for token_id, subword in enumerate(subwords)
            if _DIGIT_OUTSIDE_ESCAPE.search(subword)
        )
        return SearchOptions(
            placeholder_ids=PLACEHOLDER_IDS,
            biased_ids=PLACEHOLDER_IDS,
            copy_only_ids=numeric_ids,
            repetition_penalty=_REPETITION_PENALTY,
        )

    def encode_sources(
        self, sentences: Sentences, constraints: TermConstraints
    ) -> list[EncodedSentence]:
        """Draft `sentences` under `constraints`, and encode each with its draft."""
        return self.encode_steered_sources(sentences, constraints, ())

    def encode_steered_sources(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches
    ) -> list[EncodedSentence]:
        """Encode as `encode_sources` does, with hints from each sentence's `matches` too."""
        drafts = self.draft_generator.generate_drafts(sentences, constraints, matches)
        return list(map(self.encode_drafted_source, sentences, drafts))

    def encode_drafted_source(self, tokens: Sequence[str], draft: Draft) -> EncodedSentence:
        """Encode the source sentence `tokens` with the terms and words of `draft` as hints."""
        token_ids, hints, terms = self.lattice_encoder.encode_source(tokens, *draft)
        return EncodedSentence(tokens, tuple(token_ids), hints, terms)

    def encode_target(self, source: EncodedSentence, target: Sequence[str]) -> list[int]:
        """Encode `target` with placeholders where it has a candidate of a term of `source`."""
        return self.lattice_encoder.encode_target(target, source.terms)

    def decode_target(
        self, source: EncodedSentence, token_ids: Sequence[int]
    ) -> TranslationTemplate:
        """Return the words of `token_ids`, with a term of `source` for each placeholder."""
        return self.lattice_encoder.decode_target(token_ids, source.terms)


def load_encoding(
    resources: ModelResources, runtime: Runtime, parameters: TunedParameters, preset: SpeedPreset
) -> HybridEncoding:
    """Load the encoding from `resources`, with the draft settings of `preset`."""
    draft_generator = create_draft_generator(resources, runtime, preset)
    subword_encoder = load_subword_encoder(resources, HINT_PLACEHOLDER_NAMES)
    return HybridEncoding(draft_generator, HintLatticeEncoder(subword_encoder))
