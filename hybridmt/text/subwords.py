"""Byte-pair encoding (Sennrich et al. 2016), with the results and file format of subword-nmt."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from hybridmt._native.subwords import MergeTable
from hybridmt.errors import InputError
from hybridmt.text.corpus import Corpus, IdArray

CONTINUATION_MARKER = "\x02"
"""The suffix of a subword that does not end its word. Unlike "@@", normalized text never has it."""

_VERSION_HEADERS = ("#version: 0.1", "#version: 0.2")
_MIN_SUBWORD_COUNT = 12  # a rarer subword is split further, since a network could not learn it
_MAX_TRAINING_WORD_CHARACTERS = 60
_MAX_WORD_TYPES_PER_MERGE = 4


def learn_bpe_codes(word_counts: Mapping[str, int], merge_count: int) -> str:
    """Learn up to `merge_count` merges from `word_counts`, and return the text of a codes file."""
    from hybridmt._native.merge_learning import learn_merges

    # In a large vocabulary, singletons have little effect on the merges.
    min_count = 2 if len(word_counts) > _MAX_WORD_TYPES_PER_MERGE * merge_count else 1
    training_counts = {
        word: count
        for word, count in word_counts.items()
        if count >= min_count and 1 < len(word) <= _MAX_TRAINING_WORD_CHARACTERS
    }
    return f"{_VERSION_HEADERS[-1]}\n{learn_merges(training_counts, merge_count)}"


def validate_bpe_codes(lines: Iterable[str], file_name: object) -> str:
    """Return the `lines` of a codes file as one string, without blank lines.

    Raises `InputError`, naming `file_name`, if the file is empty or has a malformed line.
    """
    valid_lines: list[str] = []
    for line_number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            continue
        is_header = not valid_lines and line in _VERSION_HEADERS
        is_merge = line.count(" ") == 1 and not line.startswith("#version:")
        if not (is_header or is_merge):
            raise InputError(
                f"{file_name}, line {line_number}: expected two subwords separated by a space;"
                " use a codes file that subword-nmt wrote"
            )
        valid_lines.append(line + "\n")
    if not valid_lines:
        raise InputError(f"{file_name} is empty; use a codes file that subword-nmt wrote")
    return "".join(valid_lines)


class BpeSegmenter:
    """Applies the merges in `codes`; `segment_word(word)` returns the subwords of a word.

    If `vocabulary` is not empty, a merge whose result is not in it is reverted.
    """

    def __init__(self, codes: str, vocabulary: Collection[str] = ()) -> None:
        merge_table = MergeTable(codes, dict.fromkeys(vocabulary), CONTINUATION_MARKER)
        self.segment_word = merge_table.segment_word


def count_words(corpora: Iterable[Corpus]) -> Counter[str]:
    """Return the total frequency of each word in `corpora`."""
    word_counts: Counter[str] = Counter()
    for corpus in corpora:
        words = corpus.vocabulary.words[1:]
        word_counts.update(dict(zip(words, corpus.word_counts[1:].tolist(), strict=True)))
    return word_counts


def select_subword_vocabularies(codes: str, corpora: tuple[Corpus, Corpus]) -> list[list[str]]:
    """Return the subwords of each of the source and target `corpora`, most frequent first.

    Words are segmented with `codes`, and rare subwords are split further. A word that occurs in
    both corpora has one segmentation, so a network can copy it.
    """
    subwords_by_word: dict[str, list[str]] = {}

    def update_segmentations(words: list[str], vocabulary: Collection[str]) -> None:
        segmentations = map(BpeSegmenter(codes, vocabulary).segment_word, words)
        subwords_by_word.update(zip(words, segmentations, strict=True))

    def count_subwords(selected_corpora: Iterable[Corpus]) -> Counter[str]:
        subword_counts = Counter[str]()
        for word, word_count in count_words(selected_corpora).items():
            for subword in subwords_by_word[word]:
                subword_counts[subword] += word_count
        return subword_counts

    update_segmentations(list(count_words(corpora)), ())
    frequent_subwords = {
        subword for subword, count in count_subwords(corpora).items() if count >= _MIN_SUBWORD_COUNT
    }
    frequent_subwords.add("")  # an empty vocabulary would allow every subword
    words_with_rare_subwords = [
        word
        for word, subwords in subwords_by_word.items()
        if not frequent_subwords.issuperset(subwords)
    ]
    update_segmentations(words_with_rare_subwords, frequent_subwords)
    return [
        [subword for subword, _ in count_subwords([corpus]).most_common()] for corpus in corpora
    ]


def expand_token_ids(token_ids: IdArray, expansions: list[IdArray]) -> IdArray:
    """Return the concatenation of `expansions[token_id]` for each of `token_ids`."""
    expansion_lengths = np.array([len(expansion) for expansion in expansions])
    output_lengths = expansion_lengths[token_ids]
    # For each token: its offset in the concatenated expansions, minus its offset in the output.
    offsets = np.cumsum(expansion_lengths)[token_ids] - np.cumsum(output_lengths)
    table_indices = np.repeat(offsets, output_lengths) + np.arange(output_lengths.sum())
    expanded_ids: IdArray = np.concatenate(expansions)[table_indices]
    return expanded_ids


def join_subwords(subwords: Iterable[str]) -> list[str]:
    """Join `subwords` into words. The last one ends a word even if it has a continuation marker."""
    text = " ".join(subwords).replace(f"{CONTINUATION_MARKER} ", "")
    return text.replace(CONTINUATION_MARKER, "").split()
