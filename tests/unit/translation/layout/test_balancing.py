"""The repair of unmatched quotes and brackets. The samples are model-written."""

import random

import pytest
from support.layout import create_term
from support.translations import build_translation

from hybridmt.text.paired_marks import match_marks_in_text
from hybridmt.translation.layout.balancing import balance_marks
from hybridmt.translation.results import Translation


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        (
            'Click "Save as" now.',
            'Auf „Sichern als" gehen.',
            "Auf „Sichern als“ gehen.",
        ),
        ('Click "OK" now.', 'Auf "OK klicken.', 'Auf "OK" klicken.'),
        ('Click "OK" now.', 'Auf OK "klicken.', 'Auf "OK" klicken.'),
        ('Click "Save" now.', 'Auf Sichern "klicken.', "Auf Sichern klicken."),
        ("Click “Save as”.", "Auf „Sichern als klicken.", "Auf „Sichern als“ klicken."),
        ("Click “Save”.", "Auf Speichern“ klicken.", "Auf „Speichern“ klicken."),
        ("A bus (1, 2) runs.", "Ein Bus 1, 2) läuft.", "Ein Bus (1, 2) läuft."),
        ("Save it (if you can).", "Speichern (wenn möglich.", "Speichern (wenn möglich)."),
        ("Save it (now).", "Speichern (jetzt)).", "Speichern (jetzt)."),
        ("Save it.", 'Speichern Sie " es.', "Speichern Sie es."),
        ('A 5" disk', 'Eine 5" Platte', 'Eine 5" Platte'),
    ],
)
def test_output_is_balanced_if_the_source_is(source, output, expected):
    assert balance_marks(Translation(source, output, [])).translation == expected


def test_mark_in_a_glossary_term_is_kept():
    term = create_term("Disk", (0, 4), '5" Platte', (0, 9), origin="glossary")
    assert balance_marks(Translation("Disk", '5" Platte', [term])).translation == '5" Platte'


def test_repair_balances_random_output_and_changes_no_word():
    rng = random.Random(3)
    for _ in range(2000):
        output = "".join(rng.choices(["a", "b ", " ", ".", *'()"„“'], k=rng.randint(1, 6)))
        repaired = balance_marks(Translation('x (y) "z"', output, [])).translation
        assert match_marks_in_text(repaired).unmatched == [], output
        assert list(filter(str.isalpha, repaired)) == list(filter(str.isalpha, output))


def test_quote_inside_a_copied_tag_is_not_paired_with_a_stray_one():
    tag = '<x id="2"/>'
    translation = build_translation(f"The users’ guide {tag}", f'Das "Handbuch {tag}', [tag])
    assert balance_marks(translation).translation == f"Das Handbuch {tag}"
