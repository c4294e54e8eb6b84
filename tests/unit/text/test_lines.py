"""Tests of the validation of line collections."""

import pytest

from hybridmt.errors import InputError
from hybridmt.text.lines import require_line_list, require_single_lines


@pytest.mark.parametrize("require_lines", [require_line_list, require_single_lines])
def test_iterable_is_returned_as_list(require_lines):
    assert require_lines(iter(["a", "", "b\r"])) == ["a", "", "b\r"]


@pytest.mark.parametrize("require_lines", [require_line_list, require_single_lines])
def test_single_string_is_rejected(require_lines):
    with pytest.raises(InputError, match="not one string"):
        require_lines("text")


def test_newline_error_has_label_and_line_number():
    with pytest.raises(InputError, match="reference 11 contains a newline"):
        require_single_lines(["a", "b\n"], "reference", first_line_number=10)
