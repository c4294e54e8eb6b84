"""The normalization, word splitting and similarity by which sources are compared.

None of it needs a trained model or a language's tokenizer.
"""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from hybridmt.text.characters import normalize_text, remove_invisible_characters
from hybridmt.text.spans import Span

# Thai, Lao, Burmese, Khmer, kana and Han, in which each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])"
_WORD = re.compile(
    rf"</?[A-Za-z][^<>]{{0,200}}>|{_LETTER}++(?:(?:[./\\]|(?<=\d),(?=\d)){_LETTER}++)*+|\S"
)
_VARIABLE_WORD = re.compile(r"[\d_]|.[./\\>]|[a-zA-Z][A-Z]")
_VARIABLE_WORD_ID = 1
_BOUNDARY_ID = 2
_ID_MASK = 0xFFFFFFFF
_HASH_MULTIPLIER = 0x9E3779B1
_PLAIN_MARKS = dict(zip("’‘“”„‐‑–", '\'\'"""---', strict=True))
_TYPOGRAPHIC_MARK = re.compile(f"[{''.join(_PLAIN_MARKS)}]")


def normalize_source(text: str) -> str:
    """Return `text` without the differences of spacing and encoding that an exact match ignores."""
    return " ".join(normalize_text(remove_invisible_characters(text)).split())


def split_words(text: str) -> list[str]:
    """Return the words, identifiers, tags and punctuation marks of the normalized `text`."""
    return _WORD.findall(text)


def locate_words(text: str) -> list[Span]:
    """Return the span in `text` of each word that `split_words` returns."""
    return [Span(*match.span()) for match in _WORD.finditer(text)]


def compute_similarity(first_text: str, second_text: str) -> float:
    """Return one minus the word edit distance of two texts, divided by the longer one's length.

    Case, and typographic forms of quotation marks and hyphens, are ignored.
    """
    return Levenshtein.normalized_similarity(_fold_words(first_text), _fold_words(second_text))


@lru_cache(maxsize=2)  # one text is compared with several others in turn
def _fold_words(text: str) -> list[str]:
    return split_words(_fold_text(normalize_source(text)))


def _fold_text(text: str) -> str:
    return _TYPOGRAPHIC_MARK.sub(lambda match: _PLAIN_MARKS[match[0]], text).casefold()


@lru_cache(maxsize=1 << 18)
def _get_word_id(word: str) -> int:
    if _VARIABLE_WORD.search(word):
        return _VARIABLE_WORD_ID
    return hash_text(_fold_text(word))


def hash_text(text: str) -> int:
    """Return a 32-bit hash of `text` that is the same in every process."""
    return zlib.crc32(text.encode(errors="surrogatepass"))


def compute_word_ids(source: str) -> list[int]:
    """Return a hash for each word of the normalized `source`.

    All numbers, identifiers and tags have the same hash, so they do not affect retrieval.
    """
    return list(map(_get_word_id, split_words(source)))


def compute_template_key(word_ids: Sequence[int]) -> int:
    """Return the index key that all sources with the same `word_ids` have."""
    return hash_text(str(list(word_ids)))


def compute_bigram_keys(word_ids: Sequence[int]) -> set[int]:
    """Return the index key of each bigram of `word_ids`, including the two at its boundaries."""
    bigrams = pairwise([_BOUNDARY_ID, *word_ids, _BOUNDARY_ID])
    return {(first * _HASH_MULTIPLIER + second) & _ID_MASK for first, second in bigrams}


def compute_index_keys(source: str, word_ids: Sequence[int]) -> set[int]:
    """Return all keys under which the normalized `source`, which has `word_ids`, is indexed."""
    return {hash_text(source), compute_template_key(word_ids), *compute_bigram_keys(word_ids)}
