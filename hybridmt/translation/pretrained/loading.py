"""Creates the systems `pretrained` and `base` from a model's stages."""

from functools import cached_property
from typing import Any

from hybridmt.memory.alignment import create_pair_aligner
from hybridmt.nmt.pretrained_engine import (
    PretrainedEngine,
    load_base_tokenizer,
    load_pretrained_engine,
)
from hybridmt.resources.layout import NETWORK_FILE
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.settings import Runtime
from hybridmt.systems.encodings.draft import DraftGenerator, create_draft_generator
from hybridmt.systems.registry import ADAPTED_SYSTEM_NAME, BASE_SYSTEM_NAME, SYSTEMS
from hybridmt.systems.settings import BEST_PRESET
from hybridmt.translation.pretrained.evidence import PhraseSuggester, SteeringParameters
from hybridmt.translation.pretrained.searcher import TextSearcher
from hybridmt.translation.pretrained.sentence_translator import BaseTranslator
from hybridmt.translation.pretrained.steered_translator import SteeredTranslator
from hybridmt.translation.pretrained.vocabulary import BaseVocabulary
from hybridmt.translation.segmentation import Segmenter
from hybridmt.translation.token_translator import TextSystem


class PretrainedFactory:
    """Creates the pretrained systems of `resources` on `runtime`, and loads each part once."""

    def __init__(self, resources: ModelResources, runtime: Runtime) -> None:
        self._resources = resources
        self._runtime = runtime
        self._engines: dict[bool, PretrainedEngine] = {}

    @cached_property
    def vocabulary(self) -> BaseVocabulary:
        """The vocabulary of the base model."""
        return BaseVocabulary(load_base_tokenizer(self._resources.get_stage_path(BASE_SYSTEM_NAME)))

    @cached_property
    def _draft_generator(self) -> DraftGenerator | None:
        if not self._resources.has_corpus:
            return None
        return create_draft_generator(self._resources, self._runtime, BEST_PRESET)

    def create_system(self, name: str, tuned_parameters: dict[str, Any]) -> TextSystem:
        """Return the system `name` with the `tuned_parameters` that the manifest stores."""
        resources = self._resources
        segmenter = Segmenter(resources.text_processor, resources.candidate_finder)
        tokenizer = self.vocabulary.tokenizer
        if not SYSTEMS[name].supports_glossary:
            return BaseTranslator(segmenter, TextSearcher(self._get_engine(False), tokenizer))
        parameters = SteeringParameters(**tuned_parameters)
        engine = self._get_engine(parameters.is_adapted)
        return SteeredTranslator(
            segmenter,
            TextSearcher(engine, tokenizer, parameters.length_exponent),
            PhraseSuggester(resources.text_processor, self.vocabulary, parameters),
            self._draft_generator,
            create_pair_aligner(resources),
        )

    def _get_engine(self, is_adapted: bool) -> PretrainedEngine:
        if is_adapted not in self._engines:
            get_path = self._resources.get_stage_path
            self._engines[is_adapted] = load_pretrained_engine(
                get_path(BASE_SYSTEM_NAME) / NETWORK_FILE,
                get_path(ADAPTED_SYSTEM_NAME) / NETWORK_FILE if is_adapted else None,
                self._runtime.device,
                self._runtime.threads,
            )
        return self._engines[is_adapted]
