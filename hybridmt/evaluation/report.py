"""A comparison report as JSON, as a self-contained HTML page, and as a table for the terminal."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hybridmt.errors import InputError
from hybridmt.formats.pages.template import escape_embedded_json, load_page_template
from hybridmt.storage.files import PathLike
from hybridmt.storage.json_files import REPORT_FORMAT_VERSION, read_json
from hybridmt.storage.outputs import open_protected_output

Report = dict[str, Any]
"""The content of report.json, without its format version."""

_JSON_FILE = "report.json"
_HTML_FILE = "report.html"
_MISSING_VALUE = "-"


def list_report_paths(directory: PathLike, system_names: Iterable[str]) -> list[Path]:
    """Return the files of a report in `directory`: JSON, HTML, then one for each system name."""
    output_paths = [Path(directory, "outputs", f"{name}.txt") for name in system_names]
    return [Path(directory, _JSON_FILE), Path(directory, _HTML_FILE), *output_paths]


def write_report(report: Report, directory: PathLike, *, overwrite: bool = False) -> None:
    """Write `report` to `directory` as JSON and HTML, with each system's translations as text.

    Files that hybridmt did not write, or that were edited, are replaced only with `overwrite`.
    """
    report_json = json.dumps({"format": REPORT_FORMAT_VERSION, **report}, ensure_ascii=False)
    template = load_page_template("hybridmt.evaluation", "hybridmt comparison")
    page = template.prefix + escape_embedded_json(report_json) + template.suffix
    contents = [report_json + "\n", page]
    for name in report["systems"]:
        translations = (row["outputs"][name]["translation"] for row in report["sentences"])
        contents.append("".join(f"{translation}\n" for translation in translations))
    paths = list_report_paths(directory, report["systems"])
    for path, content in zip(paths, contents, strict=True):
        with open_protected_output(path, overwrite=overwrite) as stream:
            stream.write(content.encode())


def resolve_report_path(path: PathLike) -> Path:
    """Return the JSON file of the report at `path`, which is that file or its directory."""
    return Path(path, _JSON_FILE) if Path(path).is_dir() else Path(path)


def read_report(path: PathLike) -> Report:
    """Read the report at `path`, which is a report directory or its JSON file."""
    json_path = resolve_report_path(path)
    report = read_json(json_path, REPORT_FORMAT_VERSION) if json_path.is_file() else {}
    if "sentences" not in report:
        raise InputError(f"{json_path} is not a report; create one with 'hybridmt compare'")
    return report


def _format_optional(value: float | None, format_spec: str) -> str:
    return _MISSING_VALUE if value is None else format(value, format_spec)


def _format_scores(name: str, scores: dict[str, Any], baseline: str) -> dict[str, str]:
    """Return the table cells of the system `name`, by column heading."""
    bleu = scores["bleu"]
    rare = scores["words"]["rare"]
    unseen = scores["words"]["unseen"]
    glossary = scores["glossary"] or {}
    return {
        "System": name,
        "BLEU": f"{bleu['score']:.2f}",
        "95%": "{:.1f}-{:.1f}".format(*bleu["interval"]),
        "p": _format_optional(bleu["against"].get(baseline, {}).get("p"), ".3f"),
        "chrF": f"{scores['chrf']['score']:.2f}",
        "TER": f"{scores['ter']['score']:.2f}",
        "Rare R": f"{rare['recall']:.3f}",
        "Rare P": f"{rare['precision']:.3f}",
        "Unseen R": f"{unseen['recall']:.3f}",
        "Unseen P": f"{unseen['precision']:.3f}",
        "Glossary": _format_optional(glossary.get("accuracy"), ".3f"),
        "Untranslated": f"{scores['untranslated']:,}",
        "Repaired": _format_optional(scores["repaired"], ","),
        "Words/s": _format_optional(scores["words_per_second"], ",.0f"),
    }


def _format_check_counts(name: str, scores: dict[str, Any]) -> dict[str, str]:
    """Return the cells of the system `name` in the table of failed checks, by column heading."""
    return {"System": name} | {
        check.replace("_", " ").capitalize(): _format_optional(count, ",")
        for check, count in scores["failed_checks"].items()
    }


def _align_table(rows: list[dict[str, str]]) -> list[str]:
    """Return a line of headings and a line for each of `rows`, without the empty columns."""
    columns = []
    for heading in rows[0]:
        cells = [row[heading] for row in rows]
        if set(cells) == {_MISSING_VALUE}:
            continue
        cells.insert(0, heading)
        width = max(map(len, cells))
        justify = str.ljust if heading == "System" else str.rjust
        columns.append([justify(cell, width) for cell in cells])
    return ["  ".join(row_cells) for row_cells in zip(*columns, strict=True)]


def format_score_table(report: Report) -> str:
    """Return the scores and the counts of failed checks in `report` as aligned text tables."""
    baseline = report["baseline"]
    systems = report["systems"].items()
    lines = _align_table([_format_scores(name, scores, baseline) for name, scores in systems])
    lines += ["", f"Lines that fail each check, of {len(report['sentences']):,}:"]
    lines += _align_table([_format_check_counts(name, scores) for name, scores in systems])
    lines += ["", f"p is against {baseline}."]
    lines += [f"{metric}: {signature}" for metric, signature in report["signatures"].items()]
    return "\n".join(lines)
