"""The exceptions that hybridmt raises for problems that a user can correct."""

from collections.abc import Iterator
from contextlib import contextmanager


class HybridMTError(Exception):
    """The base class. A message is one sentence that names the cause and the remedy."""


class InputError(HybridMTError):
    """An input file, a line or a setting is invalid."""


class LineError(InputError):
    """One line to translate exceeds a limit; the other lines can be translated without it."""


class IncompleteError(HybridMTError):
    """A command wrote its output, but skipped some segments or files."""


class ModelError(HybridMTError):
    """A model directory or an index is missing, corrupt or from a later release."""


class MissingExtraError(HybridMTError):
    """An optional dependency, such as a language's tokenizer, is not installed."""


@contextmanager
def require_extra(extra: str, feature: str = "") -> Iterator[None]:
    """Convert an `ImportError` in the block to a `MissingExtraError` that names `extra`.

    `feature` describes what needs the import. By default it is the language with the code `extra`.
    """
    try:
        yield
    except ImportError as error:
        feature = feature or f"the language {extra!r}"
        raise MissingExtraError(
            f"{feature} needs {error.name}: install hybridmt with its"
            f" [{extra}] extra, as in pip install '.[{extra}]'"
        ) from error
