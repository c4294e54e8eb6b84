"""The data of a model, loaded from its stages on first use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from hybridmt.errors import InputError, ModelError
from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.lm.model import LanguageModel
from hybridmt.oov.ensemble import OovWeights
from hybridmt.oov.index import OovIndex
from hybridmt.oov.table_coverage import TableCoverage
from hybridmt.resources import layout
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.smt.model import SmtModel
from hybridmt.storage.checksums import verify_checksums
from hybridmt.storage.files import PathLike, read_lines
from hybridmt.storage.json_files import read_json
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.terms.scoring import TableLookup
from hybridmt.terms.settings import TermSettings
from hybridmt.text.processor import TextProcessor
from hybridmt.text.subwords import validate_bpe_codes
from hybridmt.text.token_types import is_word


class ModelResources:
    """Loads data from `stage_directories`, which maps each stage's name to its directory.

    With `verify`, a stage's checksums are verified when the stage is first used.
    """

    def __init__(self, stage_directories: Mapping[str, Path], *, verify: bool = False) -> None:
        self.stage_directories = stage_directories
        self._unverified_stages = set(stage_directories) if verify else set()
        self._tables: dict[Path, PhraseTable] = {}

    def get_stage_path(self, stage: str) -> Path:
        """Return the directory of `stage`. Raises `ModelError` if it is missing or corrupt."""
        if stage not in self.stage_directories:
            raise ModelError(f"the model lacks its {stage} stage; train it again")
        if stage in self._unverified_stages:
            verify_checksums(self.stage_directories[stage])
            self._unverified_stages.discard(stage)
        return self.stage_directories[stage]

    def add_dictionaries(
        self, paths: Sequence[PathLike], encoding: str, languages: Sequence[str], threads: int
    ) -> "ModelResources":
        """Return a copy whose OOV index also holds the dictionaries at `paths`.

        They are read in `encoding`, and their headers may name the two `languages`. Indexing
        uses `threads` cores.
        """
        resources = ModelResources(self.stage_directories)
        resources._unverified_stages = self._unverified_stages
        resources.oov_index = self.oov_index.add_dictionaries(
            paths, encoding, languages, threads=threads
        )
        return resources

    @cached_property
    def corpus(self) -> TokenizedCorpus:
        """The tokenized training corpus and dev set."""
        return TokenizedCorpus(self.get_stage_path("text"))

    @property
    def text_processor(self) -> TextProcessor:
        """Converts between raw text and the model's tokens."""
        return self.corpus.text_processor

    @cached_property
    def has_corpus(self) -> bool:
        """Whether the model was trained on any words. One that only wraps a base was not."""
        return any(map(is_word, self.corpus_statistics.source.ngram_index.corpus.vocabulary))

    def load_aligned_corpus(self) -> AlignedCorpus:
        """Return the word-aligned training pairs, without the held-out ones."""
        return self.corpus.load_aligned(self.get_stage_path("alignment"), with_held_out=False)

    def open_table(self, directory: PathLike) -> PhraseTable:
        """Return the phrase table in `directory`, which is opened only once."""
        path = Path(directory).resolve()
        if path not in self._tables:
            self._tables[path] = PhraseTable(directory)
        return self._tables[path]

    @cached_property
    def phrase_table(self) -> PhraseTable:
        """The first phrase table."""
        return self.open_table(self.get_stage_path("table"))

    @cached_property
    def table_coverage(self) -> TableCoverage:
        """The vocabulary of all phrase tables; an imported Moses model may have several."""
        tables = [self.phrase_table]
        for stage in self.stage_directories:
            if stage.startswith("table") and stage != "table":
                tables.append(self.open_table(self.get_stage_path(stage)))
        return TableCoverage(tables)

    @cached_property
    def language_model(self) -> LanguageModel:
        """The first target language model."""
        return LanguageModel(self.get_stage_path("lm") / layout.LANGUAGE_MODEL_FILE)

    @cached_property
    def corpus_statistics(self) -> CorpusStatistics:
        """The n-gram indexes, vocabularies and stop words of both languages."""
        return CorpusStatistics.load(self.get_stage_path("terms"))

    @cached_property
    def term_settings(self) -> TermSettings:
        """The term settings that training was given."""
        return TermSettings(**read_json(self.get_stage_path("terms") / layout.TERM_SETTINGS_FILE))

    @cached_property
    def bpe_codes(self) -> str:
        """The BPE merges, in subword-nmt's format."""
        path = self.get_stage_path("subwords") / layout.BPE_CODES_FILE
        return validate_bpe_codes(read_lines(path), path)

    @cached_property
    def oov_index(self) -> OovIndex:
        """The dictionaries and sublexical models for words that the phrase table lacks."""
        weights_path = self.get_stage_path("guess-weights") / layout.OOV_WEIGHTS_FILE
        return OovIndex(
            self.get_stage_path("guesses"),
            TableLookup(self.phrase_table),
            self.language_model,
            OovWeights.from_json(read_json(weights_path)),
        )

    @cached_property
    def candidate_finder(self) -> CandidateFinder:
        """The cached look-up of a source phrase's translations in the table and the OOV index."""
        return self.oov_index.create_candidate_finder(self.corpus_statistics.copy_rates)

    @cached_property
    def external_moses_paths(self) -> tuple[Path, Path] | None:
        """The moses.ini and working directory of a model that only a real Moses can run."""
        path = self.get_stage_path("smt") / layout.EXTERNAL_MOSES_FILE
        if not path.exists():
            return None
        record = read_json(path)
        return Path(record["ini"]), Path(record["directory"])

    @cached_property
    def smt_model(self) -> SmtModel:
        """The phrase-based model. Raises `InputError` if only a real Moses can run it."""
        if self.external_moses_paths:
            raise InputError(
                f"this model uses {self.external_moses_paths[0]} through a real Moses;"
                " name that program with --moses-bin"
            )
        # The decoder opens these stages' files by the paths in smt.json, so verify them here.
        for stage in self.stage_directories:
            if stage.startswith(("table", "lm")):
                self.get_stage_path(stage)
        return SmtModel.load(self.get_stage_path("smt") / layout.SMT_MODEL_FILE)
