"""Runs the phrase.* tests of moses-smt/moses-regression-tests against their truth files.

    python benchmarks/moses_regression.py SUITE [TEST...]

SUITE is a checkout of that repository. Each test's own Perl filters format the decoder's output,
as in Moses's run-single-test.perl. A test that does not agree is listed under its first cause.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.formats.moses_binarized import BINARIZED_TABLE_KINDS, is_binarized
from hybridmt.formats.moses_ini import FACTOR_ARGUMENTS, MosesIni
from hybridmt.smt.feature_files import locate_feature_files

IDENTICAL = "identical to the truth file"
ROUNDED = "agrees, apart from the last digit of a score"
TIED = "agrees, apart from the order of n-best entries with equal scores"
DIFFERENT = "DIFFERS from the truth file"

RESULT_LINE = re.compile(r"^(\w+)\s*=\s*(.+)$", re.MULTILINE | re.ASCII)
NUMBER = re.compile(r"(?<!\S)(-?[0-9]+\.[0-9]+(?:e[+-][0-9]+)?|-?[0-9]+)(?!\S)")
NBEST_KEY = re.compile(r"(TRANSLATION_[0-9]+)_NBEST_[0-9]+")
NBEST_SCORE_FIELD_INDEX = 2
# Moses adds scores in single precision, and prints six digits or three decimals.
RELATIVE_TOLERANCE = 1e-5
ABSOLUTE_TOLERANCE = 1.1e-3


def write_local_ini(test_directory, output_directory):
    """Write the ini of `test_directory` to `output_directory` with real paths, and read it."""
    suite = test_directory.parent.parent
    data = (test_directory / "moses.ini").read_bytes()
    paths = {"LM": suite / "lm", "MODEL": suite / "models", "TEST": test_directory}
    for name, path in paths.items():
        data = data.replace(f"${{{name}_PATH}}".encode(), bytes(path))
    (output_directory / "moses.ini").write_bytes(data)
    return MosesIni.read(output_directory / "moses.ini")


def find_cause(ini, error_message):
    """Return why the decoder refused `ini` with `error_message`, most fundamental cause first."""
    lines = ini.parse_features()
    if ini.get_values("inputtype") not in ([], ["0"]):
        return "lattice or confusion network input"
    if any(line.arguments.get(key, "0") != "0" for line in lines for key in FACTOR_ARGUMENTS):
        return "factored model"
    if "weight-file" in ini.sections:
        return "sparse features"
    for line in lines:
        path = Path(line.arguments.get("path", "."))
        if line.kind in BINARIZED_TABLE_KINDS or (path != Path() and is_binarized(path)):
            try:
                ini.find_feature_file(line)
            except InputError:
                return "binarized table without a text table"
    try:
        locate_feature_files(ini)
    except InputError as error:
        return "the checkout lacks " + re.sub(r".* no file \S*/(\S+);.*", r"\1", str(error))
    return error_message.replace(str(ini.path), "moses.ini")


def run_test(test_directory, ini):
    """Decode the input of `test_directory` with `ini`; return the results and any error."""
    directory = ini.path.parent
    command = [sys.executable, "-m", "hybridmt", "moses", "-f", ini.path, "-v", "1"]
    # Moses drops a last line that has no newline, so the truth files have no result for it.
    input_data = (test_directory / "to-translate.txt").read_bytes()
    input_data = input_data[: input_data.rfind(b"\n") + 1]
    if not {"search-algorithm", "cube-pruning-pop-limit"} & ini.sections.keys():
        command += ["-search-algorithm", "0"]  # Moses's default
    stream_names = ["stdout", "stderr"]
    if "n-best-list" in ini.sections:
        command += ["-n-best-list", directory / "nbest", ini.get_values("n-best-list")[1]]
        stream_names.append("nbest")
    process = subprocess.run(command, input=input_data, capture_output=True, check=False)
    if process.returncode:
        return None, process.stderr.decode().splitlines()[-1]
    (directory / "stdout").write_bytes(process.stdout)
    (directory / "stderr").write_bytes(process.stderr)
    output = b"".join(
        subprocess.check_output(["perl", test_directory / f"filter-{name}.pl", directory / name])
        for name in stream_names
    )
    return parse_results(output), None


def parse_results(data):
    """Return the values by key of the `KEY=VALUE` lines in `data`."""
    return dict(RESULT_LINE.findall(data.decode("latin-1")))


def is_close(actual, expected):
    """Return whether the texts `actual` and `expected` differ only in the rounding of numbers."""
    actual_fields, expected_fields = NUMBER.split(actual), NUMBER.split(expected)
    return actual_fields[::2] == expected_fields[::2] and all(
        math.isclose(
            float(first), float(second), rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE
        )
        for first, second in zip(actual_fields[1::2], expected_fields[1::2], strict=True)
    )


def is_tied(key, actual, expected):
    """Return whether the n-best entry `key` differs only by a tie.

    It must have the expected score. It must also be expected at another rank, unless it ties with
    the last entry, where the list is cut off.
    """
    match = NBEST_KEY.fullmatch(key)
    if not match:
        return False
    entries = [value for name, value in expected.items() if name.startswith(f"{match[1]}_NBEST")]
    score, expected_score, last_score = (
        entry.split(" ||| ")[NBEST_SCORE_FIELD_INDEX]
        for entry in (actual[key], expected[key], entries[-1])
    )
    is_listed = any(is_close(actual[key], entry) for entry in entries)
    return is_close(score, expected_score) and (is_listed or score == last_score)


def compare_results(actual, expected):
    """Return the verdict on the results `actual`, and the keys that differ from `expected`."""
    if actual.keys() != expected.keys():
        return DIFFERENT, sorted(actual.keys() ^ expected.keys())
    inexact_keys = [key for key in expected if not is_close(actual[key], expected[key])]
    if different_keys := [key for key in inexact_keys if not is_tied(key, actual, expected)]:
        return DIFFERENT, different_keys
    if inexact_keys:
        return TIED, []
    return IDENTICAL if actual == expected else ROUNDED, []


def main():
    """Run the tests, and print them by result. Exit with status 1 if any output differs."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path, help="checkout of moses-regression-tests")
    parser.add_argument("tests", nargs="*", default=["phrase.*"], help="patterns of test names")
    arguments = parser.parse_args()
    names_by_result = defaultdict(list)
    for pattern in arguments.tests:
        for test_directory in sorted((arguments.suite.absolute() / "tests").glob(pattern)):
            with tempfile.TemporaryDirectory() as directory:
                ini = write_local_ini(test_directory, Path(directory))
                actual, error_message = run_test(test_directory, ini)
                if actual is None:
                    result = f"not run: {find_cause(ini, error_message)}"
                else:
                    expected = parse_results((test_directory / "truth/results.txt").read_bytes())
                    result, keys = compare_results(actual, expected)
                    for key in keys:
                        print(test_directory.name, key)
                        print(f"  expected {expected.get(key)}\n  actual   {actual.get(key)}")
            names_by_result[result].append(test_directory.name.removeprefix("phrase."))
    for result, names in sorted(names_by_result.items()):
        print(f"{len(names):3} {result}: {', '.join(names)}")
    return int(DIFFERENT in names_by_result)


if __name__ == "__main__":
    sys.exit(main())
