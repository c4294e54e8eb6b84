"""One process's loaded copy of a model."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hybridmt.memory.alignment import PairAligner, create_pair_aligner
from hybridmt.resources.loader import ModelResources
from hybridmt.resources.manifest import ModelVersion
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.runtime.settings import Runtime
from hybridmt.systems.components import create_term_finder
from hybridmt.systems.factory import SystemFactory
from hybridmt.systems.phrase_based import PhraseBasedSystem
from hybridmt.systems.protocol import TokenSystem
from hybridmt.systems.registry import SYSTEMS, SystemSpec
from hybridmt.systems.selection import select_fallback_system, select_system
from hybridmt.systems.settings import TunedParameters
from hybridmt.terms.finder import TermFinder
from hybridmt.terms.glossary import Glossary
from hybridmt.text.characters import normalize_text
from hybridmt.text.processor import PretokenizedTextProcessor
from hybridmt.text.tokenizer import join_surface_tokens
from hybridmt.translation.checked_translator import CheckedTranslator
from hybridmt.translation.checks.checker import SegmentChecker, create_checker
from hybridmt.translation.layout.parser import create_layout_parser
from hybridmt.translation.memory.rows import apply_glossary
from hybridmt.translation.multi_pass import MultiPassTranslator, SinglePassTranslator
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceLine, SourceSegment
from hybridmt.translation.repair import is_fallback_competitive
from hybridmt.translation.results import SegmentResult, Translation
from hybridmt.translation.segmentation import Segmenter
from hybridmt.translation.token_translator import TextSystem, TokenTranslator

if TYPE_CHECKING:
    from hybridmt.translation.external_engine import Marked
    from hybridmt.translation.pretrained.loading import PretrainedFactory


class ModelReplica:
    """Processes lines with the model `version` on `runtime`, all within the calling process.

    The main process and each worker hold one. Each `*_lines` method returns a result for each row.
    """

    def __init__(self, version: ModelVersion, runtime: Runtime) -> None:
        self.resources = ModelResources(version.stage_directories, verify=True)
        self.runtime = runtime
        self._manifest = version.manifest
        self._factory = SystemFactory(self.resources, runtime)
        self._systems: dict[tuple[object, ...], TokenSystem | TextSystem] = {}
        self._checked_translators: dict[tuple[bool, bool, bool], CheckedTranslator] = {}
        self._checkers: dict[bool, SegmentChecker] = {}

    @cached_property
    def token_translator(self) -> TokenTranslator:
        """The plain translator over all of the model's systems."""
        segmenter = Segmenter(self.resources.text_processor, self.resources.candidate_finder)
        return TokenTranslator(segmenter, self.get_system, self.pair_aligner)

    @cached_property
    def pair_aligner(self) -> PairAligner:
        """The word aligner for stored pairs."""
        return create_pair_aligner(self.resources)

    @cached_property
    def _pretrained_factory(self) -> "PretrainedFactory":
        from hybridmt.translation.pretrained.loading import PretrainedFactory

        return PretrainedFactory(self.resources, self.runtime)

    @cached_property
    def term_finder(self) -> TermFinder:
        """The term finder, with the settings of training."""
        return create_term_finder(self.resources)

    def get_system(self, options: TranslationOptions) -> TokenSystem | TextSystem:
        """Return the system that `options` selects, which is created on first use."""
        name = self._select_system(options)
        is_pretrained = SYSTEMS[name].is_pretrained
        key = (name,) if is_pretrained else (name, options.flow, options.speed_preset)
        if key not in self._systems:
            parameters = self._manifest.get_tuned_parameters(name)
            if is_pretrained:
                self._systems[key] = self._pretrained_factory.create_system(name, parameters)
            else:
                system = self._factory.create_system(
                    name, parameters, options.flow, options.speed_preset
                )
                if isinstance(system, PhraseBasedSystem) and options.speed == "fast":
                    system = system.narrow_search()
                self._systems[key] = system
        return self._systems[key]

    def get_translator(self, options: TranslationOptions) -> MultiPassTranslator[Any]:
        """Return the translator for `options`, which checks all systems but the baselines."""
        spec = self.get_system_spec(options)
        if not spec.supports_glossary:
            return SinglePassTranslator(self.token_translator)
        key = options.keep_numbers, spec.is_neural, spec.is_pretrained
        if key not in self._checked_translators:
            self._checked_translators[key] = self._create_checked_translator(*key)
        return self._checked_translators[key]

    def get_checker(self, keep_numbers: bool) -> SegmentChecker:
        """Return the checker, whose protector leaves numbers as typed if `keep_numbers` is set."""
        keep_numbers |= isinstance(self.resources.text_processor, PretokenizedTextProcessor)
        if keep_numbers not in self._checkers:
            self._checkers[keep_numbers] = create_checker(
                self.resources, self._manifest.languages, keep_numbers=keep_numbers
            )
        return self._checkers[keep_numbers]

    def _create_checked_translator(
        self, keep_numbers: bool, is_neural: bool, is_pretrained: bool
    ) -> CheckedTranslator:
        processor = self.resources.text_processor
        languages = self._manifest.languages
        checker = self.get_checker(keep_numbers)
        is_source_word = None
        if not self.resources.has_corpus:
            is_source_word = self._pretrained_factory.vocabulary.is_source_word
        layout_parser = create_layout_parser(
            languages,
            processor,
            self.resources.corpus_statistics,
            checker.protector.find_spans,
            is_source_word,
        )
        return CheckedTranslator(
            self.token_translator,
            checker,
            layout_parser,
            is_neural=is_neural,
            uses_phrase_table=not is_pretrained,
            fallback_system=select_fallback_system(self._manifest) if is_neural else None,
            prefers_fallback=not is_pretrained and is_fallback_competitive(self._manifest),
        )

    def get_system_spec(self, options: TranslationOptions) -> SystemSpec:
        """Return the properties of the system that `options` selects."""
        return SYSTEMS[self._select_system(options)]

    def _select_system(self, options: TranslationOptions) -> str:
        needs_terms = options.glossary is not None or options.consistent
        return select_system(self._manifest, options.system, needs_terms)

    def create_segments(
        self, lines: Sequence[SourceLine], glossary: Glossary | None
    ) -> list[SourceSegment]:
        """Return `lines` as segments that are constrained by `glossary`."""
        processor = self.resources.text_processor
        return [apply_glossary(line, glossary, processor) for line in lines]

    @pause_gc()
    def translate_lines(
        self, lines: Sequence[SourceLine], options: TranslationOptions
    ) -> list[SegmentResult]:
        """Translate the raw `lines` with `options`."""
        segments = self.create_segments(lines, options.glossary)
        return self.get_translator(options).translate_segments(segments, options)

    def mark_lines(self, lines: Sequence[str], glossary: Glossary | None) -> list["Marked"]:
        """Replace the terms of the raw `lines`, those of `glossary` first, by placeholders."""
        from hybridmt.translation.external_engine import mark_segments

        segments = self.create_segments(lines, glossary)
        return mark_segments(segments, self.token_translator.segmenter, self.term_finder)

    def restore_lines(self, rows: Sequence[tuple[str, "Marked"]]) -> list[Translation]:
        """Restore the terms in `rows`, each an external engine's output and its marked source."""
        from hybridmt.translation.external_engine import restore_line

        # An external engine's placeholders are filled as those of the `placeholder` system are.
        parameters = TunedParameters.from_json(self._manifest.get_tuned_parameters("placeholder"))
        weights = parameters.restoration_weights
        processor = self.resources.text_processor
        return [
            restore_line(line, marked, processor, self.resources.language_model, weights)
            for line, marked in rows
        ]

    def tokenize_lines(self, lines: Sequence[str]) -> list[str]:
        """Return the model's tokens for each of the raw source `lines`, joined by spaces."""
        tokenize_source = self.resources.text_processor.tokenize_source
        return [" ".join(tokenize_source(line).tokens) for line in lines]

    def detokenize_lines(self, rows: Sequence[tuple[str, str]]) -> list[str]:
        """Restore case and spacing in `rows`, each a line of target tokens and its raw source."""
        processor = self.resources.text_processor
        lines = []
        for target_line, source_line in rows:
            tokens = normalize_text(target_line).split()
            source = processor.tokenize_source(source_line)
            lines.append(join_surface_tokens(processor.restore_surface_tokens(tokens, source, {})))
        return lines
