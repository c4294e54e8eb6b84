"""Replacement of numbers and identifiers in a stored translation."""

import pytest

from hybridmt.translation.memory.numbers import SpanChange, replace_protected_spans
from hybridmt.translation.protection.protector import SpanProtector


def adapt_target(languages, old_source, target, new_source):
    find_spans = SpanProtector(*languages.split()).find_spans
    changes = [
        SpanChange(old, old_source[slice(*old.span)], new)
        for old, new in zip(find_spans(old_source), find_spans(new_source), strict=True)
    ]
    return replace_protected_spans(target, changes, languages.split())


@pytest.mark.parametrize(
    ("languages", "old_source", "target", "new_source", "expected"),
    [
        ("en de", "A 5 mm pin", "Ein 5-mm-Stift", "A 7.5 mm pin", "Ein 7,5-mm-Stift"),
        ("en de", "Gap of 1.5 mm", "Spalt von 1.5 mm", "Gap of 2.5 mm", "Spalt von 2,5 mm"),
        ("en de", "Gap of 5 mm", "Spalt von 5 mm", "Gap of 6 cm", "Spalt von 6 cm"),
        ("en de", "Put 3 in 4", "In 4 gehört 3", "Put 4 in 3", "In 3 gehört 4"),
        ("en de", "Edit a.txt", "a.txt ändern", "Edit b_1.cfg", "b_1.cfg ändern"),
        (
            "en de",
            "1. As in claim 1",
            "1. Nach Anspruch 1",
            "2. As in claim 1",
            "2. Nach Anspruch 1",
        ),
        ("ja en", "図1に示す", "As FIG. 1 shows", "図2に示す", "As FIG. 2 shows"),
        ("en ru", "Found 2 files", "Найдено 2 файла", "Found 3 files", "Найдено 3 файла"),
        # The position or the grammar is not certain.
        ("en ru", "Found 2 files", "Было найдено 2 файла", "Found 5 files", None),
        ("en de", "Use 2 screws", "Zwei Schrauben", "Use 3 screws", None),
        ("en de", "Use 2 screws", "2 Schrauben, 2 Stück", "Use 3 screws", None),
        ("en de", "Use 2 screws", "12 Schrauben", "Use 3 screws", None),
        ("zh en", "删除1个文件", "It deletes 1 file", "删除3个文件", None),
        ("zh en", "第1层", "The 1st layer", "第2层", None),
        ("ja en", "5を5に足す", "Add 5 to 5", "3を7に足す", None),
    ],
)
def test_values_are_replaced_only_if_certain(languages, old_source, target, new_source, expected):
    assert adapt_target(languages, old_source, target, new_source) == expected
