"""Parses Moses's command line: `-flag value...`, with the ini's sections as defaults."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from hybridmt.errors import InputError
from hybridmt.formats.moses_ini import MosesIni
from hybridmt.smt.from_ini import list_model_sections

T = TypeVar("T")


class _FlagSpec(NamedTuple):
    metavar: str
    description: str
    short_name: str = ""


_FLAG_SPECS = {
    "config": _FlagSpec("FILE", "the moses.ini of the model", "f"),
    "input-file": _FlagSpec("FILE", "read FILE instead of stdin", "i"),
    "encoding": _FlagSpec("NAME", "encoding of the input, and of model files not in UTF-8"),
    "text-table": _FlagSpec("[NAME=]FILE...", "the text tables of the binarized tables"),
    "xml-input": _FlagSpec(
        "MODE", "pass-through (default), exclusive, inclusive, constraint or ignore", "xi"
    ),
    "placeholder-factor": _FlagSpec("N", "replace each word tagged <ne> with the tag's entity"),
    "n-best-list": _FlagSpec("FILE N [distinct]", "write the N best to FILE (- for stdout)"),
    "n-best-factor": _FlagSpec("N", "for distinct, examine N times the list size (default: 20)"),
    "include-segmentation-in-n-best": _FlagSpec("", "add source=target spans to n-best entries"),
    "print-alignment-info-in-n-best": _FlagSpec("", "add the word alignment to n-best entries"),
    "labeled-n-best-list": _FlagSpec("true|false", "name the features in n-best entries (default)"),
    "print-id": _FlagSpec("", "print the line index before each translation"),
    "start-translation-id": _FlagSpec("N", "index of the first line (default: 0)"),
    "output-hypo-score": _FlagSpec("", "print the model score before each translation"),
    "output-unknowns": _FlagSpec("FILE", "write the unknown words of each line to FILE"),
    "print-alignment-info": _FlagSpec("", "add the word alignment to each translation"),
    "alignment-output-file": _FlagSpec("FILE", "write the word alignments to FILE"),
    "report-segmentation": _FlagSpec("", "print the source span after each phrase", "t"),
    "drop-unknown": _FlagSpec("", "drop unknown words that contain no digit", "du"),
    "mark-unknown": _FlagSpec("", "add a prefix and a suffix to unknown words", "mu"),
    "unknown-word-prefix": _FlagSpec("TEXT", "prefix for -mark-unknown (default: UNK)"),
    "unknown-word-suffix": _FlagSpec("TEXT", "suffix for -mark-unknown (default: none)"),
    "distortion-limit": _FlagSpec("N", "longest jump in words, at most 63; -1 means 63", "dl"),
    "early-distortion-cost": _FlagSpec("", "charge a forward jump for the jump back too", "edc"),
    "monotone-at-punctuation": _FlagSpec("", "do not reorder across punctuation", "mp"),
    "minimum-bayes-risk": _FlagSpec("", "print the translation of highest expected BLEU", "mbr"),
    "mbr-size": _FlagSpec("N", "distinct translations that -mbr compares (default: 200)"),
    "mbr-scale": _FlagSpec("X", "factor for the model scores in -mbr (default: 1)"),
    "max-trans-opt-per-coverage": _FlagSpec("N", "upper bound on each table's table-limit"),
    "max-phrase-length": _FlagSpec("N", "maximum source words in a phrase (default: 20)"),
    "search-algorithm": _FlagSpec("0|1", "0: score every expansion; 1: cube pruning (default)"),
    "stack": _FlagSpec("N", "hypotheses kept per stack; alone, it selects algorithm 0", "s"),
    "cube-pruning-pop-limit": _FlagSpec("N", "hypotheses scored per stack by algorithm 1", "cbp"),
    "beam-threshold": _FlagSpec(
        "X", "prune below X times the best probability (default: 0.00001)", "b"
    ),
    "weight-overwrite": _FlagSpec("'NAME= W...'", "replace the weights of the named features"),
    "feature-overwrite": _FlagSpec(
        "'NAME KEY=VALUE...'", "replace arguments of the named features"
    ),
    "show-weights": _FlagSpec("", "print the weights and exit"),
    "threads": _FlagSpec("N|all", "number of decoding threads (default: 1)", "th"),
    "verbose": _FlagSpec("N", "if N > 0, log each translation and its score (default: 0)", "v"),
    "server": _FlagSpec("", "serve mosesserver's XML-RPC at /RPC2 instead of reading the input"),
    "server-port": _FlagSpec("N", "port for -server (default: 8080)"),
    "server-host": _FlagSpec(
        "ADDRESS", "address for -server; needs HYBRIDMT_API_KEY unless loopback"
    ),
    "inputtype": _FlagSpec("0", "plain text, the only supported input type"),
    "help": _FlagSpec("", "print this help and exit", "h"),
}
# These select how Moses loads, caches, logs or serves, and change no translation.
_IGNORED_FLAGS = (
    "description",
    "minphr-memory",
    "minlexr-memory",
    "no-cache",
    "use-persistent-cache",
    "persistent-cache-size",
    "clean-lm-cache",
    "use-alignment-info",
    "phrase-drop-allowed",
    "cube-pruning-deterministic-search",
    "serial",
    "server-log",
    "server-maxconn",
    "server-maxconn-backlog",
    "server-keepalive-maxconn",
    "server-keepalive-timeout",
    "server-timeout",
    "session-timeout",
    "session-cache-size",
)
_LONG_NAMES = {name: name for name in _IGNORED_FLAGS} | {
    spelling: name
    for name, spec in _FLAG_SPECS.items()
    for spelling in (name, spec.short_name)
    if spelling
}
_FLAG_PATTERN = re.compile(r"--?(?P<name>[A-Za-z][\w-]*)")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DESCRIPTION_COLUMN = 44


def format_usage() -> str:
    """Return the help text, with a line for each flag."""
    lines = ["usage: hybridmt moses -f moses.ini [flags] < input > output", ""]
    for name, spec in _FLAG_SPECS.items():
        spellings = f"-{spec.short_name}, -{name}" if spec.short_name else f"-{name}"
        lines.append(f"  {spellings} {spec.metavar}".ljust(_DESCRIPTION_COLUMN) + spec.description)
    ignored_flags = ", ".join(f"-{name}" for name in _IGNORED_FLAGS)
    lines += ["", textwrap.fill(f"Ignored: {ignored_flags}", 100, break_on_hyphens=False)]
    return "\n".join(lines)


@dataclass(frozen=True)
class MosesFlags:
    """The flags of one run. `values` maps the long name of each specified flag to its values."""

    values: dict[str, list[str]]

    @classmethod
    def from_arguments(cls, arguments: Sequence[str]) -> "MosesFlags":
        """Parse the command-line `arguments`.

        The last occurrence of a repeated flag applies, except that those of -text-table add up.
        """
        values: dict[str, list[str]] = {}
        current_name = None
        for argument in arguments:
            match = _FLAG_PATTERN.fullmatch(argument)
            if match:
                current_name = _LONG_NAMES.get(match["name"])
                if current_name is None:
                    raise InputError(
                        f"the flag {argument} is not supported; see -help, or run a real Moses"
                    )
                if current_name != "text-table" or current_name not in values:
                    values[current_name] = []
            elif current_name is None:
                raise InputError(f"expected a flag, got {argument!r}; start with -f moses.ini")
            else:
                values[current_name].append(argument)
        return cls(values)

    def with_ini_defaults(self, ini: MosesIni) -> "MosesFlags":
        """Return a copy in which each unspecified flag has the values of its section in `ini`."""
        defaults = {}
        for section in ini.sections:
            if section in _LONG_NAMES:
                defaults[_LONG_NAMES[section]] = " ".join(ini.get_values(section)).split()
            elif section not in list_model_sections(ini):
                raise InputError(
                    f"{ini.path}: [{section}] is not supported; remove it, or run a real Moses"
                )
        return MosesFlags(defaults | self.values)

    def get_value(self, name: str, parse: Callable[..., T], default: T) -> T:
        """Call `parse` with the values of the flag `name`, or return `default` if it is absent.

        A TypeError, ValueError or KeyError from `parse` becomes an InputError that names the flag.
        """
        if name not in self.values:
            return default
        try:
            return parse(*self.values[name])
        except (TypeError, ValueError, KeyError):
            expected = _FLAG_SPECS[name].metavar or "no value"
            actual = " ".join(self.values[name])
            raise InputError(f"-{name} takes {expected}, not {actual!r}") from None

    def get_string(self, name: str, default: str = "") -> str:
        """Return the single value of the flag `name`, or `default` if it is absent."""
        return self.get_value(name, lambda value: value, default)

    def get_integer(self, name: str, default: int) -> int:
        """Return the single integer value of the flag `name`, or `default` if it is absent."""
        return self.get_value(name, lambda value: int(value), default)

    def get_float(self, name: str, default: float) -> float:
        """Return the single numeric value of the flag `name`, or `default` if it is absent."""
        return self.get_value(name, lambda value: float(value), default)

    def is_enabled(self, name: str, *, default: bool = False) -> bool:
        """Return whether the switch `name` has no value or a true one; `default` if absent."""
        return self.get_value(name, lambda value="": _BOOLEANS[value.lower() or "true"], default)
