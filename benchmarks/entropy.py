"""Compares the n-gram index with NumPy's sort on the entropies of all phrases of up to 7 words.

python benchmarks/entropy.py RAW_TEXT LANGUAGE WORK
"""

import sys
from operator import attrgetter
from pathlib import Path

import numpy as np

RUN_COUNT = 3


def sum_entropies_by_sorting(path, max_length=7):
    """Return the sum of all left and right branching entropies, in bits, of the text at `path`.

    This is the peer. For each length up to `max_length`, it assigns ids to the n-grams by sorting
    keys that combine the id of their prefix with the id of their last word.
    """
    id_by_word = {"": 0}  # the sentence boundary
    with Path(path).open(encoding="utf-8") as lines:
        word_ids = (
            id_by_word.setdefault(word, len(id_by_word))
            for line in lines
            for word in ["", *line.split()]
        )
        tokens = np.r_[np.fromiter(word_ids, np.int64), 0]
    vocabulary_size = len(id_by_word)

    def compute_entropies(keys, joint_counts, ngram_counts):
        key_ngram_ids = keys // vocabulary_size
        probabilities = joint_counts / ngram_counts[key_ngram_ids]
        return np.bincount(key_ngram_ids, -probabilities * np.log2(probabilities))

    starts = np.flatnonzero(tokens)
    ngram_ids = tokens[starts]
    ngram_counts = np.maximum(np.bincount(ngram_ids), 1)
    entropy_sum = 0.0
    for length in range(1, max_length + 1):
        left_entropies = compute_entropies(
            *np.unique(ngram_ids * vocabulary_size + tokens[starts - 1], return_counts=True),
            ngram_counts,
        )
        next_word_ids = tokens[starts + length]
        keys, extended_ids, joint_counts = np.unique(
            ngram_ids * vocabulary_size + next_word_ids, return_inverse=True, return_counts=True
        )
        entropy_sum += (
            left_entropies.sum() + compute_entropies(keys, joint_counts, ngram_counts).sum()
        )
        starts = starts[next_word_ids > 0]
        ngram_ids = extended_ids[next_word_ids > 0]
        ngram_counts = joint_counts
    return entropy_sum


def main(raw_text_path, language, working_directory):
    """Print the resource usage and the entropy sum of both methods on `raw_text_path`."""
    # Imported here, so that the peer's process, which loads this file, imports only NumPy.
    from measure import (
        BYTES_PER_MEGABYTE,
        HYBRIDMT,
        build_python_command,
        measure_command,
        tokenize_file,
    )

    from hybridmt.ngrams.index import NgramIndex

    working_directory = Path(working_directory).resolve()
    working_directory.mkdir(parents=True, exist_ok=True)
    tokenize_file(raw_text_path, language, working_directory / "text")
    peer_command = build_python_command(
        f"import runpy; print(runpy.run_path({__file__!r})['sum_entropies_by_sorting']('text'))"
    )
    command = f"{HYBRIDMT} entropy text < /dev/null"
    peer_usages = []
    usages = []
    for _ in range(RUN_COUNT):
        peer_usages.append(
            measure_command(f"{peer_command} > sum", working_directory, "NumPy's sort")
        )
        usages.append(measure_command(command, working_directory, "hybridmt entropy"))
    peer_median = sorted(peer_usages, key=attrgetter("cpu_seconds"))[RUN_COUNT // 2]
    median = sorted(usages, key=attrgetter("cpu_seconds"))[RUN_COUNT // 2]
    measure_command(f"{command} --save index", working_directory, "hybridmt entropy --save")

    index = NgramIndex.load(working_directory / "index")
    entropy_sum = sum(entropies.sum(dtype=np.float64) for _, entropies in index.levels)
    peer_entropy_sum = float((working_directory / "sum").read_text())
    print(f"sum of all entropies: {entropy_sum:.1f}, and by sorting {peer_entropy_sum:.1f}")
    token_count = int(index.corpus.word_counts.sum())
    speedup = peer_median.cpu_seconds / median.cpu_seconds
    bytes_per_token = median.peak_megabytes * BYTES_PER_MEGABYTE / token_count
    print(
        f"{token_count:,} tokens: {speedup:.1f} times as fast,"
        f" in {bytes_per_token:.1f} bytes a token"
    )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
