"""The table of subcommands, grouped as `hybridmt --help` lists them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple


class Command(NamedTuple):
    """A subcommand. Its functions are listed by name, so that its module is imported on demand."""

    name: str
    summary: str
    module_name: str
    """A module of `hybridmt.cli.commands`."""
    add_arguments_name: str
    run_name: str

    def load_functions(
        self,
    ) -> tuple[Callable[[ArgumentParser], None], Callable[[Namespace], None]]:
        """Import the command's module and return its `add_NAME_arguments` and `run_NAME`."""
        module = import_module(f"hybridmt.cli.commands.{self.module_name}")
        return getattr(module, self.add_arguments_name), getattr(module, self.run_name)


class MosesCommand:
    """The subcommand that parses Moses's flag syntax itself instead of using argparse."""

    name: str = "moses"
    summary: str = "run the embedded decoder with Moses's command-line flags"


COMMAND_GROUPS: dict[str, list[Command | MosesCommand]] = {
    "training and translation": [
        Command(
            "train",
            "train a model directory from parallel text",
            "train",
            "add_train_arguments",
            "run_train",
        ),
        Command(
            "translate",
            "translate raw text, a document or a directory",
            "translate",
            "add_translate_arguments",
            "run_translate",
        ),
        Command(
            "update",
            "add post-edited pairs to a model, without training",
            "update",
            "add_update_arguments",
            "run_update",
        ),
        Command(
            "serve",
            "serve CAT tools and Moses clients over HTTP",
            "serve",
            "add_serve_arguments",
            "run_serve",
        ),
        Command(
            "terms",
            "extract the terms of a text, or a glossary from parallel text",
            "terms",
            "add_terms_arguments",
            "run_terms",
        ),
    ],
    "evaluation": [
        Command(
            "compare",
            "score systems on a test set and write a report",
            "compare",
            "add_compare_arguments",
            "run_compare",
        ),
        Command(
            "sheets",
            "write a blind sheet for human evaluation of a report's outputs",
            "compare",
            "add_sheets_arguments",
            "run_sheets",
        ),
        Command(
            "tally",
            "compute scores from completed evaluation sheets",
            "compare",
            "add_tally_arguments",
            "run_tally",
        ),
    ],
    "using an external NMT engine": [
        Command(
            "mark",
            "replace terms with numbered placeholders",
            "external_engine",
            "add_mark_arguments",
            "run_mark",
        ),
        Command(
            "restore",
            "replace the placeholders in the engine's output with translations",
            "external_engine",
            "add_restore_arguments",
            "run_restore",
        ),
    ],
    "working with Moses": [
        Command(
            "tokenize",
            "tokenize and escape source text for a model's phrase table",
            "translate",
            "add_tokenize_arguments",
            "run_tokenize",
        ),
        Command(
            "markup",
            "add Moses XML markup to the terms of tokenized text",
            "filters",
            "add_markup_arguments",
            "run_markup",
        ),
        MosesCommand(),
        Command(
            "fill",
            "translate the unknown words left in a decoder's output",
            "filters",
            "add_fill_arguments",
            "run_fill",
        ),
        Command(
            "detokenize",
            "recase and detokenize target text",
            "translate",
            "add_detokenize_arguments",
            "run_detokenize",
        ),
        Command(
            "analyze",
            "count the unknown words and singletons of tokenized text",
            "filters",
            "add_analyze_arguments",
            "run_analyze",
        ),
        Command(
            "tune",
            "tune the weights of a moses.ini on a development set",
            "train",
            "add_tune_arguments",
            "run_tune",
        ),
        Command(
            "export",
            "export a model as a moses.ini and its tables",
            "translate",
            "add_export_arguments",
            "run_export",
        ),
    ],
    "single training steps": [
        Command(
            "align",
            "align the words of tokenized parallel text",
            "steps",
            "add_align_arguments",
            "run_align",
        ),
        Command(
            "symmetrize",
            "combine the word alignments of both directions",
            "steps",
            "add_symmetrize_arguments",
            "run_symmetrize",
        ),
        Command(
            "phrases",
            "extract phrase, reordering and lexical tables in Moses's format",
            "steps",
            "add_phrases_arguments",
            "run_phrases",
        ),
        Command(
            "lm",
            "estimate a Kneser-Ney language model in ARPA format",
            "steps",
            "add_lm_arguments",
            "run_lm",
        ),
        Command(
            "entropy",
            "print the frequency and branching entropy of phrases",
            "steps",
            "add_entropy_arguments",
            "run_entropy",
        ),
    ],
}

COMMANDS = {command.name: command for group in COMMAND_GROUPS.values() for command in group}
