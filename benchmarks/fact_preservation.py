"""Counts the lines that lose a number, a unit, a placeholder, a negation or a clause.

    python benchmarks/fact_preservation.py SOURCE REFERENCE --model MODEL [--list KINDS]
    python benchmarks/fact_preservation.py SOURCE REFERENCE --languages en-de --output FILE
    python benchmarks/fact_preservation.py --sweep --model MODEL

The counting is in fact_counting.py, and is independent of the product's checks.
BLEU is sacreBLEU's, case-sensitive.
The CPU time is that of one thread, after a first line has loaded the system.
"""

import argparse
import lzma
import time
from pathlib import Path

from fact_counting import UNIT_SYMBOLS, find_faults
from sacrebleu.metrics import BLEU

import hybridmt

FAULT_KINDS = ("number", "unit", "placeholder", "negation", "clause")
CHECKED_SYSTEMS = ("pretrained", "hybrid", "smt", "smt-markup", "placeholder")
# Model-written sentences. Each takes a number, or a number with its unit.
CARRIER_SENTENCES = {
    "en": [
        "The value is {}.",
        "Set the limit to {} and close the dialog.",
        "Enter {} in the field.",
    ],
    "zh": ["该值为 {}。", "将上限设置为{}，然后关闭对话框。", "在字段中输入 {}。"],
}
MAX_SWEEP_INTEGER = 1000


def read_lines(path):
    """Return the lines of a UTF-8 file, which may be compressed with xz."""
    open_file = lzma.open if path.suffix == ".xz" else open
    with open_file(path, "rt", encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n") for line in file]


def generate_sweep(language):
    """Return sentences in `language` with each integer to 1,000, with decimals and with units."""
    values = [str(value) for value in range(MAX_SWEEP_INTEGER + 1)]
    values += [f"{tenths / 10:.1f}" for tenths in range(1, 101)]
    values += [f"{hundredths / 100:.2f}" for hundredths in range(1, 1000, 13)]
    values += ["0.001", "0.125", "1.125", "3.14159", "1,024", "1,024.5", "65,536", "1,000,000"]
    values += [f"{number} {unit}" for unit in UNIT_SYMBOLS for number in ("3", "24", "0.5")]
    carriers = CARRIER_SENTENCES[language]
    # The offset keeps a unit's three numbers from always meeting the same sentences.
    return [
        carriers[(index + index // len(carriers)) % len(carriers)].format(value)
        for index, value in enumerate(values)
    ]


def translate_timed(model_directory, system, sources):
    """Return the translations of `sources` by `system`, and the CPU seconds that they took."""
    model = hybridmt.load(model_directory, hybridmt.Runtime(threads=1))
    model.translate(sources[:1], system, use_model_memory=False)
    start_time = time.process_time()
    translations = model.translate(sources, system, use_model_memory=False)
    return [str(translation) for translation in translations], time.process_time() - start_time


def print_results(name, sources, references, outputs, languages, *, cpu_seconds, listed_kinds):
    """Print the table row for `outputs`, after the lines that have a fault of `listed_kinds`.

    Without `references`, the sources say what must be kept, and there is no BLEU.
    """
    expected_lines = references or sources
    length_ratio = sum(map(len, expected_lines)) / sum(map(len, sources))
    counts = dict.fromkeys(FAULT_KINDS, 0)
    rows = zip(sources, expected_lines, outputs, strict=True)
    for line_number, (source, expected, output) in enumerate(rows, 1):
        faults = find_faults(source, expected, output, languages, length_ratio)
        if not references:
            faults["clause"] = []
        for kind in FAULT_KINDS:
            counts[kind] += bool(faults[kind])
            if faults[kind] and kind in listed_kinds:
                print(f"{name}, line {line_number}, {kind}: {'; '.join(faults[kind])}")
                print(f"  source:    {source}\n  reference: {expected}\n  output:    {output}")
    bleu = "-"
    if references:
        bleu = f"{BLEU(trg_lang=languages[1]).corpus_score(outputs, [references]).score:.2f}"
    seconds = "-" if cpu_seconds is None else f"{cpu_seconds:.2f}"
    print_row(name, [len(sources), bleu, seconds, *counts.values()])


def print_row(name, cells):
    """Print one row of the table."""
    print(f"{name:16}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def parse_arguments():
    """Parse and validate the command line."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", nargs="?", type=Path)
    parser.add_argument("reference", nargs="?", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--systems", help="comma-separated; default: all but the plain baselines")
    parser.add_argument("--output", type=Path, action="append", default=[], help="a file to score")
    parser.add_argument("--languages", help="such as en-de; default: the model's")
    parser.add_argument("--sweep", action="store_true", help="translate carrier sentences")
    parser.add_argument("--step", type=int, default=1, help="use only every STEP-th line")
    parser.add_argument("--save", type=Path, help="a directory for the systems' translations")
    parser.add_argument(
        "--list",
        nargs="?",
        const=",".join(FAULT_KINDS),
        default="",
        metavar="KINDS",
        help="print the lines with these faults (default: %(const)s)",
    )
    arguments = parser.parse_args()
    if not arguments.sweep and not arguments.reference:
        parser.error("give SOURCE and REFERENCE, or --sweep")
    if not arguments.model and not (arguments.output and arguments.languages):
        parser.error("give --model, or --output and --languages")
    return arguments


def main():
    """Print a row for each system and for each output file."""
    arguments = parse_arguments()
    systems = []
    if arguments.model:
        model = hybridmt.load(arguments.model)
        languages = [language[:2] for language in model.languages]
        systems = [system for system in CHECKED_SYSTEMS if system in model.systems]
        if arguments.systems:
            systems = arguments.systems.split(",")
    if arguments.languages:
        languages = arguments.languages.split("-")

    all_sources = generate_sweep(languages[0]) if arguments.sweep else read_lines(arguments.source)
    sources = all_sources[:: arguments.step]
    references = None if arguments.sweep else read_lines(arguments.reference)[:: arguments.step]

    def print_outputs(name, outputs, cpu_seconds=None):
        print_results(
            name,
            sources,
            references,
            outputs,
            languages,
            cpu_seconds=cpu_seconds,
            listed_kinds=arguments.list.split(","),
        )

    print_row("system", ["lines", "BLEU", "CPU s", *FAULT_KINDS])
    for system in systems:
        outputs, cpu_seconds = translate_timed(arguments.model, system, sources)
        if arguments.save:
            arguments.save.mkdir(parents=True, exist_ok=True)
            text = "".join(f"{output}\n" for output in outputs)
            (arguments.save / f"{system}.txt").write_text(text, encoding="utf-8")
        print_outputs(system, outputs, cpu_seconds)
    for path in arguments.output:
        outputs = read_lines(path)
        if len(outputs) == len(all_sources):
            outputs = outputs[:: arguments.step]
        print_outputs(path.name, outputs)


if __name__ == "__main__":
    main()
