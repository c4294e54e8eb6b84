"""The steps of phrase-based training one by one, on files of tokenized text.

In every function, `encoding` is that of the input files.
"""

import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus, Alignment, read_alignment
from hybridmt.formats.arpa import write_arpa
from hybridmt.formats.corpus import read_corpus, read_parallel
from hybridmt.lm.estimation import DEFAULT_LM_ORDER, estimate_language_model
from hybridmt.ngrams.index import NgramIndex, PhraseStats
from hybridmt.pipeline.settings import require_valid_seed
from hybridmt.smt.align import align_corpus
from hybridmt.smt.phrases import DEFAULT_MAX_PHRASE_LENGTH, write_moses_tables
from hybridmt.smt.symmetrize import DEFAULT_HEURISTIC, symmetrize_alignments
from hybridmt.storage.files import PathLike, require_equal_line_counts
from hybridmt.text.characters import normalize_text
from hybridmt.text.escaping import escape_reserved_token


def open_index(corpus: PathLike, max_length: int, encoding: str = "utf-8") -> NgramIndex:
    """Index the phrases of up to `max_length` words in the file `corpus`.

    If `corpus` is a directory, open the index that was saved there.
    """
    if Path(corpus).is_dir():
        return NgramIndex.load(corpus)
    return NgramIndex.from_corpus(read_corpus(corpus, encoding), max_length)


def phrase_stats(index: NgramIndex, phrases: Sequence[str]) -> list[PhraseStats]:
    """Return the frequency and branching entropies in `index` of the space-separated `phrases`."""
    phrases_by_length: defaultdict[int, dict[int, list[str]]] = defaultdict(dict)
    for position, phrase in enumerate(phrases):
        words = normalize_text(phrase).split()
        if words:
            phrases_by_length[len(words)][position] = words
    statistics = [PhraseStats(0, 0.0, 0.0)] * len(phrases)
    for length, group in phrases_by_length.items():
        tokens = (escape_reserved_token(word) for words in group.values() for word in words)
        word_ids = index.corpus.vocabulary.encode_words(tokens)
        counts, entropies = index.look_up_phrases(np.reshape(word_ids, (-1, length)))
        for position, count, pair in zip(group, counts.tolist(), entropies.tolist(), strict=True):
            statistics[position] = PhraseStats(count, *pair)
    return statistics


def align_files(
    source: PathLike,
    target: PathLike,
    heuristic: str = DEFAULT_HEURISTIC,
    *,
    seed: int = 1,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Alignment:
    """Align the words of `source` and `target` in both directions, and symmetrize by `heuristic`.

    `seed` is for the sampler. `threads` defaults to all cores, and does not change the result.
    """
    require_valid_seed(seed)
    forward, reverse = align_corpus(*read_parallel(source, target, encoding), seed, threads=threads)
    return symmetrize_alignments(forward, reverse, heuristic)


def symmetrize_files(
    forward: PathLike,
    reverse: PathLike,
    heuristic: str = DEFAULT_HEURISTIC,
    *,
    encoding: str = "utf-8",
) -> Alignment:
    """Combine the links in `forward` and `reverse`, both with the source first, by `heuristic`."""
    forward_links = read_alignment(forward, encoding)
    reverse_links = read_alignment(reverse, encoding)
    require_equal_line_counts(forward, len(forward_links), reverse, len(reverse_links))
    return symmetrize_alignments(forward_links, reverse_links, heuristic)


def read_aligned_corpus(
    source: PathLike, target: PathLike, alignment: PathLike, encoding: str = "utf-8"
) -> AlignedCorpus:
    """Read the pairs in `source` and `target` with their links in `alignment`."""
    source_corpus, target_corpus = read_parallel(source, target, encoding)
    links = read_alignment(alignment, encoding)
    require_equal_line_counts(source, len(source_corpus), alignment, len(links))
    links.require_links_in_range(source_corpus, target_corpus, alignment)
    return AlignedCorpus(source_corpus, target_corpus, links)


def extract_files(
    source: PathLike,
    target: PathLike,
    alignment: PathLike,
    directory: PathLike,
    *,
    max_length: int = DEFAULT_MAX_PHRASE_LENGTH,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> None:
    """Extract the phrases of up to `max_length` words from `source`, `target` and `alignment`.

    Writes phrase-table.gz, reordering-table.gz, lex.f2e and lex.e2f to `directory`. A file that
    hybridmt did not write, or that was edited since, is replaced only with `overwrite`.
    """
    corpus = read_aligned_corpus(source, target, alignment, encoding)
    write_moses_tables(corpus, directory, max_length=max_length, overwrite=overwrite)


def estimate_file(
    text: PathLike,
    arpa: io.BufferedIOBase,
    order: int = DEFAULT_LM_ORDER,
    *,
    encoding: str = "utf-8",
) -> None:
    """Estimate a Kneser-Ney model of `order` from the file `text`, and write it to `arpa`."""
    write_arpa(estimate_language_model(read_corpus(text, encoding), order), arpa)
