"""The stages `text` and `counts`: the corpus and dev set as token ids, and target word counts."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hybridmt.errors import InputError
from hybridmt.formats.corpus import read_unescaped_corpus, save_corpus
from hybridmt.pipeline.dev_selection import select_dev_pairs
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stages.corpus import ParallelText
from hybridmt.progress import ProgressCallback
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.resources.layout import TEXT_PROCESSOR_FILE
from hybridmt.runtime.process_pool import map_in_processes
from hybridmt.storage.array_store import ArrayStoreWriter
from hybridmt.storage.files import PathLike, read_lines, read_text_blocks, split_lines
from hybridmt.storage.json_files import write_json
from hybridmt.text.corpus import Corpus
from hybridmt.text.escaping import unescape_text
from hybridmt.text.processor import (
    PretokenizedTextProcessor,
    RawTextProcessor,
    tokenize_block,
    train_surface_models,
)
from hybridmt.text.tokenizer import to_model_token

_LINES_PER_JOB = 20_000
_SIDE_NAMES = ("source", "target")
_ESCAPED_CHARACTERS = "<>|[]'\""


def define_text_stage(
    training_text: ParallelText,
    dev_text: ParallelText | None,
    languages: tuple[str, str],
    settings: TrainSettings,
    threads: int,
) -> Stage:
    """Return the stage that tokenizes `training_text` and `dev_text` on `threads` cores.

    Without `dev_text`, the dev set is held out from the corpus by `settings.seed`.
    """
    tokenizer_languages = (None, None) if settings.is_pretokenized else languages

    def tokenize_pairs(text: ParallelText) -> tuple[list[Corpus], NDArray[np.bool_]]:
        """Return both sides' surface tokens without blank pairs, and the mask of the lines used."""
        source, target = (
            tokenize_file(path, language, text.encoding, threads)
            for path, language in zip(text.paths, tokenizer_languages, strict=True)
        )
        is_used = (source.sentence_lengths > 0) & (target.sentence_lengths > 0)
        if not is_used.any():
            raise InputError(
                f"{text.paths[0]} and {text.paths[1]} hold no pair with text on both sides"
            )
        return [source.select_sentences(is_used), target.select_sentences(is_used)], is_used

    def build(directory: Path, _: ProgressCallback) -> None:
        surface_corpora, is_line_used = tokenize_pairs(training_text)
        convert_token = _write_text_processor(directory, surface_corpora, languages, settings)
        corpora = [corpus.map_words(convert_token) for corpus in surface_corpora]
        if dev_text:
            is_held_out = np.zeros(len(corpora[0]), bool)
            dev_corpora, is_dev_line = tokenize_pairs(dev_text)
        else:
            is_held_out, is_dev = select_dev_pairs(corpora[0], settings.seed)
            dev_corpora = [corpus.select_sentences(is_dev) for corpus in surface_corpora]
            is_dev_line = is_line_used.copy()
            is_dev_line[is_line_used] = is_dev
        dev_origin = dev_text or training_text
        store = ArrayStoreWriter(directory)
        for index, name in enumerate(_SIDE_NAMES):
            save_corpus(corpora[index], directory / name)
            save_corpus(dev_corpora[index].map_words(convert_token), directory / f"dev-{name}")
            lines = read_lines(dev_origin.paths[index], dev_origin.encoding)
            store.write_words(f"dev_{name}", list(compress(lines, is_dev_line)))
        store.write_array("kept", is_line_used)
        store.write_array("held_out", is_held_out)
        store.write_header()

    hashes = [text.hashes for text in (training_text, dev_text) if text]
    seed = None if dev_text else settings.seed
    return Stage("text", [hashes, languages, settings.is_pretokenized, seed], build, "Tokenizing")


def define_counts_stage(text: ParallelText) -> Stage:
    """Return the stage that counts the lower-cased, space-separated chunks of the target `text`.

    The frequencies of a scorer's own tokens can be derived from those counts.
    """

    def build(directory: Path, _: ProgressCallback) -> None:
        counts = Counter[str]()
        for block in read_text_blocks(text.paths[1], text.encoding):
            counts.update(block.lower().split())
        store = ArrayStoreWriter(directory)
        store.write_words("chunks", list(counts))
        store.write_array("counts", np.array(list(counts.values()), np.int64))
        store.write_header()

    return Stage("counts", [text.hashes[1]], build)


def tokenize_file(path: PathLike, language: str | None, encoding: str, threads: int) -> Corpus:
    """Return the surface tokens of `path`, raw text in `language` and `encoding`.

    If `language` is None, the text is tokenized already. `threads` bounds the worker processes.
    """
    if language is None:
        return read_unescaped_corpus(path, encoding)
    lines = chain.from_iterable(map(split_lines, read_text_blocks(path, encoding)))
    blocks = iter(lambda: list(islice(lines, _LINES_PER_JOB)), [])
    return Corpus.from_text(map_in_processes(partial(tokenize_block, language), blocks, threads))


def describe_corpus(corpus: TokenizedCorpus, has_dev_files: bool) -> str:
    """Return a sentence on the size of `corpus`, and on its dev set unless `has_dev_files`."""
    clauses = [f"{corpus.is_line_used.sum():,} pairs"]
    if not corpus.is_line_used.all():
        clauses.append(f"skipped {(~corpus.is_line_used).sum():,} with a blank side")
    if corpus.is_held_out.any():
        dev_count = len(corpus.load_dev_corpora()[0])
        clauses.append(
            f"{corpus.is_held_out.sum():,} are held out, of which {dev_count:,} are the dev set"
        )
    elif not has_dev_files:
        clauses.append("too few to hold any out, so dev BLEU is measured on the training data")
    return "; ".join(clauses) + "."


def _write_text_processor(
    directory: Path,
    surface_corpora: list[Corpus],
    languages: tuple[str, str],
    settings: TrainSettings,
) -> Callable[[str], str]:
    """Learn and store the text processor, and return its map from surface to model tokens."""
    if settings.is_pretokenized:
        processor = PretokenizedTextProcessor(_is_mostly_escaped(surface_corpora))
        write_json(directory / TEXT_PROCESSOR_FILE, processor.to_json())
        return processor.to_model_token
    raw_processor = RawTextProcessor(languages, *train_surface_models(surface_corpora[1]))
    write_json(directory / TEXT_PROCESSOR_FILE, raw_processor.to_json())
    return to_model_token


def _is_mostly_escaped(corpora: list[Corpus]) -> bool:
    """Return whether `corpora` have at least as many escaped special characters as bare ones."""
    escaped_count = 0
    bare_count = 0
    for corpus in corpora:
        for word, count in zip(corpus.vocabulary.words, corpus.word_counts.tolist(), strict=True):
            if unescape_text(word) != word:
                escaped_count += count
            if any(character in word for character in _ESCAPED_CHARACTERS):
                bare_count += count
    return escaped_count >= bare_count
