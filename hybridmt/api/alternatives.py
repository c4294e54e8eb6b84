"""The next best translations of a line, from a model's phrase-based decoder."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt.api.model import Model
from hybridmt.smt.decoder import Decoder, Derivation, NBestList, SpanConstraints
from hybridmt.smt.settings import DecoderSettings
from hybridmt.systems.components import create_term_finder
from hybridmt.systems.phrase_based import PhraseBasedSystem
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.results import Translation

MAX_ALTERNATIVES = 100

_SYSTEM_NAME = "smt"


class Alternative(NamedTuple):
    """A `translation`, with the decoder's total `score` and `features` for its sentences."""

    translation: Translation
    score: float
    features: NDArray[np.float64]
    """In the order of `SmtModel.weight_vector`."""

    def can_replace(self, best: Translation) -> bool:
        """Return whether the translation differs from `best`, and fails no check that it passes."""
        accepted_checks = {failure.check for failure in best.failed_checks}
        return self.translation.translation != best.translation and all(
            failure.check in accepted_checks for failure in self.translation.failed_checks
        )


@dataclass
class _RankSelector:
    """A `PhraseTranslator` for one line, which returns the derivations at `rank` of `decoder`."""

    decoder: Decoder
    rank: int = 0
    nbest_lists: list[NBestList] = field(default_factory=list)

    def translate_sentences(
        self, sentences: Sequence[Sequence[str]], constraints: Sequence[SpanConstraints] = ()
    ) -> list[Derivation]:
        """Return each sentence's derivation at `rank`, or its last. Only the first call decodes."""
        self.nbest_lists = self.nbest_lists or self.decoder.decode_nbest_lists(
            sentences, constraints
        )
        return [nbest_list[index] for nbest_list, index in self.list_selected_entries()]

    def list_selected_entries(self) -> list[tuple[NBestList, int]]:
        """Return each sentence's n-best list, with the index that `rank` selects in it."""
        return [(entries, min(self.rank, len(entries) - 1)) for entries in self.nbest_lists]


class AlternativeFinder:
    """Lists the translations that the system `smt` of `model` ranks highest."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._decoders: dict[int, Decoder] = {}

    def find_alternatives(
        self, segment: SourceSegment, options: TranslationOptions, count: int
    ) -> list[Alternative]:
        """Return up to `count` distinct translations of `segment` with `options`, best first.

        They keep layout, protected spans and constraints, and are checked but not repaired. The
        list is empty if the model does not translate with the embedded decoder.
        """
        model = self._model
        if _SYSTEM_NAME not in model.systems or model.runtime.moses_bin:
            return []
        count = min(count, MAX_ALTERNATIVES)
        selector = _RankSelector(self._get_decoder(count))
        system = PhraseBasedSystem(selector, create_term_finder(model.resources))
        options = replace(options, system=_SYSTEM_NAME, flow=None)
        translator = copy(model.replica.get_translator(options))
        translator.token_translator = replace(
            translator.token_translator, get_system=lambda _: system
        )
        segments = model.replica.create_segments([segment], options.glossary)
        alternatives: dict[str, Alternative] = {}
        for selector.rank in range(count):
            job = translator.start_job(segments, options)
            translator.run_pass(job, 0, options)
            (result,) = translator.finish_job(job)
            entries = selector.list_selected_entries()
            if not isinstance(result, Translation) or all(i < selector.rank for _, i in entries):
                break
            score = sum(float(nbest_list.scores[index]) for nbest_list, index in entries)
            features = np.sum([nbest_list.features[index] for nbest_list, index in entries], axis=0)
            alternatives.setdefault(result.translation, Alternative(result, score, features))
        return list(alternatives.values())

    def _get_decoder(self, count: int) -> Decoder:
        """Return a decoder for lists of `count` entries. Only the latest one is kept."""
        if count not in self._decoders:
            settings = DecoderSettings(xml_input="exclusive", n_best=count, distinct=True)
            self._decoders = {count: Decoder(self._model.resources.smt_model, settings)}
        return self._decoders[count]
