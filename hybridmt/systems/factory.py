"""Creates a model's systems through the registry, and loads each network once."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from hybridmt.resources.layout import NETWORK_FILE
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.runtime.settings import Runtime
from hybridmt.systems.protocol import TokenSystem
from hybridmt.systems.registry import SYSTEMS
from hybridmt.systems.settings import BEST_PRESET, SpeedPreset, TunedParameters

# The modules of neural systems are imported on use, so that the Moses filters start faster.
if TYPE_CHECKING:
    from hybridmt.nmt.engine import NmtEngine
    from hybridmt.systems.encodings.protocol import SequenceEncoding
    from hybridmt.systems.neural import NeuralSystem
    from hybridmt.systems.reranking import RerankingSystem

SystemLoader = Callable[[ModelResources, Runtime, dict[str, Any]], TokenSystem]
"""Loads a phrase-based system, given its tuned parameters as JSON."""
EncodingLoader = Callable[
    [ModelResources, Runtime, TunedParameters, SpeedPreset], "SequenceEncoding"
]
"""Loads the encoding of a neural system."""


class SystemFactory:
    """Creates the systems whose data is in `resources`, to run on `runtime`."""

    def __init__(self, resources: ModelResources, runtime: Runtime) -> None:
        self.resources = resources
        self.runtime = runtime
        self._engines: dict[str, NmtEngine] = {}
        self._encodings: dict[tuple[object, ...], SequenceEncoding] = {}

    @pause_gc()
    def create_system(
        self,
        name: str,
        tuned_parameters: dict[str, Any],
        flow: str | None = None,
        preset: SpeedPreset = BEST_PRESET,
    ) -> TokenSystem:
        """Return the system `name` with the `tuned_parameters` that the manifest stores.

        For a neural system, `flow` overrides the tuned flow, and `preset` sets the search effort.
        """
        if not SYSTEMS[name].is_neural:
            load_system: SystemLoader = SYSTEMS[name].import_loader()
            return load_system(self.resources, self.runtime, tuned_parameters)
        parameters = TunedParameters.from_json(tuned_parameters)
        if flow:
            parameters = replace(parameters, flow=flow)
        system = self.create_neural_system(name, parameters, preset)
        return self.create_reranking_system(system) if parameters.flow == "rerank" else system

    def create_neural_system(
        self, name: str, parameters: TunedParameters, preset: SpeedPreset = BEST_PRESET
    ) -> "NeuralSystem":
        """Return the neural system `name`, which searches with `parameters` and `preset`."""
        from hybridmt.systems.neural import NeuralSystem

        return NeuralSystem(
            self.load_encoding(name, parameters, preset),
            partial(self._load_engine, name),
            self.resources.language_model,
            self.resources.candidate_finder,
            parameters,
            preset,
        )

    def create_reranking_system(self, system: "NeuralSystem") -> "RerankingSystem":
        """Return a system in which the network of `system` reranks phrase-based translations."""
        from hybridmt.systems.reranking import load_reranking_system

        return load_reranking_system(self.resources, self.runtime, system)

    def load_encoding(
        self, name: str, parameters: TunedParameters, preset: SpeedPreset = BEST_PRESET
    ) -> "SequenceEncoding":
        """Return the encoding of the neural system `name`, shared by all search settings."""
        key = name, parameters.encoding_key, preset.draft_settings, preset.alternative_count
        if key not in self._encodings:
            load_encoding: EncodingLoader = SYSTEMS[name].import_loader()
            self._encodings[key] = load_encoding(self.resources, self.runtime, parameters, preset)
        return self._encodings[key]

    @pause_gc()
    def _load_engine(self, name: str) -> "NmtEngine":
        from hybridmt.nmt.engine import load_engine

        if name not in self._engines:
            path = self.resources.get_stage_path(name) / NETWORK_FILE
            self._engines[name] = load_engine(path, self.runtime.device, self.runtime.threads)
        return self._engines[name]
