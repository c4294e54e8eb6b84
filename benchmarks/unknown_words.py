"""Scores Moses with and without the filters `markup` and `fill`, and measures `markup`'s speed.

    MOSES_BIN=... python benchmarks/unknown_words.py WORK LANGUAGE

WORK is the working directory of an earlier run of benchmarks/decoder.py, and LANGUAGE is the code
of its target language.
"""

import sys
from pathlib import Path

from measure import HYBRIDMT, get_moses_bin_directory, measure_command
from smt_training import CUBE_PRUNING_FLAGS, compute_lowercase_bleu

from hybridmt.storage.files import read_lines
from hybridmt.text.token_types import TokenType, classify_token

MARKUP_COMMAND = f"{HYBRIDMT} markup --moses-ini text.ini"
FILL_COMMAND = f"{HYBRIDMT} fill --moses-ini text.ini"


def measure_markup_speed(directory):
    """Print the start-up time of `markup`, and its speed on each source file in `directory`."""
    measure_command(
        f"{MARKUP_COMMAND} < /dev/null", directory, "index the parts of words, unless cached"
    )
    startup_usage = measure_command(
        f"head -1 test.f | {MARKUP_COMMAND}", directory, "start and mark one line"
    )
    for file_name in ("test.f", "dev.f", "train.f"):
        word_count = len((directory / file_name).read_bytes().split())
        label = f"markup of {file_name}, start included"
        usage = measure_command(f"{MARKUP_COMMAND} < {file_name} > out", directory, label)
        cpu_seconds = usage.cpu_seconds - startup_usage.cpu_seconds
        print(f"    {word_count / cpu_seconds:.0f} words a CPU second after the start")


def count_lines_with_unspaced_words(path):
    """Return the number of lines in the file `path` that contain a Chinese or Japanese word."""
    return sum(
        any(classify_token(word) is TokenType.UNSPACED for word in line.split())
        for line in read_lines(path)
    )


def score_decoder(name, decoder_command, dialect, directory, language):
    """Print the scores of `decoder_command`, labeled `name`, alone and with each filter.

    `dialect` is the markup that the decoder reads. The test set is in `directory`, and its
    references are in `language`.
    """
    commands = {
        "alone": f"{decoder_command} < test.f",
        "after markup": f"{MARKUP_COMMAND} --dialect {dialect} < test.f"
        f" | {decoder_command} -xml-input exclusive",
        "before fill": f"{decoder_command} < test.f | {FILL_COMMAND}",
    }
    for label, command in commands.items():
        measure_command(f"{command} > out", directory)
        bleu = compute_lowercase_bleu(directory / "out", directory / "test.e", language)
        line_count = count_lines_with_unspaced_words(directory / "out")
        print(
            f"{name} {label}: lower-cased BLEU {bleu:.2f},"
            f" Chinese or Japanese in {line_count} lines"
        )


def main(working_directory, language):
    """Print the speed of `markup`, and the scores of moses2 and of the embedded decoder."""
    directory = Path(working_directory).resolve()
    measure_markup_speed(directory)
    moses_program = get_moses_bin_directory() / "moses2"
    moses_command = f"{moses_program} -f mert/moses.ini {CUBE_PRUNING_FLAGS} -threads 2"
    score_decoder("moses2", moses_command, "moses2", directory, language)
    embedded_command = f"{HYBRIDMT} moses -f text.ini -threads 2"
    score_decoder("hybridmt", embedded_command, "moses", directory, language)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
