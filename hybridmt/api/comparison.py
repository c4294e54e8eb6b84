"""The public function that compares a model's systems and other tools' outputs on a test set."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from typing import NamedTuple

from hybridmt.api.model import Model
from hybridmt.errors import InputError
from hybridmt.evaluation.comparison import score_outputs
from hybridmt.evaluation.report import Report, list_report_paths, write_report
from hybridmt.evaluation.system_output import SystemOutput, read_system_output
from hybridmt.evaluation.test_set import TestSet
from hybridmt.formats.registry import BILINGUAL_SUFFIXES, is_bilingual, require_plain_text
from hybridmt.metrics.significance import BOOTSTRAP_SAMPLE_COUNT
from hybridmt.progress import SILENT_PROGRESS, Progress
from hybridmt.storage.files import PathLike, read_lines, require_equal_line_counts
from hybridmt.storage.outputs import require_distinct_paths, require_replaceable
from hybridmt.systems.registry import GLOSSARY_SYSTEM_NAMES, SYSTEM_NAMES
from hybridmt.terms.glossary import Glossary

_OUTPUT_NAME_PATTERN = re.compile(r"\w[\w.+-]*")
_DEFAULT_BASELINES = ("bpe", "nmt")
_WARM_UP_LINE = "a"


class _TranslationJob(NamedTuple):
    system: str
    glossary: Glossary | None


def _read_test_set(
    model: Model, source: PathLike, reference: PathLike | None, encoding: str, progress: Progress
) -> TestSet:
    """Read two parallel text files, or the bilingual file `source` if `reference` is None."""
    if reference is not None:
        for path in (source, reference):
            require_plain_text(path, "compare with two files", model.languages)
        sources = read_lines(source, encoding)
        references = read_lines(reference, encoding)
        require_equal_line_counts(source, len(sources), reference, len(references))
    elif is_bilingual(source, model.languages):
        from hybridmt.formats.bilingual_files import read_sentence_pairs

        pairs = list(read_sentence_pairs(source, model.languages, encoding))
        sources = [pair.source for pair in pairs if pair.is_usable]
        references = [pair.target for pair in pairs if pair.is_usable]
        if len(sources) < len(pairs):
            progress.note(
                f"{source}: skipped {len(pairs) - len(sources):,} of {len(pairs):,} pairs,"
                " which are incomplete or marked as unreliable."
            )
    else:
        require_plain_text(source, "compare", model.languages)
        raise InputError(
            f"no reference was specified for {source}; specify its translation too, or a bilingual"
            f" file ({', '.join(BILINGUAL_SUFFIXES)})"
        )
    if not sources:
        raise InputError(f"{source} contains no sentence pairs; specify a non-empty test set")
    return TestSet(model.resources, model.languages, sources, references)


def _plan_jobs(systems: Sequence[str], glossary: Glossary | None) -> dict[str, _TranslationJob]:
    """Return the translation jobs for `systems`, by their names in the report."""
    jobs = {system: _TranslationJob(system, None) for system in systems}
    for system in systems:
        if glossary is not None and system in GLOSSARY_SYSTEM_NAMES:
            jobs[f"{system}+glossary"] = _TranslationJob(system, glossary)
    return jobs


def _select_baseline(baseline: str | None, names: Sequence[str]) -> str:
    """Return `baseline`, which must be one of `names`, or the default baseline if it is None."""
    if not names:
        raise InputError("--systems is empty and there is no --output; specify at least one")
    if not baseline:
        return next((name for name in _DEFAULT_BASELINES if name in names), names[0])
    if baseline not in names:
        raise InputError(f"--baseline is {baseline!r}; expected one of {', '.join(names)}")
    return baseline


def _run_jobs(
    model: Model, jobs: Mapping[str, _TranslationJob], sources: list[str], progress: Progress
) -> dict[str, SystemOutput]:
    """Translate `sources` once for each of `jobs`, and time each translation."""
    outputs = {}
    with ExitStack() as stack:
        # Each job has its own copy of the model, so that none benefits from another's caches.
        models = {name: stack.enter_context(model.copy()) for name in jobs}
        # Loading is not timed, and a system that cannot be loaded fails before any long job runs.
        for name, job in jobs.items():
            models[name].translate([_WARM_UP_LINE], job.system, use_model_memory=False)
        for name, job in jobs.items():
            with progress.task(f"Translating with {name}"), models.pop(name) as job_model:
                start_time = time.perf_counter()
                translations = job_model.translate(
                    sources, job.system, glossary=job.glossary, use_model_memory=False
                )
                elapsed_seconds = time.perf_counter() - start_time
            records = [translation.as_dict() for translation in translations]
            for record in records:
                del record["source"]
            outputs[name] = SystemOutput(records, elapsed_seconds)
    return outputs


def compare(
    model: Model,
    source: PathLike,
    reference: PathLike | None = None,
    out: PathLike | None = None,
    *,
    systems: Sequence[str] | None = None,
    outputs: Mapping[str, PathLike] | None = None,
    glossary: Glossary | None = None,
    baseline: str | None = None,
    lowercase: bool = False,
    cased: bool | None = None,
    seed: int = 1,
    encoding: str = "utf-8",
    overwrite: bool = False,
    progress: Progress = SILENT_PROGRESS,
) -> Report:
    """Score the systems of `model` on a test set, and return the content of report.json.

    The test set is the raw text `source` with its translation `reference`, or the bilingual file
    `source` alone, without the pairs that are incomplete or that it marks as unreliable. `encoding`
    applies to all text files. `systems` are by default all that are trained, and `outputs` maps
    further names to files with other tools' translations. With a `glossary`, each system that
    supports one is also scored with it, as NAME+glossary.

    Scores are case-sensitive unless `lowercase` is true or, equivalently, `cased` is false. `seed`
    seeds the bootstrap, and the table's p-values are against `baseline` (by default bpe, nmt or
    the first system). `progress` receives progress reports.

    If `out` is specified, report.json, report.html and each system's translations are written to
    that directory. A file there that hybridmt did not write, or that was edited since, is replaced
    only with `overwrite`; an input is never replaced.
    """
    if lowercase and cased:
        raise InputError("lowercase=True contradicts cased=True; pass only one of them")
    if cased is not None:
        lowercase = not cased
    if seed < 0:
        raise InputError(f"--seed is {seed}; expected 0 or more")
    if systems is None:
        systems = [name for name in SYSTEM_NAMES if name in model.systems]
    outputs = outputs or {}
    jobs = _plan_jobs(systems, glossary)
    for name in outputs:
        if name in jobs or not _OUTPUT_NAME_PATTERN.fullmatch(name):
            raise InputError(
                f"the output name {name!r} is invalid; use letters, digits and '_.+-',"
                " and not the name of a compared system"
            )
    names = [*jobs, *outputs]
    baseline = _select_baseline(baseline, names)
    if out is not None:
        report_paths = list_report_paths(out, names)
        require_distinct_paths([out, *report_paths], [source, reference, *outputs.values()])
        for report_path in report_paths:
            require_replaceable(report_path, overwrite=overwrite)

    test_set = _read_test_set(model, source, reference, encoding, progress)
    external_outputs = {}
    for name, path in outputs.items():
        output = read_system_output(path, encoding, model.languages)
        require_equal_line_counts(source, len(test_set.sources), path, len(output.records))
        external_outputs[name] = output
    system_outputs = _run_jobs(model, jobs, test_set.sources, progress) | external_outputs
    with progress.task("Scoring"):
        training_records = {name: model.training(name) for name in systems}
        report = {
            "model": str(model.directory),
            "languages": model.languages,
            "source": str(source),
            "reference": str(reference or source),
            "baseline": baseline,
            "seed": seed,
            "resamples": BOOTSTRAP_SAMPLE_COUNT,
            "threads": model.runtime.threads,
            "versions": {name: version(name) for name in ("hybridmt", "sacrebleu", "torch")},
            "training": {name: record for name, record in training_records.items() if record},
        }
        report |= score_outputs(
            test_set,
            system_outputs,
            glossary=glossary,
            lowercase=lowercase,
            seed=seed,
            threads=model.runtime.threads,
        )
    if out is not None:
        write_report(report, out, overwrite=overwrite)
    return report
