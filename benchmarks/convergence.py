"""Trains each neural system until its dev BLEU stops improving, and compares them on a test set.

    python benchmarks/convergence.py CORPUS SOURCE TARGET WORK [TRIAL ...]

CORPUS is a directory with {train,dev,test}.{SOURCE,TARGET}.xz. A TRIAL is a system with values for
`epochs`, `merges` and the fields of `NetworkSettings`, such as bpe:epochs=40,merges=4000,width=512.
Without any, each system gets a default grid, in which `bpe` also varies its merges and size.

Each system's best trial on dev is then repeated with twice the epochs, until that gains under 0.2
BLEU. The first table has the dev results of all trials in WORK. The second has the test scores of
each system's best trial and of `smt`, from `hybridmt.compare`, whose report is in WORK/report.
An interrupted run resumes, and several runs can share WORK. WORK/logs has each trial's progress.
"""

import argparse
import json
import os
import shutil
import sys
import tomllib
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

from filelock import FileLock

import hybridmt
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.evaluation.report import format_score_table
from hybridmt.resources.layout import MANIFEST_FILE, TRAINING_RECORD_FILE
from hybridmt.storage.files import read_lines
from hybridmt.storage.json_files import read_json

SYSTEM_NAMES = ("nmt", "posunk", "placeholder", "bpe", "hybrid")
DEFAULT_EPOCHS = 40
MIN_BLEU_GAIN = 0.2
REGULARIZED = "dropout=0.3,weight_decay=0.3"
DEFAULT_TRIALS = (
    *SYSTEM_NAMES,
    *(f"{system}:{REGULARIZED}" for system in SYSTEM_NAMES),
    f"bpe:{REGULARIZED},merges=4000",
    f"bpe:{REGULARIZED},merges=16000",
    f"bpe:{REGULARIZED},encoder_layers=6,decoder_layers=4,width=512",
)
PRINTED_LOSS_COUNT = 8


@dataclass(frozen=True)
class Trial:
    """A `system` with the `values` of the settings that are not left to their defaults."""

    system: str
    values: dict

    @classmethod
    def parse(cls, text):
        """Parse `text`, such as "bpe:epochs=40,width=512", whose values are in TOML syntax.

        Raises `argparse.ArgumentTypeError` if it is invalid.
        """
        system, _, assignments = text.partition(":")
        if system not in SYSTEM_NAMES:
            raise argparse.ArgumentTypeError(f"{text}: expected one of {', '.join(SYSTEM_NAMES)}")
        try:
            values = tomllib.loads(assignments.replace(",", "\n"))
            trial = cls(system, {"epochs": DEFAULT_EPOCHS} | values)
            trial.build_settings()
        except (hybridmt.InputError, tomllib.TOMLDecodeError, TypeError) as error:
            raise argparse.ArgumentTypeError(f"{text}: {error}") from None
        return trial

    @property
    def name(self):
        """The text that `parse` reads, with the settings in alphabetical order."""
        assignments = (f"{key}={json.dumps(value)}" for key, value in sorted(self.values.items()))
        return f"{self.system}:{','.join(assignments)}"

    def build_settings(self):
        """Return the `TrainSettings` of this trial."""
        network_values = dict(self.values)
        return hybridmt.TrainSettings(
            systems=(self.system,),
            epochs=network_values.pop("epochs"),
            merges=network_values.pop("merges", None),
            network=hybridmt.NetworkSettings(**network_values),
        )


class DraftsFinishedError(Exception):
    """Interrupts a run of `hybrid` before its network is trained."""


class DraftingProgress(TerminalProgress):
    """Ends a run after drafting. A finished run would delete the drafts, which trials share."""

    def task(self, name):
        """Raise `DraftsFinishedError` if `name` is the training of the network."""
        if name == "Training hybrid":
            raise DraftsFinishedError
        return super().task(name)


@dataclass(frozen=True)
class Experiment:
    """The trials on the corpus in `corpus_directory`, stored in `work_directory`."""

    corpus_directory: Path
    languages: tuple
    work_directory: Path
    runtime: hybridmt.Runtime

    def get_corpus_paths(self, split):
        """Return the source and the target file of `split`: "train", "dev" or "test"."""
        return [self.corpus_directory / f"{split}.{language}.xz" for language in self.languages]

    def get_path(self, subdirectory, name):
        """Return the path of `name` in `subdirectory` of the work directory, which it creates."""
        directory = self.work_directory / subdirectory
        directory.mkdir(parents=True, exist_ok=True)
        return directory / name

    def train_model(self, name, settings, base_name=None, progress=None):
        """Train the model `name` with `settings`, starting from a copy of the model `base_name`."""
        directory = self.get_path("models", name)
        if base_name and not (directory / MANIFEST_FILE).exists():
            # Training replaces files and never modifies them, so hard links suffice.
            shutil.copytree(
                self.get_path("models", base_name),
                directory,
                ignore=shutil.ignore_patterns(".lock"),
                copy_function=os.link,
            )
        return hybridmt.train(
            *self.get_corpus_paths("train"),
            directory=directory,
            dev=self.get_corpus_paths("dev"),
            settings=replace(settings, languages=self.languages),
            runtime=self.runtime,
            progress=progress or TerminalProgress(),
        )

    def prepare_tables(self):
        """Train the model "smt", from which all trials start, unless it exists."""
        with FileLock(self.get_path("models", "smt.lock")):
            if not (self.get_path("models", "smt") / MANIFEST_FILE).exists():
                self.train_model("smt", hybridmt.TrainSettings(systems=("smt",))).close()

    def prepare_drafts(self, merges):
        """Draft the corpus with `merges` BPE merges unless that is done; return the model name."""
        name = f"drafts-{merges or 'default'}"
        settings = hybridmt.TrainSettings(systems=("hybrid",), epochs=1, merges=merges)
        marker_path = self.get_path("models", f"{name}.done")
        with FileLock(self.get_path("models", f"{name}.lock")):
            if not marker_path.exists():
                with suppress(DraftsFinishedError):
                    self.train_model(name, settings, "smt", DraftingProgress())
                marker_path.touch()
        return name

    def run_trial(self, trial):
        """Train `trial`, and store its dev results and its translation of the test set."""
        settings = trial.build_settings()
        with self.get_path("logs", f"{trial.name}.log").open("a") as log, redirect_stderr(log):
            base_name = self.prepare_drafts(settings.merges) if trial.system == "hybrid" else "smt"
            model = self.train_model(trial.name, settings, base_name)
        with model:
            sources = read_lines(self.get_corpus_paths("test")[0])
            translations = model.translate(sources, trial.system, use_model_memory=False)
            lines = (json.dumps(translation.as_dict()) + "\n" for translation in translations)
            self.get_path("outputs", f"{trial.name}.jsonl").write_text("".join(lines))
            record = read_json(model.resources.get_stage_path(trial.system) / TRAINING_RECORD_FILE)
            record |= {"trial": trial.name, "dev_bleu": model.systems[trial.system]}
            record["epochs"] = record["pairs"] / len(model.resources.load_aligned_corpus().source)
        self.get_path("results", f"{trial.name}.json").write_text(json.dumps(record))

    def run_trials(self, trials, job_count):
        """Run the unfinished `trials`, `job_count` at a time. Return whether all succeeded."""
        finished_names = {record["trial"] for record in self.read_results()}
        with ProcessPoolExecutor(job_count, get_context("spawn"), max_tasks_per_child=1) as pool:
            futures = {
                name: pool.submit(self.run_trial, trial)
                for name, trial in {trial.name: trial for trial in trials}.items()
                if name not in finished_names
            }
        errors = {
            name: future.exception() for name, future in futures.items() if future.exception()
        }
        for name, error in errors.items():
            print(f"{name} failed:", *traceback.format_exception(error), file=sys.stderr)
        return not errors

    def read_results(self):
        """Return the records of the finished trials, by descending dev BLEU."""
        paths = sorted(self.work_directory.glob("results/*.json"))
        records = [json.loads(path.read_text()) for path in paths]
        return sorted(records, key=lambda record: -record["dev_bleu"])


def select_best_results(records):
    """Return each system's first record in `records`, by system name."""
    best_records = {Trial.parse(record["trial"]).system: record for record in reversed(records)}
    return {system: best_records[system] for system in SYSTEM_NAMES if system in best_records}


def list_longer_trials(records, max_epochs):
    """Return each system's best trial with twice the epochs, if that may still raise dev BLEU.

    `records` are those of `Experiment.read_results`. No trial gets more than `max_epochs`.
    """
    dev_bleus = {record["trial"]: record["dev_bleu"] for record in records}
    trials = []
    for record in select_best_results(records).values():
        trial = Trial.parse(record["trial"])
        epochs = trial.values["epochs"]
        shorter, longer = (
            Trial(trial.system, trial.values | {"epochs": count})
            for count in (epochs // 2, 2 * epochs)
        )
        gain = record["dev_bleu"] - dev_bleus.get(shorter.name, -MIN_BLEU_GAIN)
        if gain >= MIN_BLEU_GAIN and 2 * epochs <= max_epochs and longer.name not in dev_bleus:
            trials.append(longer)
    return trials


def print_dev_results(records):
    """Print the size, the dev BLEU and the dev losses of each of `records`, grouped by system."""
    print("Dev BLEU, size, updates, epochs, and dev loss in nats per token over the schedule")
    for record in sorted(records, key=lambda record: Trial.parse(record["trial"]).system):
        shape = record["plan"]["shape"]
        stride = max(len(record["losses"]) // PRINTED_LOSS_COUNT, 1)
        losses = " ".join(f"{loss:.3f}" for loss in record["losses"][::-stride][::-1])
        print(
            f"{record['trial']}\n    {record['dev_bleu']:5.2f}"
            f"  {shape['encoder_layers']}+{shape['decoder_layers']}x{shape['width']}"
            f" {record['steps']:7,} {record['epochs']:5.1f}  {losses}"
            f"{'  (stopped early)' if record['least_pace'] else ''}"
        )


def print_test_scores(experiment, best_records):
    """Print the test scores of `smt` and of the trials `best_records` of `experiment`."""
    outputs = {
        system: experiment.get_path("outputs", f"{record['trial']}.jsonl")
        for system, record in best_records.items()
    }
    with hybridmt.load(experiment.get_path("models", "smt"), experiment.runtime) as model:
        report = hybridmt.compare(
            model,
            *experiment.get_corpus_paths("test"),
            experiment.work_directory / "report",
            systems=["smt"],
            outputs=outputs,
            overwrite=True,
        )
    print(f"\nTest scores of each system's best trial\n{format_score_table(report)}")


def main():
    """Run the trials of the command line, and print both tables."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("work", type=Path)
    parser.add_argument("trials", nargs="*", type=Trial.parse)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=hybridmt.Runtime().threads, help="per trial")
    parser.add_argument("--jobs", type=int, default=1, help="the number of concurrent trials")
    parser.add_argument("--max-epochs", type=int, default=320, help="the limit of the doubling")
    arguments = parser.parse_intermixed_args()
    experiment = Experiment(
        arguments.corpus,
        (arguments.source, arguments.target),
        arguments.work,
        hybridmt.Runtime(arguments.device, arguments.threads),
    )
    experiment.prepare_tables()
    trials = arguments.trials or list(map(Trial.parse, DEFAULT_TRIALS))
    while (has_succeeded := experiment.run_trials(trials, arguments.jobs)) and trials:
        trials = list_longer_trials(experiment.read_results(), arguments.max_epochs)
    records = experiment.read_results()
    print_dev_results(records)
    print_test_scores(experiment, select_best_results(records))
    sys.exit(not has_succeeded)


if __name__ == "__main__":
    main()
