"""Human evaluation: blind sheets for judges, and the scores computed from completed sheets."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hybridmt.errors import InputError
from hybridmt.evaluation.report import Report, read_report, resolve_report_path
from hybridmt.formats.spreadsheets import read_columns, write_rows
from hybridmt.storage.atomic import create_atomically
from hybridmt.storage.files import PathLike
from hybridmt.storage.json_files import JUDGING_KEY_FORMAT_VERSION, read_json, write_json
from hybridmt.storage.outputs import require_distinct_paths

DEFAULT_SAMPLE_SIZE = 200

_SHEET_ID_COUNT = 10_000
_PAIRWISE_OUTCOME_SCORES = {"win": 100.0, "loss": -100.0, "tie": 0.0}


class SheetItem(NamedTuple):
    """One row of a sheet: the systems whose translations it shows, in order, and its text cells."""

    system_names: list[str]
    cells: list[str]


@dataclass(frozen=True)
class JudgmentScale:
    """The text `columns` of one kind of sheet, and the `ratings` that a judge may enter."""

    columns: tuple[str, ...]
    ratings: tuple[str, ...]

    @property
    def heading(self) -> str:
        """The heading of the column that the judge fills in. It is part of the file format."""
        return f"judgement ({' / '.join(self.ratings)})"


JUDGMENT_SCALES = {
    "pairwise": JudgmentScale(("source", "translation a", "translation b"), ("a", "b", "tie")),
    "adequacy": JudgmentScale(("source", "reference", "translation"), ("1", "2", "3", "4", "5")),
    "unknown": JudgmentScale(("word", "source", "reference", "translation"), ("0", "0.5", "1")),
}


def _sample_items(
    report: Report, kind: str, systems: Sequence[str], baseline: str, size: int, seed: int
) -> list[SheetItem]:
    """Return, in random order, the rows for a sample of `size` sentences or unknown words."""
    generator = random.Random(seed)
    sentences = [sentence for sentence in report["sentences"] if sentence["source"].strip()]
    if kind == "unknown":
        sentences_by_word = {word: sentence for sentence in sentences for word in sentence["hard"]}
        sentences = [sentence | {"word": word} for word, sentence in sentences_by_word.items()]
    items = []
    for sentence in generator.sample(sentences, min(size, len(sentences))):
        context = [sentence[name] for name in JUDGMENT_SCALES[kind].columns if name in sentence]
        for system_name in systems:
            if kind != "pairwise":
                system_names = [system_name]
            elif system_name != baseline:
                system_names = generator.sample([system_name, baseline], 2)
            else:
                continue
            translations = [sentence["outputs"][name]["translation"] for name in system_names]
            items.append(SheetItem(system_names, context + translations))
    generator.shuffle(items)
    return items


def write_sheet(
    report: PathLike,
    kind: str,
    sheet: PathLike,
    key: PathLike,
    *,
    systems: Sequence[str] = (),
    baseline: str | None = None,
    size: int = DEFAULT_SAMPLE_SIZE,
    seed: int = 1,
    overwrite: bool = False,
) -> int:
    """Write a blind evaluation sheet for the `report` of `compare`, and return its row count.

    `kind` is "pairwise", "adequacy" or "unknown". The sheet shows the translations by `systems` (by
    default all) of `size` sentences or unknown words, sampled and shuffled with `seed`. A pairwise
    sheet compares each system with `baseline` (by default the report's).

    `sheet` is an XLSX, CSV or TSV path. Only the file `key` records which system produced each
    translation, so do not give it to the judges. An existing sheet or key is replaced only with
    `overwrite`, even if it is unmodified, because judges may be working on copies of that sheet.
    """
    require_distinct_paths([sheet, key], [resolve_report_path(report)])
    report_content = read_report(report)
    systems = systems or list(report_content["systems"])
    baseline = baseline or report_content["baseline"]
    for name in (*systems, baseline):
        if name not in report_content["systems"]:
            raise InputError(
                f"the report {report} has no system {name!r};"
                f" expected one of {', '.join(report_content['systems'])}"
            )
    if kind not in JUDGMENT_SCALES:
        raise InputError(f"--kind is {kind!r}; expected one of {', '.join(JUDGMENT_SCALES)}")
    if size < 1:
        raise InputError(f"--size is {size}; expected 1 or more")
    for path in (sheet, key):
        if Path(path).is_dir():
            raise InputError(f"the output {path} is a directory; specify a file name")
        if Path(path).exists() and not overwrite:
            raise InputError(
                f"{path} already exists, and a judge's ratings may depend on it; specify a"
                " different path, or pass --overwrite (overwrite=True in Python) to replace it"
            )
    items = _sample_items(report_content, kind, systems, baseline, size, seed)
    if not items:
        raise InputError(
            f"the report {report} yields no rows for --kind {kind}; 'unknown' requires unknown"
            " words in the test set, and 'pairwise' a system other than the baseline"
        )
    # Row ids depend on the content, so that a sheet cannot be read with the key of another.
    sheet_id = random.Random(repr(list(map(tuple, items)))).randrange(_SHEET_ID_COUNT)
    items_by_id = {f"r{sheet_id:04}x{number}": item for number, item in enumerate(items, 1)}
    scale = JUDGMENT_SCALES[kind]
    rows = [["id", *scale.columns, scale.heading]]
    rows += [[row_id, *item.cells, ""] for row_id, item in items_by_id.items()]
    key_content = {
        "kind": kind,
        "baseline": baseline,
        "seed": seed,
        "rows": {row_id: item.system_names for row_id, item in items_by_id.items()},
    }
    # The key is not recorded as a protected output, so no other command replaces it by default.
    with create_atomically(key) as temporary_key_path:
        write_json(temporary_key_path, key_content, JUDGING_KEY_FORMAT_VERSION)
        write_rows(sheet, rows, overwrite=overwrite)
    return len(items)


def _read_ratings(
    path: PathLike, key_content: dict[str, Any], encoding: str
) -> Iterator[tuple[list[str], str]]:
    """Yield the system names and the normalized rating of each rated row of the sheet `path`."""
    scale = JUDGMENT_SCALES[key_content["kind"]]
    previous_ids = set()
    for row_number, (row_id, cell) in read_columns(path, ("id", scale.heading), encoding):
        if row_id not in key_content["rows"] or row_id in previous_ids:
            raise InputError(
                f"{path}, row {row_number}: the id {row_id!r} is a duplicate or is not in the key;"
                " specify the key that was written with this sheet"
            )
        previous_ids.add(row_id)
        rating = cell.lower().replace(",", ".")
        if not rating:
            continue
        if rating.replace(".", "", 1).isdecimal():
            rating = f"{float(rating):g}"
        if rating not in scale.ratings:
            raise InputError(
                f"{path}, row {row_number}: the rating {cell!r} is invalid;"
                f" expected one of {', '.join(scale.ratings)}"
            )
        yield key_content["rows"][row_id], rating


def _get_pairwise_outcome(
    system_names: Sequence[str], rating: str, baseline: str
) -> tuple[str, str]:
    """Return the system of a pairwise row that is not `baseline`, and "win", "loss" or "tie"."""
    index = 1 if system_names[0] == baseline else 0
    if rating == "tie":
        return system_names[index], "tie"
    is_preferred = rating == JUDGMENT_SCALES["pairwise"].ratings[index]
    return system_names[index], "win" if is_preferred else "loss"


def tally(key: PathLike, sheets: Sequence[PathLike], encoding: str = "utf-8") -> dict[str, Any]:
    """Return each system's score from `sheets`, which are the judges' copies of one sheet.

    `key` is the file that `write_sheet` wrote with it, and `encoding` applies to CSV and TSV. Rows
    without a rating are counted but not scored. The pairwise score against the baseline is
    100 (wins - losses) / (wins + losses + ties); any other score is the mean rating.
    """
    key_content = read_json(Path(key), JUDGING_KEY_FORMAT_VERSION)
    if key_content.get("kind") not in JUDGMENT_SCALES:
        raise InputError(f"{key} is not a key file; specify the --key that 'hybridmt sheets' wrote")
    kind = key_content["kind"]
    baseline = key_content["baseline"]
    outcome_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path in sheets:
        for system_names, rating in _read_ratings(path, key_content, encoding):
            if kind == "pairwise":
                name, outcome = _get_pairwise_outcome(system_names, rating, baseline)
                outcome_counts[name][outcome] += 1
            else:
                outcome_counts[system_names[0]][rating] += 1
    if not outcome_counts:
        raise InputError("no row has a rating; fill in the last column of the sheets first")
    if kind == "pairwise":
        outcome_scores = _PAIRWISE_OUTCOME_SCORES
    else:
        outcome_scores = {rating: float(rating) for rating in JUDGMENT_SCALES[kind].ratings}
    systems = {}
    for name, counts in sorted(outcome_counts.items()):
        total_score = sum(outcome_scores[outcome] * count for outcome, count in counts.items())
        systems[name] = {
            "score": round(total_score / counts.total(), 2),
            "judged": counts.total(),
            "marks": {outcome: counts[outcome] for outcome in outcome_scores},
        }
    rated_row_count = sum(counts.total() for counts in outcome_counts.values())
    return {
        "format": JUDGING_KEY_FORMAT_VERSION,
        "kind": kind,
        "baseline": baseline,
        "not_judged": len(sheets) * len(key_content["rows"]) - rated_row_count,
        "systems": systems,
    }
