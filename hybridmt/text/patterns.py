"""Regular expressions that are compiled on first use, which keeps imports fast.

A character class with the CJK ranges alone takes a millisecond to compile.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import regex


class _LazyPattern:
    """A proxy for the pattern that `compile_pattern` returns."""

    def __init__(self, compile_pattern: Callable[[], object]) -> None:
        self._compile_pattern = compile_pattern

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        # Both libraries cache compiled patterns. Later look-ups of `name` bypass this method.
        value = getattr(self._compile_pattern(), name)
        setattr(self, name, value)
        return value


def compile_lazily(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a proxy with the methods of `re.compile(pattern, flags)`."""
    return cast("re.Pattern[str]", _LazyPattern(partial(re.compile, pattern, flags)))


def compile_regex_lazily(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    """Return a proxy with the methods of `regex.compile(pattern, flags)`."""
    return cast("regex.Pattern[str]", _LazyPattern(partial(regex.compile, pattern, flags)))
