"""Compares the embedded decoder with moses2, on the model that Moses trained and tuned.

    MOSES_BIN=... python benchmarks/decoder.py WORK

WORK is the working directory of an earlier run of benchmarks/smt_training.py.
"""

import re
import statistics
import sys
import time
from operator import attrgetter
from pathlib import Path

from measure import HYBRIDMT, get_moses_bin_directory, measure_command
from smt_training import CUBE_PRUNING_FLAGS

from hybridmt.formats.moses_ini import MosesIni
from hybridmt.smt.decoder import Decoder
from hybridmt.smt.from_ini import load_ini
from hybridmt.storage.files import read_lines

RUN_COUNT = 3
NBEST_SCORE_FIELD_INDEX = 3
API_WORD_COUNT = 10_000
API_SENTENCE_LENGTHS = (20, 100, 500, 2000)


def write_text_table_ini(working_directory):
    """Write text.ini in `working_directory`: the tuned ini, with text tables for the binary one."""
    model_directory = working_directory / "model"
    reordering_path = model_directory / "reordering-table.wbe-msd-bidirectional-fe.gz"
    text = (working_directory / "mert/moses.ini").read_text()
    text = text.replace("ProbingPT", "PhraseDictionaryMemory")
    text = text.replace(f"{working_directory}/probing", f"{model_directory}/phrase-table.gz")
    text = text.replace("property-index=0", f"path={reordering_path}")
    (working_directory / "text.ini").write_text(text)


def compute_mean_score(command, working_directory):
    """Return the mean model score of the decoder `command` on test.f in `working_directory`."""
    measure_command(f"{command} -threads 2 -n-best-list best 1 < test.f", working_directory)
    return statistics.mean(
        float(re.split(r" *\|\|\| *", line)[NBEST_SCORE_FIELD_INDEX])
        for line in read_lines(working_directory / "best")
    )


def compare_throughput(commands, threads, word_count, working_directory):
    """Print the median speed of both decoder `commands` with `threads` threads, and their ratio.

    The input is test.f in `working_directory`, which has `word_count` words.
    """
    usages = {name: [] for name in commands}
    for _ in range(RUN_COUNT):
        for name, command in commands.items():
            usage = measure_command(
                f"{command} -threads {threads} < test.f > out", working_directory
            )
            usages[name].append(usage)
    medians = {}
    for name in commands:
        median = sorted(usages[name], key=attrgetter("wall_seconds"))[RUN_COUNT // 2]
        label = f"{name}, {threads} threads (median of {RUN_COUNT})"
        print(f"{label:46}{median} {word_count / median.wall_seconds:7.0f} words/s")
        medians[name] = median
    speedup = medians["moses2"].wall_seconds / medians["hybridmt"].wall_seconds
    memory_ratio = medians["hybridmt"].peak_megabytes / medians["moses2"].peak_megabytes
    print(f"    {speedup:.1f} times as fast, in {memory_ratio:.2f} of the memory")


def measure_python_api(ini_path, words):
    """Print the speed of the model at `ini_path` on `words`, split into equally long sentences."""
    model = load_ini(MosesIni.read(ini_path))
    for length in API_SENTENCE_LENGTHS:
        sentences = [words[start : start + length] for start in range(0, API_WORD_COUNT, length)]
        decoder = Decoder(model)
        start_time = time.perf_counter()
        decoder.translate_sentences(sentences)
        words_per_second = sum(map(len, sentences)) / (time.perf_counter() - start_time)
        print(f"Python API, sentences of {length} words: {words_per_second:.0f} words/s")


def main(working_directory):
    """Print the model scores, start-up times and speeds of both decoders."""
    working_directory = Path(working_directory).resolve()
    write_text_table_ini(working_directory)
    commands = {
        "moses2": f"{get_moses_bin_directory()}/moses2 -f mert/moses.ini {CUBE_PRUNING_FLAGS}",
        "hybridmt": f"{HYBRIDMT} moses -f text.ini",
    }
    words = (working_directory / "test.f").read_text(encoding="utf-8").split()
    measure_command(
        f"{commands['hybridmt']} < /dev/null",
        working_directory,
        "hybridmt: index the tables, unless cached",
    )
    for name, command in commands.items():
        print(f"{name}: mean model score {compute_mean_score(command, working_directory):.4f}")
        label = f"{name}: start and translate one line"
        measure_command(f"head -1 test.f | {command}", working_directory, label)
    for threads in (1, 2):
        compare_throughput(commands, threads, len(words), working_directory)
    measure_python_api(working_directory / "text.ini", words)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
