"""The options of one translation call."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hybridmt.errors import InputError
from hybridmt.storage.files import PathLike
from hybridmt.systems.settings import FLOWS, SPEED_PRESETS, SpeedPreset
from hybridmt.terms.glossary import Glossary

MAX_BEAM_SIZE = 100


@dataclass(frozen=True)
class TranslationOptions:
    """How to translate. Raises `InputError` on a value that no model accepts."""

    system: str | None = None
    """If None, the system that did best on the dev set."""
    glossary: Glossary | None = None
    consistent: bool = False
    """Whether the lines are one document, in which each term keeps one translation."""
    flow: str | None = None
    """One of `FLOWS`. If None, the flow that did best on the dev set."""
    speed: str = "best"
    """The name of one of `SPEED_PRESETS`."""
    beam: int | None = None
    """A network's beam size. If None, that of the speed preset."""
    keep_numbers: bool = False
    """Whether numbers stay as typed, instead of being written in the target language's format."""
    nbest_size: int = 1
    """The maximum number of hypotheses that a network returns for a sentence."""
    memories: Sequence[PathLike] = ()
    """Files of stored translations, in the formats of a corpus. They outrank the model's own."""
    use_model_memory: bool = True
    """Whether the model's corpus and updates serve as a translation memory."""
    memory_encoding: str = "utf-8"
    """The encoding of those `memories` that do not declare their own."""

    def __post_init__(self) -> None:
        if isinstance(self.memories, str | os.PathLike):
            raise InputError("memories must be a list of files, not one path; pass [path]")
        if self.flow not in (None, *FLOWS):
            raise InputError(f"there is no flow {self.flow!r}; use {' or '.join(FLOWS)}")
        if self.speed not in SPEED_PRESETS:
            raise InputError(f"there is no speed {self.speed!r}; use {' or '.join(SPEED_PRESETS)}")
        if self.beam is not None and not 1 <= self.beam <= MAX_BEAM_SIZE:
            raise InputError(f"--beam is {self.beam}; use 1 to {MAX_BEAM_SIZE}")

    @property
    def speed_preset(self) -> SpeedPreset:
        """The preset that `speed` names, with `nbest_size`, and with `beam` if that is set."""
        preset = SPEED_PRESETS[self.speed]
        return replace(preset, beam_size=self.beam or preset.beam_size, nbest_size=self.nbest_size)
