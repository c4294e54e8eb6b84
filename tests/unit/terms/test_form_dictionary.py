"""The search of the dictionary's lines, against the standard library's."""

from array import array
from bisect import bisect_left
from itertools import accumulate

import pytest

from hybridmt._native.strings import bisect_even_lines


@pytest.mark.parametrize("forms", [[], ["a"], ["", "Haus", "Hause", "haus", "häuser", "z"]])
def test_search_agrees_with_bisect(forms):
    lines = [f"{word}\n".encode() for form in forms for word in (form, "lemma")]
    text = memoryview(b"".join(lines))
    line_starts = memoryview(array("I", accumulate(map(len, lines), initial=0)))
    for key in [*forms, "", "Hau", "Hauses", "lemma", "ü"]:
        assert bisect_even_lines(text, line_starts, key.encode()) == bisect_left(forms, key)


def test_offset_beyond_the_text_is_refused():
    with pytest.raises(ValueError, match="out of range"):
        bisect_even_lines(memoryview(b"a\nb\n"), memoryview(array("I", [0, 9, 11])), b"a")
