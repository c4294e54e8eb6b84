"""Measures each training stage, except the network's updates, on a corpus of the paper's size.

    python benchmarks/scale.py SOURCE TARGET WORK [PAIRS [OPTION...]]

The raw corpus is tokenized and expanded to PAIRS pairs with shuffled copies of itself. Each copy
replaces half of the rare words and a sixth of the medium-frequency words by new words, and
concatenates pairs to a mean length of 30 words. The options are passed to `train`, which
overwrites the model in WORK. Memory is the total of its processes, excluding memory-mapped files.
"""

import shlex
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from measure import HYBRIDMT, measure_command, tokenize_file

from hybridmt.formats.corpus import read_parallel
from hybridmt.resources.layout import PARTIAL_SUFFIX
from hybridmt.text.corpus import Corpus, Vocabulary
from hybridmt.text.languages import infer_language_from_path

DEFAULT_PAIR_COUNT = 2_900_000
DEV_PAIR_COUNT = 1000
MEAN_SENTENCE_LENGTH = 30
MAX_RARE_WORD_COUNT = 20
MAX_MEDIUM_WORD_COUNT = 1000
RARE_REPLACEMENT_PROBABILITY = 1 / 2
MEDIUM_REPLACEMENT_PROBABILITY = 1 / 6


def create_corpus_copy(corpus, copy_index, rng):
    """Return the lines of `corpus`, with a suffix for `copy_index` on words that `rng` selects.

    Copy 0 is unchanged.
    """
    probabilities = np.select(
        [corpus.word_counts > MAX_MEDIUM_WORD_COUNT, corpus.word_counts > MAX_RARE_WORD_COUNT],
        [0, MEDIUM_REPLACEMENT_PROBABILITY],
        RARE_REPLACEMENT_PROBABILITY,
    )
    suffix = ""
    if copy_index > 0:
        suffix = "".join(chr(ord("a") + int(digit)) for digit in str(copy_index))
    replacement_mask = rng.random(len(probabilities)) < probabilities
    words = [
        word + suffix if is_replaced else word
        for word, is_replaced in zip(
            corpus.vocabulary.words, replacement_mask.tolist(), strict=True
        )
    ]
    return [" ".join(sentence) for sentence in Corpus(Vocabulary(words), corpus.tokens)]


def expand_corpus(corpora, pair_count, output_paths, mean_length=None):
    """Write `pair_count` pairs from copies of the source and target `corpora` to `output_paths`.

    If the source sentences have fewer than `mean_length` words on average, pairs are concatenated
    to reach about that length.
    """
    rng = np.random.default_rng(1)
    concatenation_probability = 0
    if mean_length:
        concatenation_probability = max(1 - corpora[0].sentence_lengths.mean() / mean_length, 0)
    source_path, target_path = output_paths
    with (
        source_path.open("w", encoding="utf-8") as source_file,
        target_path.open("w", encoding="utf-8") as target_file,
    ):
        remaining_count = pair_count
        copy_index = 0
        while remaining_count > 0:
            order = rng.permutation(len(corpora[0]))
            is_group_end = rng.random(len(order) - 1) >= concatenation_probability
            groups = np.split(order, np.flatnonzero(is_group_end) + 1)[:remaining_count]
            for corpus, file in zip(corpora, (source_file, target_file), strict=True):
                lines = create_corpus_copy(corpus, copy_index, rng)
                file.writelines(
                    " ".join(lines[index] for index in group) + "\n" for group in groups
                )
            remaining_count -= len(groups)
            copy_index += 1


def prepare_corpus(raw_paths, pair_count, directory):
    """Expand the corpus at `raw_paths` to `pair_count` pairs in `directory`, unless that is done.

    Returns the paths of the training files and those of the dev files.
    """
    languages = [infer_language_from_path(path, tokenized=False) for path in raw_paths]
    tokenized_paths, training_paths, dev_paths = (
        [directory / f"{stem}.{language}" for language in languages]
        for stem in ("base", pair_count, "dev")
    )
    for raw_path, language, path in zip(raw_paths, languages, tokenized_paths, strict=True):
        tokenize_file(raw_path, language, path)
    if not training_paths[1].exists():
        corpora = read_parallel(*tokenized_paths)
        is_dev = np.arange(len(corpora[0])) >= len(corpora[0]) - DEV_PAIR_COUNT
        dev_corpora = [corpus.select_sentences(is_dev) for corpus in corpora]
        expand_corpus(dev_corpora, DEV_PAIR_COUNT, dev_paths)
        training_corpora = [corpus.select_sentences(~is_dev) for corpus in corpora]
        expand_corpus(training_corpora, pair_count, training_paths, MEAN_SENTENCE_LENGTH)
    return training_paths, dev_paths


class StageMonitor:
    """Attributes time and memory to the stage that is being built in `model_directory`."""

    def __init__(self, model_directory):
        self._model_directory = model_directory
        self._previous_sample_time = time.monotonic()
        self._seconds = defaultdict(float)
        self._peak_megabytes = defaultdict(float)

    def record_sample(self, megabytes):
        """Attribute `megabytes`, and the time since the previous sample, to the current stage."""
        partial_paths = sorted(self._model_directory.glob(f"*{PARTIAL_SUFFIX}"))
        stage = partial_paths[0].name.rpartition("-")[0] if partial_paths else "other"
        sample_time = time.monotonic()
        self._seconds[stage] += sample_time - self._previous_sample_time
        self._previous_sample_time = sample_time
        self._peak_megabytes[stage] = max(self._peak_megabytes[stage], megabytes)

    def print_rows(self):
        """Print a Markdown table row with the duration and peak memory of each stage."""
        for stage, megabytes in self._peak_megabytes.items():
            print(f"| {stage} | {self._seconds[stage]:,.0f} s | {megabytes:,.0f} MB |")


def main(source_path, target_path, working_directory, pair_count=DEFAULT_PAIR_COUNT, *options):
    """Train with `options` on `pair_count` pairs, and print the resource usage of each stage."""
    pair_count = int(pair_count)
    working_directory = Path(working_directory).resolve()
    working_directory.mkdir(parents=True, exist_ok=True)
    training_paths, dev_paths = prepare_corpus(
        (source_path, target_path), pair_count, working_directory
    )
    config_path = working_directory / "brief.toml"
    config_path.write_text("[network]\nwidth = 32\nupdates = 1\n")
    model_directory = working_directory / "m"
    arguments = [*training_paths, "--dev", *dev_paths, "--tokenized", "--config", config_path]
    arguments += [*options, "--model", model_directory, "--overwrite"]
    command = f"{HYBRIDMT} train {shlex.join(map(str, arguments))}"
    monitor = StageMonitor(model_directory)
    try:
        measure_command(command, working_directory, f"{pair_count:,} pairs", monitor.record_sample)
    finally:
        monitor.print_rows()


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
