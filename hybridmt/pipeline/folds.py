"""The folds of a training corpus, each with a phrase-based model that has not seen its pairs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.oov.index import build_oov_index
from hybridmt.resources.layout import LANGUAGE_MODEL_FILE, SMT_MODEL_FILE
from hybridmt.smt.from_ini import build_untuned_model
from hybridmt.smt.model import SmtModel
from hybridmt.smt.phrases import DEFAULT_DISCOUNT, extract_phrase_table
from hybridmt.smt.training import train_language_model
from hybridmt.terms.corpus_statistics import BoolMask

_FOLD_COUNTS = (6, 3, 2)
_MAX_TOTAL_TOKENS = 100_000_000
"""The limit on the target tokens that the models of all folds are built from, if two allow it."""
_MIN_RUNS_PER_FOLD = 50
_MAX_RUN_LINES = 400
_ENTRY_LIMIT = 40
"""The most frequent translations of a phrase that a fold's table keeps. A draft uses far fewer."""


def choose_fold_count(token_count: int) -> int:
    """Return the number of folds for a corpus of `token_count` target tokens."""
    counts = (count for count in _FOLD_COUNTS if (count - 1) * token_count <= _MAX_TOTAL_TOKENS)
    return next(counts, _FOLD_COUNTS[-1])


@dataclass(frozen=True)
class Fold:
    """The fold `index` of `count`, whose model is stored in `directory`."""

    index: int
    count: int
    directory: Path

    def select_pairs(self, is_training: BoolMask) -> BoolMask:
        """Return which of the pairs that are `is_training` are in this fold.

        A fold consists of runs of lines, so the words that only one document has are unknown.
        """
        run_length = int(is_training.sum()) // (_MIN_RUNS_PER_FOLD * self.count)
        run_length = min(max(run_length, 1), _MAX_RUN_LINES)
        fold_indices = (np.cumsum(is_training) - 1) // run_length % self.count
        is_in_fold: BoolMask = is_training & (fold_indices == self.index)
        return is_in_fold

    def build_stages(
        self,
        corpus: AlignedCorpus,
        is_training: BoolMask,
        tuned_model_path: Path | None,
        threads: int,
    ) -> dict[str, Path]:
        """Return the directories of this fold's "table", "lm", "guesses" and "smt" stages.

        Missing ones are built from the other folds' pairs of `corpus` that are `is_training`. The
        table serves only this fold's sentences. The weights are those at `tuned_model_path`, or
        else untuned. Of concurrent callers, one builds the table, on `threads` cores, and another
        the language model.
        """
        from filelock import FileLock, Timeout

        is_in_fold = self.select_pairs(is_training)
        is_included = is_training & ~is_in_fold
        if not is_included.any():
            is_included = is_training
        directories = {name: self.directory / name for name in ("table", "lm", "guesses", "smt")}
        model_files = directories["table"], directories["lm"] / LANGUAGE_MODEL_FILE

        def build_table_and_index() -> None:
            table = extract_phrase_table(
                corpus.select_sentences(is_included),
                directories["table"],
                discount=DEFAULT_DISCOUNT,
                query=corpus.source.select_sentences(is_in_fold),
                entry_limit=_ENTRY_LIMIT,
                threads=threads,
            )
            build_oov_index(directories["guesses"], table, [], threads=threads)

        def build_language_model() -> None:
            train_language_model(corpus.target.select_sentences(is_included), model_files[1])

        def save_model() -> None:
            if tuned_model_path:
                model = SmtModel.load(tuned_model_path).with_files(*model_files)
            else:
                model = build_untuned_model(*model_files)
            model.save(directories["smt"] / SMT_MODEL_FILE)

        def build_once(name: str, build: Callable[[], None], timeout_seconds: float = -1) -> None:
            with FileLock(self.directory / f"{name}.lock", timeout_seconds):
                if not directories[name].exists():
                    directories[name].mkdir()
                    build()

        self.directory.mkdir(exist_ok=True)
        with suppress(Timeout):
            build_once("guesses", build_table_and_index, timeout_seconds=0)
        build_once("lm", build_language_model)
        build_once("guesses", build_table_and_index)
        build_once("smt", save_model)
        return directories
