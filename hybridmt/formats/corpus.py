"""Tokenized corpora as text files and as array stores."""

from pathlib import Path

from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.files import PathLike, read_text_blocks, require_equal_line_counts
from hybridmt.text.characters import normalize_text
from hybridmt.text.corpus import Corpus, Vocabulary
from hybridmt.text.escaping import escape_reserved_token


def read_unescaped_corpus(path: PathLike, encoding: str = "utf-8") -> Corpus:
    """Read the tokenized text `path` in `encoding`, normalized to NFC but without escaping.

    Any whitespace or control character separates tokens.
    """
    corpus = Corpus.from_text(read_text_blocks(path, encoding))
    # Checking the vocabulary is far cheaper than normalizing the text, which seldom needs it.
    vocabulary_text = "\n".join(corpus.vocabulary.words)
    if normalize_text(vocabulary_text) == vocabulary_text:
        return corpus
    return Corpus.from_text(normalize_text(" ".join(sentence)) + "\n" for sentence in corpus)


def read_corpus(path: PathLike, encoding: str = "utf-8") -> Corpus:
    """Read the tokenized text `path` in `encoding`, escaping only reserved tokens such as `|||`."""
    return read_unescaped_corpus(path, encoding).map_words(escape_reserved_token)


def read_parallel(
    source: PathLike, target: PathLike, encoding: str = "utf-8"
) -> tuple[Corpus, Corpus]:
    """Read the line-aligned tokenized files `source` and `target` in `encoding`.

    Returns the source corpus and the target corpus. Raises InputError if the line counts differ.
    """
    source_corpus = read_corpus(source, encoding)
    target_corpus = read_corpus(target, encoding)
    require_equal_line_counts(source, len(source_corpus), target, len(target_corpus))
    return source_corpus, target_corpus


def save_corpus(corpus: Corpus, directory: Path) -> None:
    """Write `corpus` to `directory` as an array store."""
    store = ArrayStoreWriter(directory)
    store.write_words("words", corpus.vocabulary.words)
    store.write_array("tokens", corpus.tokens)
    store.write_header()


def load_corpus(directory: Path) -> Corpus:
    """Memory-map the corpus that `save_corpus` wrote to `directory`."""
    store = ArrayStore(directory)
    return Corpus(Vocabulary(store.read_words("words")), store.map_array("tokens"))
