"""Runs an external moses or moses2 program instead of the embedded decoder."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hybridmt.errors import HybridMTError, InputError
from hybridmt.formats.moses_ini import MosesIni
from hybridmt.formats.moses_xml import CLOSING_TAG, format_opening_tag, split_words
from hybridmt.smt.decoder import Derivation, PhraseAlignment, SpanConstraints
from hybridmt.storage.files import PathLike, split_lines
from hybridmt.text.spans import Span

_SEGMENTATION_MARK = re.compile(r"\|(?P<first>[0-9]+)-(?P<last>[0-9]+)\|")
_MAX_QUOTED_ERROR_CHARACTERS = 200
_MAX_QUOTED_SOURCE_CHARACTERS = 60


def find_program(program: PathLike) -> str:
    """Return the absolute path of the executable `program`, searching PATH for a bare name."""
    path = shutil.which(program)
    if not path:
        raise InputError(
            f"{program} is not a program that can be executed;"
            " set --moses-bin to the path of moses or moses2"
        )
    return str(Path(path).absolute())


def find_working_directory(ini_path: Path) -> Path:
    """Return the directory in which Moses must run to resolve the relative paths in `ini_path`.

    This is the current directory if all of them resolve from it, and otherwise the directory of
    `ini_path`. A path may be only a prefix of the file names, as for a binarized table.
    """
    for feature in MosesIni.read(ini_path).parse_features():
        if "path" not in feature.arguments:
            continue
        path = Path(feature.arguments["path"])
        if not path.is_absolute() and not any(path.parent.glob(f"{path.name}*")):
            return ini_path.absolute().parent
    return Path.cwd()


@dataclass(frozen=True)
class MosesProcess:
    """A `PhraseTranslator` that runs `program` with `ini_path` and `threads` in a subprocess.

    Each call starts the program anew in `working_directory`, so pass many sentences at a time.
    """

    program: str
    ini_path: Path
    working_directory: Path
    threads: int = 1

    def translate_sentences(
        self, sentences: Sequence[Sequence[str]], constraints: Sequence[SpanConstraints] = ()
    ) -> list[Derivation]:
        """Return the best derivation of each of the tokenized `sentences`.

        `constraints` are passed as exclusive XML markup. The derivations link all words within a
        phrase to each other, and mark no word as unknown. Raises HybridMTError if the program
        fails, drops a line, or prints a segmentation that does not cover its source.
        """
        if not sentences:
            return []
        input_text = self._format_input(sentences, constraints)
        lines = self._run_program(input_text, len(sentences), has_markup=any(constraints))
        derivations = []
        for line, sentence in zip(lines, sentences, strict=True):
            derivation = _parse_derivation(line, len(sentence))
            if derivation is None:
                source_text = " ".join(sentence)[:_MAX_QUOTED_SOURCE_CHARACTERS]
                raise HybridMTError(
                    f"the segmentation that {self.program} printed does not cover the input"
                    f" {source_text!r}; check that the program is a phrase-based moses or moses2"
                )
            derivations.append(derivation)
        return derivations

    def _format_input(
        self, sentences: Sequence[Sequence[str]], constraints: Sequence[SpanConstraints]
    ) -> str:
        """Return a line for each of `sentences`, with `constraints` in the program's markup."""
        dialect = "moses2" if "moses2" in Path(self.program).name else "moses"
        tagged_sentences = [list(sentence) for sentence in sentences]
        for words, span_constraints in zip(tagged_sentences, constraints, strict=False):
            for span, alternatives in span_constraints.items():
                words[span.start] = format_opening_tag(alternatives, dialect) + words[span.start]
                words[span.stop - 1] += CLOSING_TAG
        return "".join(" ".join(words) + "\n" for words in tagged_sentences)

    def _run_program(self, input_text: str, line_count: int, *, has_markup: bool) -> list[str]:
        """Pipe `input_text` through the program, and return its `line_count` output lines."""
        command = [self.program, "-f", str(self.ini_path), "-t"]
        command += ["-threads", str(self.threads), "-v", "0"]
        if has_markup:
            command += ["-xml-input", "exclusive"]
        process = subprocess.run(
            command, input=input_text.encode(), capture_output=True, cwd=self.working_directory
        )
        lines = split_lines(process.stdout.decode(errors="replace"))
        if process.returncode or len(lines) != line_count:
            last_error_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = last_error_line[:_MAX_QUOTED_ERROR_CHARACTERS] or "no message"
            raise HybridMTError(
                f"{self.program} printed {len(lines)} lines for {line_count} input lines and exited"
                f" with status {process.returncode} ({cause});"
                f" run it directly with -f {self.ini_path} to find the cause"
            )
        return lines


def _parse_derivation(line: str, source_length: int) -> Derivation | None:
    """Parse an output `line` with segmentation marks.

    Returns None unless the marks cover each of the `source_length` source words exactly once.
    """
    words: list[str] = []
    phrases: list[PhraseAlignment] = []
    target_start = 0
    for token in split_words(line):
        mark = _SEGMENTATION_MARK.fullmatch(token)
        if mark:
            source_span = Span(int(mark["first"]), int(mark["last"]) + 1)
            phrases.append(PhraseAlignment(source_span, Span(target_start, len(words)), False))
            target_start = len(words)
        else:
            words.append(token)
    covered_length = 0
    for phrase in sorted(phrases):
        if phrase.source.start != covered_length:
            return None
        covered_length = phrase.source.stop
    if covered_length != source_length:
        return None
    links = [
        (source_position, target_position)
        for phrase in phrases
        for source_position in range(*phrase.source)
        for target_position in range(*phrase.target)
    ]
    return Derivation(words, phrases, links)
