"""The stages for out-of-vocabulary words: `guesses`, `guess-weights` and `smt-markup`."""

from collections.abc import Mapping
from pathlib import Path

from hybridmt.formats.phrase_table import PhraseTable, index_rows
from hybridmt.lm.model import LanguageModel
from hybridmt.oov.ensemble import OovWeights
from hybridmt.oov.index import DictionaryEntries, OovIndex, build_oov_index, read_dictionaries
from hybridmt.oov.singletons import learn_singleton_patterns
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.progress import ProgressCallback
from hybridmt.resources import layout
from hybridmt.storage.checksums import hash_key
from hybridmt.storage.json_files import write_json
from hybridmt.terms.scoring import TableLookup
from hybridmt.text.token_types import is_word

_MAX_TUNING_EXAMPLES = 500


def read_dictionary_entries(settings: TrainSettings) -> DictionaryEntries:
    """Return the entries of the dictionaries that `settings` names."""
    languages = settings.languages or ()
    return read_dictionaries(settings.dictionaries, settings.dictionary_encoding, languages)


def define_oov_index_stage(
    context: TrainingContext, table_stage: Stage, entries: DictionaryEntries
) -> Stage:
    """Return the stage that indexes the words of `table_stage` and of dictionary `entries`."""

    def build(directory: Path, _: ProgressCallback) -> None:
        table = PhraseTable(context.cache.get_path(table_stage))
        build_oov_index(directory, table, entries, threads=context.runtime.threads)

    entry_hashes = [hash_key(entries)] if entries else []
    return Stage("guesses", [table_stage, entry_hashes], build, "Indexing the parts of words")


def define_oov_weights_stage(context: TrainingContext, dev_stages: Mapping[str, Stage]) -> Stage:
    """Return the stage that tunes the OOV ensemble of `dev_stages` on the dev set's OOV words."""

    def build(directory: Path, _: ProgressCallback) -> None:
        get_path = context.cache.get_path
        table = PhraseTable(get_path(dev_stages["table"]))
        language_model = LanguageModel(get_path(dev_stages["lm"]) / layout.LANGUAGE_MODEL_FILE)
        index_directory = get_path(dev_stages["guesses"])
        index = OovIndex(index_directory, TableLookup(table), language_model, OovWeights())
        should_copy = index.create_candidate_finder().should_copy
        examples = [
            (word, reference)
            for source, reference in zip(*context.corpus.load_dev_corpora(), strict=True)
            for word in source
            if is_word(word) and not table.has_source(word) and not should_copy(word)
        ]
        weights = index.ensemble.tune_weights(examples[:_MAX_TUNING_EXAMPLES])
        write_json(directory / layout.OOV_WEIGHTS_FILE, weights.to_json())

    inputs = [dev_stages["guesses"], dev_stages["lm"]]
    return Stage("guess-weights", inputs, build, prerequisites=[dev_stages["table"]])


def define_singleton_stage(context: TrainingContext, alignment_stage: Stage) -> Stage:
    """Return the stage that learns singleton patterns from the corpus of `alignment_stage`."""

    def build(directory: Path, _: ProgressCallback) -> None:
        patterns = learn_singleton_patterns(context.load_aligned_corpus(alignment_stage))
        index_rows(patterns, directory / layout.SINGLETON_PATTERNS_DIRECTORY)

    return Stage("smt-markup", [alignment_stage], build, "Learning singleton patterns")
