"""Scores a model on a test set that gives each line its own terms.

    python benchmarks/terminology.py SOURCE REFERENCE TERMS --base MODEL --langs en de
    python benchmarks/terminology.py SOURCE REFERENCE TERMS --model DIR [--system NAME]

A line of TERMS is a JSON list of [source, target] pairs. A term counts as used if the output has
its target, in any case, as a word or a part of one; so an irregular inflection does not count.
"""

import argparse
import json
from pathlib import Path

from fact_preservation import read_lines
from sacrebleu.metrics import BLEU, CHRF

import hybridmt
from hybridmt.translation.options import TranslationOptions


def print_scores(name, results, references, term_rows):
    """Print the BLEU, the chrF2++ and the fractions of terms that `results` have and report."""
    outputs = list(map(str, results))
    rows = zip(outputs, term_rows, strict=True)
    is_used = [target.lower() in output.lower() for output, terms in rows for _, target in terms]
    reported_count = sum(
        min(len(terms), sum(term.origin == "glossary" for term in result.terms))
        for result, terms in zip(results, term_rows, strict=True)
    )
    print(
        f"{name:24} BLEU {BLEU().corpus_score(outputs, [references]).score:.1f},"
        f" chrF2++ {CHRF(word_order=2).corpus_score(outputs, [references]).score:.1f},"
        f" terms as given {sum(is_used) / len(is_used):.1%},"
        f" in the term report {reported_count / len(is_used):.1%}",
        flush=True,
    )


def main():
    """Print the scores without and with the terms."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("source", "reference", "terms"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model")
    parser.add_argument("--base")
    parser.add_argument("--langs", nargs=2)
    parser.add_argument("--system", default="pretrained")
    parser.add_argument(
        "--baseline", default="base", help="the system to run without terms, if any"
    )
    parser.add_argument("--threads", type=int, default=hybridmt.Runtime().threads)
    parser.add_argument("--output", type=Path, help="a file for the translations with terms")
    arguments = parser.parse_args()
    runtime = hybridmt.Runtime(threads=arguments.threads)
    if arguments.base:
        model = hybridmt.load_base(arguments.base, arguments.langs, runtime)
    else:
        model = hybridmt.load(arguments.model, runtime)
    sources, references = read_lines(arguments.source), read_lines(arguments.reference)
    term_rows = list(map(json.loads, read_lines(arguments.terms)))
    if arguments.baseline:
        results = model.translate(sources, arguments.baseline, use_model_memory=False)
        print_scores(arguments.baseline, results, references, term_rows)
    segments = [
        model.replica.create_segments([source], hybridmt.Glossary(list(map(tuple, terms))))[0]
        for source, terms in zip(sources, term_rows, strict=True)
    ]
    options = TranslationOptions(arguments.system, use_model_memory=False)
    results = model.translate_lines(segments, options)
    print_scores(f"{arguments.system} with terms", results, references, term_rows)
    if arguments.output:
        arguments.output.write_text("".join(f"{result}\n" for result in results), encoding="utf-8")


if __name__ == "__main__":
    main()
