"""The `text` stage of a model: its tokenized corpus, dev set and text processor."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hybridmt.formats.alignment import AlignedCorpus, Alignment
from hybridmt.formats.corpus import load_corpus
from hybridmt.resources.layout import TEXT_PROCESSOR_FILE
from hybridmt.storage.array_store import ArrayStore
from hybridmt.storage.json_files import create_corruption_error, read_json
from hybridmt.text.corpus import Corpus
from hybridmt.text.processor import TextProcessor, load_text_processor


@dataclass(frozen=True)
class TokenizedCorpus:
    """Reads the `text` stage in `directory`."""

    directory: Path

    @cached_property
    def text_processor(self) -> TextProcessor:
        """Converts between raw text and this corpus's tokens."""
        path = self.directory / TEXT_PROCESSOR_FILE
        try:
            return load_text_processor(read_json(path))
        except (KeyError, TypeError):
            raise create_corruption_error(path) from None

    def load_corpora(self) -> tuple[Corpus, Corpus]:
        """Return the source and the target of all training pairs, the held-out ones included."""
        return load_corpus(self.directory / "source"), load_corpus(self.directory / "target")

    def load_dev_corpora(self) -> tuple[Corpus, Corpus]:
        """Return the source and the target of the dev set."""
        source = load_corpus(self.directory / "dev-source")
        return source, load_corpus(self.directory / "dev-target")

    def load_aligned(self, alignment_directory: Path, *, with_held_out: bool) -> AlignedCorpus:
        """Return the training pairs with the word links stored in `alignment_directory`.

        The pairs that are held out for the dev set are included only if `with_held_out` is true.
        """
        corpus = AlignedCorpus(*self.load_corpora(), Alignment.load(alignment_directory))
        if with_held_out or not self.is_held_out.any():
            return corpus
        return corpus.select_sentences(~self.is_held_out)

    def read_dev_lines(self) -> tuple[list[str], list[str]]:
        """Return the raw source and target lines of the dev set."""
        store = ArrayStore(self.directory)
        return store.read_words("dev_source"), store.read_words("dev_target")

    @cached_property
    def is_line_used(self) -> NDArray[np.bool_]:
        """For each line of the training files, whether it has text on both sides."""
        return ArrayStore(self.directory).map_array("kept")

    @cached_property
    def is_held_out(self) -> NDArray[np.bool_]:
        """For each training pair, whether it is withheld from all that is evaluated on dev."""
        return ArrayStore(self.directory).map_array("held_out")
