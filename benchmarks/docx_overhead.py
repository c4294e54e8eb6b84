"""Measures the cost of translating a DOCX file against that of translating its plain text.

    python benchmarks/docx_overhead.py MODEL TEXT [--pages 300] [--formatted 0.3] [--system smt]

The lines of TEXT become the paragraphs of both files. As in a file that was edited in Word, a run
ends after every 40 characters or so, even within a word. Each file is translated by a command of
its own on one thread. The two commands run at the same time, so that a change in the machine's
speed affects both alike.
"""

import argparse
import shlex
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import HYBRIDMT, measure_command, write_lines
from sample_documents import tag_lines, write_docx

from hybridmt.storage.files import read_lines

WORDS_PER_PAGE = 400


def select_lines(path, word_count):
    """Return the first lines of `path` that together have `word_count` words."""
    lines = []
    for line in read_lines(path):
        if word_count <= 0:
            return lines
        lines.append(line)
        word_count -= len(line.split())
    raise SystemExit(f"{path} has {word_count:,} words too few; lower --pages")


def main():
    """Print the time and memory of both translations, and the ratio of their CPU times."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument(
        "--formatted", type=float, default=0.3, help="the fraction of paragraphs with a bold word"
    )
    parser.add_argument("--system", default="smt")
    arguments = parser.parse_args()
    lines = select_lines(arguments.text, arguments.pages * WORDS_PER_PAGE)
    model = shlex.quote(str(arguments.model.resolve()))
    command = f"{HYBRIDMT} translate --model {model} --system {arguments.system} --threads 1"

    def measure_format(suffix):
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, f"source.{suffix}")
            if suffix == "docx":
                write_docx(path, tag_lines(lines, arguments.formatted, max_word_count=1), ())
            else:
                write_lines(path, lines)
            return measure_command(f"{command} -i {path.name} -o out.{suffix}", path.parent, suffix)

    with ThreadPoolExecutor() as executor:
        text_usage, docx_usage = executor.map(measure_format, ["txt", "docx"])
    print(f"CPU ratio {docx_usage.cpu_seconds / text_usage.cpu_seconds:.3f}")


if __name__ == "__main__":
    main()
