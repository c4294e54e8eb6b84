import pytest

from hybridmt.terms.glossary import Glossary
from hybridmt.text.casing import CasingModel
from hybridmt.text.processor import RawTextProcessor
from hybridmt.text.spacing import SpacingModel
from hybridmt.translation.glossary import create_segment


@pytest.mark.parametrize(
    ("line", "expected"),
    [("Close the frame.The dialog opens.", ["frame", "dialog"]), ("Call frame.Dialog here.", [])],
)
def test_term_matches_beside_a_missing_space_but_not_in_an_identifier(line, expected):
    processor = RawTextProcessor(("en", "de"), CasingModel(), SpacingModel())
    glossary = Glossary([("frame", "Rahmen", "exact"), ("dialog", "", "keep")])
    segment = create_segment(line, glossary, processor)
    assert [line[slice(*item.span)] for item in segment.constraints] == expected
