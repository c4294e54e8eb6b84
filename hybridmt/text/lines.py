"""Validates the line collections that callers of the Python API pass."""

from collections.abc import Iterable

from hybridmt.errors import InputError


def require_line_list(lines: Iterable[str]) -> list[str]:
    """Return `lines` as a list, and raise `InputError` if it is one string or is not Unicode."""
    if isinstance(lines, str):
        raise InputError("expected a list of lines, not one string; pass [text]")
    lines = list(lines)
    for line_number, line in enumerate(lines, 1):
        try:
            line.encode()
        except UnicodeEncodeError:
            raise InputError(
                f"line {line_number} contains a lone surrogate; decode it in its real encoding"
            ) from None
    return lines


def require_single_lines(
    lines: Iterable[str], label: str = "line", first_line_number: int = 1
) -> list[str]:
    """Return `lines` as a list, and raise `InputError` if one of them contains a newline.

    The message identifies the line by `label` and its number, counted from `first_line_number`.
    """
    lines = require_line_list(lines)
    for line_number, line in enumerate(lines, first_line_number):
        if "\n" in line:
            raise InputError(
                f"{label} {line_number} contains a newline; pass each line as a separate string,"
                " without its line terminator"
            )
    return lines
