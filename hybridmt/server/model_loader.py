"""Keeps a model open, and opens it again when it is retrained or its glossary is edited."""

import gc
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

from hybridmt.api.alternatives import AlternativeFinder
from hybridmt.api.files import create_word_aligner
from hybridmt.api.model import Model
from hybridmt.documents.settings import FileSettings
from hybridmt.documents.word_alignment import WordAligner
from hybridmt.runtime.garbage_collection import freeze_startup_objects
from hybridmt.server.logs import LOGGER
from hybridmt.storage.checksums import get_file_state
from hybridmt.terms.glossary import Glossary
from hybridmt.text.variants import make_match_key

ModelOpener = Callable[[], tuple[Model, FileSettings]]
"""Opens the current version of the model, and returns it with the settings for all requests."""

GlossaryTerms = tuple[tuple[str, str], ...]
"""The source and the target of each glossary entry in a request."""

_MAX_CACHED_GLOSSARIES = 4
_WARM_UP_LINES = ["Test 1."]


@dataclass(frozen=True)
class LoadedModel:
    """An open `model`, with the `settings` that apply to it."""

    model: Model
    settings: FileSettings

    @cached_property
    def word_aligner(self) -> WordAligner:
        """Aligns the words of the model's translations."""
        return create_word_aligner(self.model)

    @cached_property
    def alternative_finder(self) -> AlternativeFinder:
        """Lists the model's next best translations."""
        return AlternativeFinder(self.model)

    @cached_property
    def get_settings(self) -> Callable[[GlossaryTerms], FileSettings]:
        """A cached function that returns `settings` with a request's terms in the glossary."""
        return lru_cache(_MAX_CACHED_GLOSSARIES)(partial(_add_glossary_terms, self.settings))


def _add_glossary_terms(settings: FileSettings, terms: GlossaryTerms) -> FileSettings:
    """Return `settings` with `terms` in its glossary, in place of any entries for their sources."""
    if not terms:
        return settings
    keys = {make_match_key(source) for source, _ in terms}
    entries = settings.glossary.entries if settings.glossary else ()
    other_entries = [entry for entry in entries if make_match_key(entry.source) not in keys]
    return replace(settings, glossary=Glossary([*terms, *other_entries]))


class ModelLoader:
    """Holds the result of `open_model` as `current`, until one of `watched_paths` changes."""

    def __init__(self, open_model: ModelOpener, watched_paths: Sequence[Path]) -> None:
        self._open_model = open_model
        self._watched_paths = watched_paths
        self._file_states = self._read_file_states()
        self.current = self._load_model()
        self.is_stale = False
        """Whether the files have changed but could not be loaded."""

    def close(self) -> None:
        """Close the current model."""
        self.current.model.close()

    def reload_if_changed(self) -> None:
        """Replace `current` if a watched file has changed. If loading fails, keep the old one."""
        file_states = self._read_file_states()
        if file_states == self._file_states:
            return
        self._file_states = file_states
        try:
            loaded_model = self._load_model()
        except Exception as error:
            self.is_stale = True
            LOGGER.error(
                "The changed model or glossary cannot be loaded (%s), so the previous one stays in"
                " use; 'hybridmt translate' with the same options reports the cause.",
                type(error).__name__,
            )
            return
        self.close()
        self.current, self.is_stale = loaded_model, False
        # Opening a model freezes all live objects, which included the previous model's cycles.
        with freeze_startup_objects():
            gc.unfreeze()
            gc.collect()
        LOGGER.info("Reloaded the model.")

    def _load_model(self) -> LoadedModel:
        """Open the model and translate a line, so that no request waits for lazy loading."""
        model, settings = self._open_model()
        try:
            model.translate_lines(_WARM_UP_LINES, settings.to_translation_options())
        except BaseException:
            model.close()
            raise
        return LoadedModel(model, settings)

    def _read_file_states(self) -> dict[Path, object]:
        """Return the state of each watched file that exists."""
        states: dict[Path, object] = {}
        for path in self._watched_paths:
            with suppress(OSError):
                states[path] = get_file_state(path)
        return states
