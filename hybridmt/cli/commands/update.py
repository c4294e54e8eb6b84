"""The command `update`, which adds post-edits to a model without training."""

from argparse import ArgumentParser, Namespace

import hybridmt
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import add_model_argument
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.errors import InputError

_LATEST_UPDATE = object()


def add_update_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `update` to `parser`."""
    add_file_argument(
        parser,
        FileRole.INPUT,
        "files",
        nargs="*",
        default=[],
        metavar="FILE",
        help="pairs to add, in any format that train reads",
    )
    add_model_argument(parser)
    parser.add_argument("--encoding", default="utf-8", help="encoding of plain text, TSV and CSV")
    actions = parser.add_mutually_exclusive_group()
    actions.add_argument(
        "--list", action="store_true", help="print each update's number, time, pairs and files"
    )
    actions.add_argument(
        "--undo",
        nargs="?",
        type=int,
        const=_LATEST_UPDATE,
        metavar="N",
        help="take back update N, or without N the latest",
    )


def run_update(arguments: Namespace) -> None:
    """Add, list or take back the updates of the model in `arguments`."""
    if bool(arguments.files) == (arguments.list or arguments.undo is not None):
        raise InputError("specify either the files to add, or --list, or --undo")
    progress = TerminalProgress()
    with hybridmt.load(arguments.model) as model:
        if arguments.list:
            for update in model.list_updates():
                print(update.number, update.time, update.pair_count, *update.files, sep="\t")
        elif arguments.undo is not None:
            update = model.undo_update(None if arguments.undo is _LATEST_UPDATE else arguments.undo)
            progress.note(
                f"Update {update.number} is undone; pairs removed: {update.pair_count:,}."
            )
        else:
            update = model.update(*arguments.files, encoding=arguments.encoding)
            for reason, count in update.skipped.items():
                progress.note(f"Skipped {count:,}: {reason}.")
            progress.note(
                f"Update {update.number} is complete; pairs added: {update.pair_count:,}."
            )
