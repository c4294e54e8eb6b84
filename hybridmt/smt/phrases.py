"""Estimates phrase, reordering and lexical tables from a word-aligned corpus."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from hybridmt._native.extraction import PhraseBatch, PhraseIndex
from hybridmt._native.strings import StringInterner
from hybridmt.errors import InputError
from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.formats.phrase_table import PhraseTable, PhraseTableBuilder
from hybridmt.progress import ProgressCallback, ignore_progress
from hybridmt.storage.atomic import create_atomically
from hybridmt.storage.files import PathLike
from hybridmt.storage.outputs import create_protected_output
from hybridmt.storage.temporary import create_temporary_directory
from hybridmt.text.corpus import Corpus

DEFAULT_MAX_PHRASE_LENGTH = 7
DEFAULT_DISCOUNT = 0.7
"""The absolute discount for the tables of trained models. Moses-compatible tables have none."""

_MAX_PHRASE_TOKENS = 20  # Moses's decoder looks up no longer phrase by default
_SUFFIXES_PER_BATCH = 50_000
_PENDING_BATCHES_PER_THREAD = 4
_TRANSLATION_SCORE_COUNT = 4
_REORDERING_SCORE_COUNT = 6
_MOSES_TABLE_FILES = ("phrase-table.gz", "reordering-table.gz", "lex.f2e", "lex.e2f")


def extract_phrase_table(
    corpus: AlignedCorpus,
    directory: PathLike,
    *,
    max_length: int = DEFAULT_MAX_PHRASE_LENGTH,
    discount: float = 0.0,
    query: Corpus | None = None,
    entry_limit: int = 0,
    threads: int = 1,
    report_progress: ProgressCallback = ignore_progress,
) -> PhraseTable:
    """Extract the phrase pairs of `corpus` into a memory-mapped table in `directory`.

    Pairs have up to `max_length` tokens on each side and are consistent with the word alignment
    (Koehn, Och and Marcu 2003). Each also gets `wbe-msd-bidirectional-fe` reordering scores.
    `discount` is subtracted from each pair's count in p(f|e) and p(e|f), which lowers the
    probabilities of rare pairs (Foster, Kuhn and Johnson 2006); with 0 the scores equal Moses's
    defaults. `report_progress` receives the completed fraction after each batch. The table does
    not depend on the number of `threads`.

    A table that serves only to translate the source text `query` omits other phrases, except those
    that `extract_table_lexicon` reads. Unless `entry_limit` is 0, an entry is omitted if its source
    phrase has that many more frequent ones.
    """
    if not 1 <= max_length <= _MAX_PHRASE_TOKENS:
        raise InputError(
            f"max_length={max_length} is out of range; specify a phrase length of 1 to"
            f" {_MAX_PHRASE_TOKENS} tokens"
        )
    suffix_count = len(corpus.source.tokens)
    query_tokens = None
    if query is not None:
        vocabulary = corpus.source.vocabulary
        query_tokens = vocabulary.encode_words(query.vocabulary.words, len(vocabulary))[
            query.tokens
        ]
        suffix_count += len(query_tokens) - 1
    with create_atomically(directory) as temporary_path:
        builder = PhraseTableBuilder(
            temporary_path, corpus.target.vocabulary.words, _TRANSLATION_SCORE_COUNT
        )
        source_vocabulary = StringInterner(corpus.source.vocabulary.words)

        def extract_batches() -> Iterator[None]:
            index = PhraseIndex(corpus.create_bitext(), max_length, query_tokens)
            create_batch = partial(PhraseBatch, index, source_vocabulary, discount, entry_limit)
            jobs = [
                partial(create_batch, length, rank, _SUFFIXES_PER_BATCH)
                for length in range(1, max_length + 1)
                for rank in range(0, suffix_count, _SUFFIXES_PER_BATCH)
            ]
            for completed_count, batch in enumerate(_run_in_threads(jobs, threads), 1):
                batch.append_blocks(builder.writer)
                report_progress(completed_count / len(jobs), "")
                yield

        builder.write_cells(extract_batches())
        builder.build_index(max_length, _REORDERING_SCORE_COUNT)
    return PhraseTable(directory)


def _run_in_threads(
    jobs: Iterable[Callable[[], PhraseBatch]], threads: int
) -> Iterator[PhraseBatch]:
    """Yield the result of each of `jobs`, in order and with bounded read-ahead, on `threads`."""
    if threads == 1:
        yield from (job() for job in jobs)
        return
    with ThreadPoolExecutor(threads) as pool:
        futures = map(pool.submit, jobs)
        pending = deque(islice(futures, _PENDING_BATCHES_PER_THREAD * threads))
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(futures, 1))


def write_moses_tables(
    corpus: AlignedCorpus,
    directory: PathLike,
    *,
    max_length: int = DEFAULT_MAX_PHRASE_LENGTH,
    overwrite: bool = False,
) -> None:
    """Write to `directory` the tables that steps 4 to 7 of Moses's training build from `corpus`.

    These are phrase-table.gz and reordering-table.gz, with phrases of up to `max_length` tokens,
    and lex.f2e and lex.e2f. Unless `overwrite` is true, raises InputError before any work if one of
    the files exists and is not the unedited output of an earlier run.
    """
    with ExitStack() as stack:
        phrase_path, reordering_path, f2e_path, e2f_path = (
            stack.enter_context(create_protected_output(Path(directory, name), overwrite=overwrite))
            for name in _MOSES_TABLE_FILES
        )
        with create_temporary_directory(directory) as scratch_directory:
            table = extract_phrase_table(corpus, scratch_directory / "table", max_length=max_length)
            table.write_text(phrase_path, reordering_path)
        _write_lexical_tables(corpus, f2e_path, e2f_path)


def _write_lexical_tables(corpus: AlignedCorpus, f2e_path: Path, e2f_path: Path) -> None:
    """Write sorted lines `e f p(e|f)` to `f2e_path`, and lines `f e p(f|e)` to `e2f_path`."""
    id_pairs, probabilities = corpus.create_bitext().estimate_lexicon()
    source_words, target_words = (
        [word or "NULL" for word in vocabulary.decode_ids(id_pairs[:, column].tolist())]
        for column, vocabulary in enumerate((corpus.source.vocabulary, corpus.target.vocabulary))
    )
    for path, words, conditions, column in (
        (e2f_path, source_words, target_words, 0),
        (f2e_path, target_words, source_words, 1),
    ):
        rows = zip(words, conditions, probabilities[:, column].tolist(), strict=True)
        lines = sorted(
            f"{word} {condition} {probability:.7f}\n".encode()
            for word, condition, probability in rows
        )
        with path.open("wb") as file:
            file.writelines(lines)
