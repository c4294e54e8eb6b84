"""Measures the CPU time that protection, checks and repair add, and the faults that they remove.

    python benchmarks/check_overhead.py MODEL SOURCE REFERENCE [--systems smt,hybrid] [--speed fast]

Two copies of the model translate the same batches on one thread, one of them without the checks.
They alternate batch by batch, so that a change in the machine's speed affects both alike.
"""

import argparse
import time
from pathlib import Path

from fact_preservation import FAULT_KINDS, print_results, print_row, read_lines

import hybridmt
from hybridmt.resources.manifest import lease_current_version
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.replica import ModelReplica

BATCH_LINE_COUNT = 300


def translate_alternately(version, options, lines):
    """Return the outputs and CPU seconds for `lines` with `options`: unchecked, then checked."""
    replicas = [ModelReplica(version, hybridmt.Runtime(threads=1)) for _ in range(2)]
    translators = [replicas[0].token_translator, replicas[1].get_translator(options)]
    segments = replicas[0].create_segments(lines, None)
    for translator in translators:
        translator.translate_segments(segments[:1], options)
    outputs = [[], []]
    seconds = [0.0, 0.0]
    order = [0, 1]
    for start in range(0, len(segments), BATCH_LINE_COUNT):
        batch = segments[start : start + BATCH_LINE_COUNT]
        for index in order:
            start_time = time.process_time()
            results = translators[index].translate_segments(batch, options)
            seconds[index] += time.process_time() - start_time
            outputs[index] += map(str, results)
        order.reverse()
    return outputs, seconds


def main():
    """Print each system's rows without and with the checks, and the ratio of their times."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("model", "source", "reference"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--systems", default="hybrid,smt")
    parser.add_argument("--speed", default="best")
    parser.add_argument("--list", default="", metavar="KINDS", help="print the remaining faults")
    arguments = parser.parse_args()
    version, _lease = lease_current_version(arguments.model)
    languages = [language[:2] for language in version.manifest.languages]
    sources, references = read_lines(arguments.source), read_lines(arguments.reference)
    print_row("system", ["lines", "BLEU", "CPU s", *FAULT_KINDS])
    for system in arguments.systems.split(","):
        options = TranslationOptions(system=system, speed=arguments.speed)
        outputs, seconds = translate_alternately(version, options, sources)
        for index, name in enumerate((f"{system} unchecked", system)):
            print_results(
                name,
                sources,
                references,
                outputs[index],
                languages,
                cpu_seconds=seconds[index],
                listed_kinds=arguments.list.split(",") if index else (),
            )
        print(f"{system}: {seconds[1] / seconds[0]:.2f} times the CPU time")


if __name__ == "__main__":
    main()
