"""Trains a small model and shows its translations, terms and markup.

    python demo.py DIRECTORY [SOURCE TARGET [BASE]]

Without files it fine-tunes t5-small, which it downloads, on the German translation of JupyterLab's
interface (BSD 3-Clause, by the Jupyter Development Team and its translators). The [demo] extra
installs that text. With files it fine-tunes BASE, or without one trains `hybrid`.

Each corpus gets its own subdirectory of DIRECTORY, so a second run reuses the model and another
corpus does not replace it.
"""

import random
import sys
from importlib.resources import files
from pathlib import Path

import hybridmt
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.formats.documents.gettext import read_catalog
from hybridmt.formats.documents.units import select_language_pair
from hybridmt.formats.spreadsheets import normalize_cell
from hybridmt.storage.checksums import hash_key
from hybridmt.storage.files import read_lines, require_equal_line_counts
from hybridmt.text.languages import infer_language_from_path

TRAINING_MINUTES = 3
JUPYTERLAB_LANGUAGES = ["en", "de"]
JUPYTERLAB_BASE = "google-t5/t5-small"
MAX_EXAMPLES = 8
EXAMPLE_REFERENCE_LENGTHS = range(21, 100)
"""The preferred lengths of an example's reference, in characters."""

SentencePair = tuple[str, str]


def read_jupyterlab_pairs() -> list[SentencePair]:
    """Return the distinct translated messages of JupyterLab's German language pack, sorted."""
    pairs = set()
    for path in Path(str(files("jupyterlab_language_pack_de_DE"))).rglob("*.mo"):
        for unit in read_catalog(path):
            texts = select_language_pair(unit.texts, JUPYTERLAB_LANGUAGES)
            source, target = map(normalize_cell, texts)
            if source and target and source != target:
                pairs.add((source, target))
    return sorted(pairs)


def read_parallel_pairs(source_path: str, target_path: str) -> list[SentencePair]:
    """Return each line of `source_path` with the corresponding line of `target_path`."""
    sources = read_lines(source_path)
    targets = read_lines(target_path)
    require_equal_line_counts(source_path, len(sources), target_path, len(targets))
    return list(zip(sources, targets, strict=True))


def select_examples(pairs: list[SentencePair]) -> list[SentencePair]:
    """Return the few of `pairs`, at most half, that are held out from training and displayed."""
    preferred_pairs = [pair for pair in pairs if len(pair[1]) in EXAMPLE_REFERENCE_LENGTHS]
    return (preferred_pairs or pairs)[: min(MAX_EXAMPLES, len(pairs) // 2)]


def train_model(
    pairs: list[SentencePair], languages: list[str], base: str | None, output_directory: Path
) -> hybridmt.Model:
    """Train on `pairs` in `languages`, with any `base`, in a subdirectory of `output_directory`."""
    source_language, target_language = languages
    directory = output_directory / f"{source_language}-{target_language}-{hash_key([pairs, base])}"
    directory.mkdir(parents=True, exist_ok=True)
    source_path = directory / f"source.{source_language}"
    target_path = directory / f"target.{target_language}"
    source_path.write_text("".join(f"{source}\n" for source, _ in pairs), "utf-8")
    target_path.write_text("".join(f"{target}\n" for _, target in pairs), "utf-8")
    return hybridmt.train(
        source_path,
        target_path,
        directory / "model",
        settings=hybridmt.TrainSettings(minutes=TRAINING_MINUTES, base=base),
        progress=TerminalProgress(),
    )


def print_examples(model: hybridmt.Model, examples: list[SentencePair]) -> None:
    """Print the translations, terms and markup that `model` produces for each of `examples`."""
    sources = [source for source, _ in examples]
    translations_by_system = {system: model.translate(sources, system) for system in model.systems}
    default_translations = model.translate(sources)
    markup_lines = model.filter().markup(model.tokenize(sources))
    print(f"\n{len(examples)} sentences that training did not see:")
    for index, (source, reference) in enumerate(examples):
        rows = [("source", source), ("reference", reference)]
        for system, translations in translations_by_system.items():
            rows.append((system, str(translations[index])))
        for term in default_translations[index].terms:
            rows.append(("term", f"{term.source} -> {term.target} ({term.origin})"))
        rows.append(("markup", markup_lines[index]))
        print()
        for label, text in rows:
            print(f"{label:13}{text}")


def main(output_directory: Path, corpus_paths: list[str], base: str | None) -> None:
    """Run the demo in `output_directory` on `corpus_paths` with `base`, or else on JupyterLab."""
    if corpus_paths:
        languages = [infer_language_from_path(path, tokenized=False) for path in corpus_paths]
        pairs = read_parallel_pairs(*corpus_paths)
    else:
        languages = JUPYTERLAB_LANGUAGES
        base = JUPYTERLAB_BASE
        pairs = read_jupyterlab_pairs()
    random.Random(1).shuffle(pairs)
    examples = select_examples(pairs)
    training_pairs = [pair for pair in pairs if pair not in examples]
    with train_model(training_pairs, languages, base, output_directory) as model:
        print_examples(model, examples)
    program = Path(sys.executable).with_name("hybridmt")
    print(f"\nTry your own text: {program} translate --model {model.directory}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 4, 5):
        sys.exit(__doc__)
    try:
        main(Path(sys.argv[1]), sys.argv[2:4], next(iter(sys.argv[4:]), None))
    except (hybridmt.HybridMTError, OSError) as error:
        sys.exit(f"demo: {error}")
