"""Measures the translation memory: look-up time, near matches, and updates.

python benchmarks/memory.py lookup train.en train.de test.en --size 1000000
python benchmarks/memory.py matches MODEL test.en test.de --system hybrid
python benchmarks/memory.py updates MODEL test.en test.de --system smt
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import sacrebleu

import hybridmt
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.lookup import MemorySet
from hybridmt.memory.mapped_index import MappedIndex, write_index
from hybridmt.memory.words import normalize_source
from hybridmt.storage.files import read_lines

CLOSE_SIMILARITY = 0.75
TIMED_PAIR_COUNT = 50


def compute_bleu(translations, references):
    """Return the case-sensitive sacreBLEU of `translations`."""
    return sacrebleu.corpus_bleu(list(map(str, translations)), [references]).score


def measure_lookup(arguments):
    """Print the time of a look-up in a memory that is filled up with recombined sentences."""
    sources = list(map(normalize_source, read_lines(arguments.source)))
    entries = dict(zip(sources, read_lines(arguments.target), strict=True))
    sentences = [source.split() for source in sources]
    generator = random.Random(1)
    while len(entries) < arguments.size:
        first, second = generator.choices(sentences, k=2)
        entries.setdefault(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]), "-")
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.process_time()
        write_index(Path(directory), (MemoryEntry(*pair) for pair in entries.items()))
        print(f"indexing {len(entries):,} segments: {time.process_time() - start_time:.0f} s")
        memories = MemorySet(corpus=MappedIndex(Path(directory), "corpus"))
        milliseconds = []
        for line in read_lines(arguments.queries):
            start_time = time.process_time()
            source = normalize_source(line)
            memories.find_exact(source) or memories.find_near(source)
            milliseconds.append(1000 * (time.process_time() - start_time))
        percentile = statistics.quantiles(milliseconds, n=100)[-1]
        print(f"look-up: mean {statistics.mean(milliseconds):.2f} ms, 99% {percentile:.2f} ms")
        samples = generator.sample([words for words in sentences if len(words) >= 8], 1000)
        recalled_count = 0
        for words in samples:
            changed_words = list(words)
            for index in generator.sample(range(len(words)), len(words) // 4):
                changed_words[index] = generator.choice(generator.choice(sentences))
            matches = memories.find_near(" ".join(changed_words))
            recalled_count += any(match.entry.source == " ".join(words) for match in matches)
        print(f"found with a quarter of the words replaced: {recalled_count / len(samples):.1%}")


def measure_matches(arguments):
    """Print BLEU without and with the memory, for the lines with a close match and the rest."""
    sources, references = read_lines(arguments.source), read_lines(arguments.target)
    with hybridmt.load(arguments.model, hybridmt.Runtime(threads=1)) as model:
        model.translate(sources[:1], arguments.system)
        results = []
        for options in ({"use_model_memory": False}, {"memories": arguments.memory}):
            start_time = time.process_time()
            results.append(model.translate(sources, arguments.system, **options))
            print(f"{options}: {time.process_time() - start_time:.1f} s")
    is_close = [bool(row.match and row.match.similarity >= CLOSE_SIMILARITY) for row in results[1]]
    for name, expected in (("close match", True), ("rest", False)):
        indices = [index for index, value in enumerate(is_close) if value == expected]
        scores = [
            compute_bleu([rows[i] for i in indices], [references[i] for i in indices])
            for rows in results
        ]
        print(f"{name}, {len(indices)} lines: BLEU {scores[0]:.1f} -> {scores[1]:.1f}")


def measure_updates(arguments):
    """Print BLEU of a static model, and of a copy that is updated after each segment."""
    sources, references = read_lines(arguments.source), read_lines(arguments.target)
    pairs = list(zip(sources, references, strict=True))
    with tempfile.TemporaryDirectory() as directory:
        path = shutil.copytree(arguments.model, Path(directory, "model"))
        with hybridmt.load(path, hybridmt.Runtime(threads=1)) as model:
            static = model.translate(sources, arguments.system)
            updated = []
            for pair in pairs:
                updated += model.translate(pair[:1], arguments.system)
                model.update(pairs=[pair])
            start_time = time.perf_counter()
            model.update(pairs=pairs[:TIMED_PAIR_COUNT])
            print(f"update of {TIMED_PAIR_COUNT} pairs: {time.perf_counter() - start_time:.2f} s")
    print(f"BLEU {compute_bleu(static, references):.1f} -> {compute_bleu(updated, references):.1f}")


def main():
    """Run the measurement that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    lookup = subparsers.add_parser("lookup")
    for name in ("source", "target", "queries"):
        lookup.add_argument(name)
    lookup.add_argument("--size", type=int, default=1_000_000)
    lookup.set_defaults(measure=measure_lookup)
    for command, measure in (("matches", measure_matches), ("updates", measure_updates)):
        subparser = subparsers.add_parser(command)
        for name in ("model", "source", "target"):
            subparser.add_argument(name)
        subparser.add_argument("--system")
        subparser.set_defaults(measure=measure)
    subparsers.choices["matches"].add_argument("--memory", nargs="+", default=[])
    arguments = parser.parse_args()
    arguments.measure(arguments)


if __name__ == "__main__":
    main()
