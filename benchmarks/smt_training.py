"""Compares each step from tokenized text to a tuned model with that of the Moses pipeline.

    MOSES_BIN=... python benchmarks/smt_training.py CORPUS_DIRECTORY SOURCE TARGET WORK

CORPUS_DIRECTORY holds the raw {train,dev,test}.{SOURCE,TARGET}.xz. The Moses pipeline aligns with
eflomal, which must be on the PATH. WORK is afterward the input of benchmarks/decoder.py.
"""

import json
import shutil
import sys
from dataclasses import astuple
from functools import reduce
from operator import add
from pathlib import Path

from measure import (
    HYBRIDMT,
    ResourceUsage,
    build_python_command,
    get_moses_bin_directory,
    measure_command,
    tokenize_file,
)

from hybridmt.metrics.corpus_metrics import compute_metric_statistics
from hybridmt.storage.files import read_lines
from hybridmt.text.escaping import unescape_text

CUBE_PRUNING_FLAGS = "-search-algorithm 1 -cube-pruning-pop-limit 400"
MOSES2_INI_TEMPLATE = """[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
6
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
ProbingPT name=TranslationModel0 num-features=4 path={directory}/probing \
input-factor=0 output-factor=0
LexicalReordering name=LexicalReordering0 num-features=6 type=wbe-msd-bidirectional-fe-allff \
input-factor=0 output-factor=0 property-index=0
Distortion
KENLM name=LM0 factor=0 path={directory}/lm.bin order=5
[weight]
UnknownWordPenalty0= 1
WordPenalty0= -1
PhrasePenalty0= 0.2
TranslationModel0= 0.2 0.2 0.2 0.2
LexicalReordering0= 0.3 0.3 0.3 0.3 0.3 0.3
Distortion0= 0.3
LM0= 0.5
"""


def run_moses_pipeline(directory):
    """Train and tune a Moses model in `directory`, and return the resource usage of each step."""
    programs = get_moses_bin_directory()
    scripts = programs.parent / "scripts"
    for name in ("model", "probing", "mert"):
        shutil.rmtree(directory / name, ignore_errors=True)
    (directory / "model").mkdir()
    (directory / "untuned.ini").write_text(MOSES2_INI_TEMPLATE.format(directory=directory))
    commands = {
        "alignment": "eflomal-align --overwrite -s train.f -t train.e -f forward -r reverse;"
        f" {scripts}/ems/support/symmetrize-fast-align.perl forward reverse train.f train.e"
        f" model/aligned grow-diag-final-and {programs}/symal",
        "table": f"{scripts}/training/train-model.perl -first-step 4 -last-step 7 -root-dir ."
        " -corpus train -f f -e e -alignment grow-diag-final-and -max-phrase-length 7"
        " -reordering msd-bidirectional-fe -cores 1;"
        f" {programs}/processLexicalTableMin -threads 1 -out model/reordering"
        " -in model/reordering-table.wbe-msd-bidirectional-fe.gz;"
        f" {programs}/addLexROtoPT model/phrase-table.gz model/reordering.minlexr > model/joined;"
        f" {programs}/CreateProbingPT --num-scores 4 --log-prob --num-lex-scores 6"
        " --input-pt model/joined --output-dir probing; rm model/joined",
        "language model": f"{programs}/lmplz -o 5 -S 400M < train.e > lm.arpa;"
        f" {programs}/build_binary lm.arpa lm.bin",
        "tuning": f"{scripts}/training/mert-moses.pl {directory}/dev.f {directory}/dev.e"
        f" {programs}/moses2 {directory}/untuned.ini --mertdir {programs}"
        f" --working-dir {directory}/mert --maximum-iterations 6 --no-filter-phrase-table"
        f" --predictable-seeds --decoder-flags '{CUBE_PRUNING_FLAGS} -threads 2'",
    }
    return {
        step: measure_command(command, directory, f"Moses: {step}")
        for step, command in commands.items()
    }


def load_moses_usages(directory):
    """Return the resource usage of each step of the Moses pipeline in `directory`.

    The pipeline takes half an hour, so it runs only if moses-costs.json does not exist there.
    """
    path = directory / "moses-costs.json"
    if not path.exists():
        usages = run_moses_pipeline(directory)
        path.write_text(json.dumps({step: astuple(usage) for step, usage in usages.items()}))
    return {step: ResourceUsage(*fields) for step, fields in json.loads(path.read_text()).items()}


def compare_training_steps(directory):
    """Train in `directory`, and print each step's speed and memory relative to Moses."""
    moses_usages = load_moses_usages(directory)
    moses_usages["whole"] = reduce(add, moses_usages.values())
    lmplz_command = f"{get_moses_bin_directory()}/lmplz -o 5 -S 400M < train.e > lm.arpa"
    moses_usages["ARPA"] = measure_command(lmplz_command, directory, "lmplz alone")

    shutil.rmtree(directory / "ours", ignore_errors=True)
    commands = {
        "table": build_python_command(
            "from hybridmt.pipeline.steps import read_aligned_corpus;"
            "from hybridmt.smt.phrases import extract_phrase_table;"
            "links = 'model/aligned.grow-diag-final-and';"
            "extract_phrase_table(read_aligned_corpus('train.f', 'train.e', links), 'table')"
        ),
        "language model": build_python_command(
            "from hybridmt.formats.corpus import read_corpus;"
            "from hybridmt.formats.kenlm_binary import write_probing_model;"
            "from hybridmt.lm.estimation import estimate_language_model;"
            "write_probing_model(estimate_language_model(read_corpus('train.e')), 'ours.bin')"
        ),
        "ARPA": f"{HYBRIDMT} lm train.e --order 5 > ours.arpa",
        "whole": f"{HYBRIDMT} train train.f train.e --dev dev.f dev.e --tokenized"
        " --systems smt --model ours",
    }
    for step, command in commands.items():
        usage = measure_command(command, directory, f"hybridmt: {step}")
        speedup = moses_usages[step].cpu_seconds / usage.cpu_seconds
        memory_ratio = usage.peak_megabytes / moses_usages[step].peak_megabytes
        print(f"    {speedup:.1f} times as fast, in {memory_ratio:.2f} of the memory")


def compute_lowercase_bleu(hypothesis_path, reference_path, language):
    """Return the lower-cased BLEU of `hypothesis_path` against `reference_path`.

    Both files hold tokenized text in `language`, escaped as for Moses.
    """
    hypotheses = list(map(unescape_text, read_lines(hypothesis_path)))
    references = list(map(unescape_text, read_lines(reference_path)))
    return compute_metric_statistics("bleu", hypotheses, references, language, lowercase=True).score


def main(corpus_directory, source_language, target_language, working_directory):
    """Print the resource usage of both pipelines, and the test BLEU of both models."""
    directory = Path(working_directory).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    for split_name in ("train", "dev", "test"):
        for suffix, language in (("f", source_language), ("e", target_language)):
            raw_path = Path(corpus_directory, f"{split_name}.{language}.xz")
            tokenize_file(raw_path, language, directory / f"{split_name}.{suffix}")
    compare_training_steps(directory)
    moses_program = get_moses_bin_directory() / "moses2"
    commands = {
        "Moses": f"{moses_program} -f mert/moses.ini {CUBE_PRUNING_FLAGS} -threads 2",
        "hybridmt": f"{HYBRIDMT} translate --model ours",
    }
    for name, command in commands.items():
        output_path = directory / f"{name}.out"
        measure_command(f"{command} < test.f > {output_path.name}", directory)
        bleu = compute_lowercase_bleu(output_path, directory / "test.e", target_language)
        print(f"{name}: test BLEU {bleu:.2f} on tokenized, lower-cased text")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
