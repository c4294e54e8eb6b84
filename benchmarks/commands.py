"""Times each command, its Python function and a peer tool on 1 line, 1,000 lines and a large input.

    python benchmarks/commands.py MODEL SOURCE TARGET WORK [--only A,B] [--sizes 1,1000,large]

SOURCE and TARGET are the raw corpus of MODEL, which has the systems `hybrid` and `bpe`. A large
input is ten times the typical size: that corpus expanded tenfold for the training commands,
200,000 of its lines for the filters, 20,000 for translation, and 10,000 for tuning. An input of a
given line count starts with the dev set, which the model was not trained on. `export` reads no
text, and runs only with the size `large`. The memory is off, since it holds the corpus.
Files in the directory WORK are overwritten.

Times include start-up. A peer that is not installed is skipped; Moses's programs are looked up in
the directory that MOSES_BIN names. features.py measures documents, memories and the server.
"""

import argparse
import os
import shutil
import sys
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from measure import HYBRIDMT, build_python_command, measure_command, write_lines
from scale import expand_corpus

import hybridmt
from hybridmt.storage.files import read_lines

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
CORPUS_EXPANSION_FACTOR = 10

# The sizes of the large inputs: a line count, or the expanded corpus.
EXPANDED_CORPUS = "corpus"
FILTER_LINE_COUNT = 200_000
TRANSLATION_LINE_COUNT = 20_000
TUNING_LINE_COUNT = 10_000
NO_INPUT = 0

COMMON_SETUP_CODE = """
import hybridmt, sys
from hybridmt.pipeline import steps
from hybridmt.storage.files import read_lines
def load_model():
    return hybridmt.load("../model")
"""
DECODER_SETUP_CODE = """
from hybridmt.formats.corpus import read_parallel
from hybridmt.formats.moses_ini import MosesIni
from hybridmt.smt import decoder, from_ini, moses_text, tuning
smt_model = from_ini.load_ini(MosesIni.read("../moses/moses.ini"))
threads = hybridmt.Runtime().threads
"""


class Peer(NamedTuple):
    """A third-party tool that does the same job."""

    requirement: str
    """The program or Python module that must be installed."""
    command: str

    @property
    def is_installed(self):
        """Whether `requirement` is on the PATH or can be imported."""
        return bool(shutil.which(self.requirement) or find_spec(self.requirement))


class BenchmarkCase(NamedTuple):
    """One job, as the arguments of the `hybridmt` command, as Python code, and as a peer's."""

    large_size: int | str
    cli_arguments: str
    python_code: str
    peer: Peer | None = None


def build_function_command(module, function, *arguments):
    """Return a shell command that calls `function` of the benchmark `module` with `arguments`."""
    return build_python_command(
        f"import sys; sys.path.append({str(BENCHMARK_DIRECTORY)!r});"
        f" from {module} import {function}; {function}(*{arguments!r})"
    )


def define_cases(source_language, target_language):
    """Return the cases by name, for a model from `source_language` to `target_language`.

    The files raw.* hold raw lines, and tok.* the same lines tokenized.
    """
    model_option = "--model ../model"
    raw_source = f"raw.{source_language}"
    raw_target = f"raw.{target_language}"
    source = f"tok.{source_language}"
    target = f"tok.{target_language}"
    translation_peer = Peer(
        "ctranslate2",
        build_function_command(
            "translation", "print_peer_translations", "../model", raw_source, "../peer"
        ),
    )
    if source_language == "zh":
        tokenizer_peer = Peer("jieba", f"{sys.executable} -m jieba -d ' ' {raw_source}")
    else:
        tokenizer_peer = Peer(
            "sacremoses", f"sacremoses -l {source_language} tokenize < {raw_source}"
        )
    return {
        "translate": BenchmarkCase(
            TRANSLATION_LINE_COUNT,
            f"translate {model_option} --no-memory -i {raw_source}",
            f"load_model().translate(read_lines('{raw_source}'), use_model_memory=False)",
            translation_peer,
        ),
        "translate-fast": BenchmarkCase(
            TRANSLATION_LINE_COUNT,
            f"translate {model_option} --no-memory --speed fast -i {raw_source}",
            f"load_model().translate(read_lines('{raw_source}'), speed='fast',"
            " use_model_memory=False)",
            translation_peer,
        ),
        "compare": BenchmarkCase(
            TRANSLATION_LINE_COUNT,
            f"compare {model_option} {raw_source} {raw_target} --systems '' --output a=draft"
            " --out report --overwrite",
            f"hybridmt.compare(load_model(), '{raw_source}', '{raw_target}', systems=[],"
            " outputs=dict(a='draft'))",
            Peer(
                "sacrebleu",
                f"sacrebleu {raw_target} -i draft -m bleu chrf ter --ter-normalized --confidence",
            ),
        ),
        "tokenize": BenchmarkCase(
            FILTER_LINE_COUNT,
            f"tokenize {model_option} -i {raw_source}",
            f"load_model().tokenize(read_lines('{raw_source}'))",
            tokenizer_peer,
        ),
        "detokenize": BenchmarkCase(
            FILTER_LINE_COUNT,
            f"detokenize {model_option} -i {target}",
            f"load_model().detokenize(read_lines('{target}'))",
            Peer("sacremoses", f"sacremoses -l {target_language} detokenize < {target}"),
        ),
        "mark": BenchmarkCase(
            FILTER_LINE_COUNT,
            f"mark {model_option} --terms t -i {raw_source} --overwrite",
            f"load_model().mark(read_lines('{raw_source}'))",
        ),
        "restore": BenchmarkCase(
            FILTER_LINE_COUNT,
            f"restore {model_option} --terms terms -i marked",
            "load_model().restore(read_lines('marked'),"
            " list(map(hybridmt.Marked.from_json, read_lines('terms'))))",
        ),
        "markup": BenchmarkCase(
            FILTER_LINE_COUNT,
            f"markup {model_option} -i {source}",
            f"load_model().filter().markup(read_lines('{source}'))",
        ),
        "fill": BenchmarkCase(
            FILTER_LINE_COUNT,
            f"fill {model_option} -i {target}",
            f"load_model().filter().fill(read_lines('{target}'))",
        ),
        "analyze": BenchmarkCase(
            FILTER_LINE_COUNT,
            f"analyze {model_option} -i {source}",
            f"hybridmt.analyze(load_model().filter(), read_lines('{source}'))",
        ),
        "export": BenchmarkCase(
            NO_INPUT,
            f"export {model_option} --out exported --overwrite",
            "load_model().export('exported', overwrite=True)",
        ),
        "moses": BenchmarkCase(
            TRANSLATION_LINE_COUNT,
            f"moses -f ../moses/moses.ini -threads all -i {source}",
            f"{DECODER_SETUP_CODE}[line.translation for line in moses_text.decode_lines("
            f"decoder.Decoder(smt_model, None, threads), read_lines('{source}'))]",
        ),
        "tune": BenchmarkCase(
            TUNING_LINE_COUNT,
            f"tune -f ../moses/moses.ini {source} {target}",
            f"{DECODER_SETUP_CODE}tuning.tune(smt_model, *read_parallel('{source}', '{target}'),"
            " threads=threads)",
        ),
        "terms": BenchmarkCase(
            EXPANDED_CORPUS,
            f"terms {source} --tokenized",
            f"hybridmt.list_terms('{source}', tokenized=True)",
        ),
        "entropy": BenchmarkCase(
            EXPANDED_CORPUS,
            f"entropy {source} < /dev/null",
            f"steps.open_index('{source}', 7)",
            Peer("numpy", build_function_command("entropy", "sum_entropies_by_sorting", source)),
        ),
        "lm": BenchmarkCase(
            EXPANDED_CORPUS,
            f"lm {target}",
            f"steps.estimate_file('{target}', sys.stdout.buffer)",
            Peer("lmplz", f"lmplz -o 5 -S 2G --discount_fallback < {target}"),
        ),
        "align": BenchmarkCase(
            EXPANDED_CORPUS,
            f"align {source} {target} -o links --overwrite",
            f"steps.align_files('{source}', '{target}')",
            Peer(
                "eflomal-align",
                f"eflomal-align --overwrite -s {source} -t {target} -f forward -r reverse",
            ),
        ),
        "symmetrize": BenchmarkCase(
            EXPANDED_CORPUS,
            "symmetrize forward reverse",
            "steps.symmetrize_files('forward', 'reverse')",
        ),
        "phrases": BenchmarkCase(
            EXPANDED_CORPUS,
            f"phrases {source} {target} links --out tables --overwrite",
            f"steps.extract_files('{source}', '{target}', 'links', 'tables', overwrite=True)",
        ),
        "train": BenchmarkCase(
            EXPANDED_CORPUS,
            f"train {source} {target} --tokenized --systems smt --model $(mktemp -dp .)",
            f"import tempfile; hybridmt.train('{source}', '{target}', tempfile.mkdtemp(dir='.'),"
            " settings=hybridmt.TrainSettings(('smt',), tokenized=True))",
        ),
    }


def write_text_inputs(model, corpus_paths, size, directory):
    """Write the files tok.* of `size` to `directory`, and raw.* too if `size` is a line count.

    `corpus_paths` are the raw source and target on which `model` was trained.
    """
    corpus = model.resources.corpus
    tokenized_paths = [directory / f"tok.{language}" for language in model.languages]
    if size == EXPANDED_CORPUS:
        corpora = corpus.load_corpora()
        expand_corpus(corpora, CORPUS_EXPANSION_FACTOR * len(corpora[0]), tokenized_paths)
        return
    tokenizers = corpus.text_processor.tokenize_source, corpus.text_processor.tokenize_target
    for corpus_path, dev_lines, tokenize, tokenized_path in zip(
        corpus_paths, corpus.read_dev_lines(), tokenizers, tokenized_paths, strict=True
    ):
        lines = list(islice(cycle([*dev_lines, *read_lines(corpus_path)]), size))
        write_lines(tokenized_path.with_stem("raw"), lines)
        write_lines(tokenized_path, (" ".join(tokenize(line).tokens) for line in lines))


def write_directional_alignments(directory):
    """Derive the files `forward` and `reverse` in `directory` from its file `links`.

    `reverse` keeps one link for each source word, and `forward` one for each target word.
    """
    alignments = read_lines(directory / "links")
    for field_index, file_name in enumerate(("reverse", "forward")):
        lines = []
        for alignment in alignments:
            link_by_position = {link.split("-")[field_index]: link for link in alignment.split()}
            lines.append(" ".join(link_by_position.values()))
        write_lines(directory / file_name, lines)


def write_derived_inputs(model, case_name, directory):
    """Write to `directory` the outputs of other commands that the case `case_name` reads."""
    source_language, target_language = model.languages

    def create_if_missing(file_name, cli_arguments):
        if not (directory / file_name).exists():
            measure_command(f"{HYBRIDMT} {cli_arguments} -o {file_name} --overwrite", directory)

    model_and_input = f"--model ../model -i raw.{source_language}"
    if case_name == "restore":
        create_if_missing("marked", f"mark {model_and_input} --terms terms")
    if case_name == "compare":
        create_if_missing("draft", f"translate {model_and_input} --speed fast")
    if case_name in ("phrases", "symmetrize"):
        create_if_missing("links", f"align tok.{source_language} tok.{target_language}")
    if case_name == "symmetrize":
        write_directional_alignments(directory)
    export_directory = directory.parent / "moses"
    if case_name in ("moses", "tune") and not export_directory.exists():
        ini_path = model.export(export_directory)
        # The first run indexes the text tables, which is not to be timed.
        measure_command(f"{HYBRIDMT} moses -f {ini_path} < /dev/null", directory)


def measure_case(case, directory):
    """Run each variant of `case` in `directory`, and return the cells of its table row."""
    commands = [
        f"{HYBRIDMT} {case.cli_arguments}",
        build_python_command(COMMON_SETUP_CODE + case.python_code),
    ]
    has_peer = case.peer is not None and case.peer.is_installed
    if has_peer:
        commands.append(case.peer.command)
    usages = [measure_command(f"{command} > /dev/null", directory) for command in commands]
    cells = []
    for usage in usages:
        megabytes = max(usage.peak_megabytes, usage.total_peak_megabytes)
        cells += [f"{usage.wall_seconds:.2f}", f"{megabytes:.0f}"]
    if not has_peer:
        return [*cells, "| |"]
    cli_usage, _, peer_usage = usages
    return [*cells, f"{peer_usage.wall_seconds / cli_usage.wall_seconds:.1f}"]


def main():
    """Print a Markdown table with a row for each selected case and size."""
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("model", "source", "target", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--only", default="")
    parser.add_argument("--sizes", default="1,1000,large")
    arguments = parser.parse_args()
    os.environ["PATH"] += os.pathsep + os.environ.get("MOSES_BIN", "")
    arguments.work.mkdir(parents=True, exist_ok=True)
    model_link = arguments.work / "model"
    model_link.unlink(missing_ok=True)
    model_link.symlink_to(arguments.model)
    model = hybridmt.load(arguments.model)
    print("| Command | Lines | CLI s | MB | Python s | MB | Peer s | MB | Peer / CLI |")
    for name, case in define_cases(*model.languages).items():
        if arguments.only and name not in arguments.only.split(","):
            continue
        for size_name in arguments.sizes.split(","):
            if case.large_size == NO_INPUT and size_name != "large":
                continue
            size = case.large_size if size_name == "large" else int(size_name)
            directory = arguments.work / str(size)
            if not directory.exists():
                directory.mkdir()
                write_text_inputs(model, (arguments.source, arguments.target), size, directory)
            write_derived_inputs(model, name, directory)
            print(f"| {name} | {size} | {' | '.join(measure_case(case, directory))} |", flush=True)


if __name__ == "__main__":
    main()
