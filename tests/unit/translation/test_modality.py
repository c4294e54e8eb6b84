"""All sentences are model-written."""

import pytest

from hybridmt.translation.modality import ModalVerbEditor
from hybridmt.translation.results import Translation


def correct_modals(languages, source, target):
    return str(ModalVerbEditor(languages).correct_modals(Translation(source, target, [])))


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("You must not open it.", "Sie müssen es nicht öffnen.", "Sie dürfen es nicht öffnen."),
        ("It shall never leak.", "Es muß nie lecken.", "Es darf nie lecken."),
        ("Must not be empty", "Muss nicht leer sein", "Darf nicht leer sein"),
        ("It mustn’t have gaps.", "Es muss keine Lücken haben.", "Es darf keine Lücken haben."),
        ("that it must not run", "dass es nicht laufen muss", "dass es nicht laufen darf"),
        (
            "It must be dry and must not be hot.",
            "Es muss trocken sein und muss nicht heiß sein.",
            "Es muss trocken sein und darf nicht heiß sein.",
        ),
    ],
)
def test_english_prohibition_stays_a_prohibition(source, target, expected):
    assert correct_modals(("en-GB", "de"), source, target) == expected


def test_german_absence_of_obligation_does_not_become_a_prohibition():
    corrected = correct_modals(("de", "en"), "Sie müssen nicht warten.", "You must not wait.")
    assert corrected == "You need not wait."


@pytest.mark.parametrize(
    ("languages", "source", "target"),
    [
        (("en", "de"), "You need not wait.", "Sie müssen nicht warten."),
        (("en", "de"), "It must not be empty.", "Es muss gefüllt sein."),
        (("en", "de"), "It must not only be dry.", "Es muss nicht nur trocken sein."),
        (("en", "de"), "A must not run; B need not.", "A darf nicht laufen; B muss es nicht."),
        (("de", "en"), "Sie dürfen nicht warten.", "You must not wait."),
        (("en", "fr"), "You must not wait.", "Vous ne devez pas attendre."),
    ],
)
def test_correct_or_ambiguous_translation_is_unchanged(languages, source, target):
    assert correct_modals(languages, source, target) == target
