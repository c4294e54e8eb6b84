import pytest

from hybridmt.resources.manifest import Manifest, SystemRecord
from hybridmt.systems.selection import select_system


def build_manifest(scores):
    """With 400 dev lines, one standard error is 1 BLEU."""
    records = {name: SystemRecord(score, "", {}) for name, score in scores.items()}
    return Manifest(["de", "en"], {}, records, 400)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"smt": 30, "hybrid": 30.9}, "smt"),
        ({"smt": 30, "hybrid": 31.1}, "hybrid"),
        ({"smt": 30, "bpe": 31.9}, "smt"),
        ({"smt": 30, "bpe": 32.1}, "bpe"),
        ({"smt": 30, "pretrained": 28.1}, "pretrained"),
        ({"smt": 30, "pretrained": 27.9}, "smt"),
    ],
)
def test_riskier_system_must_win_by_a_margin(scores, expected):
    assert select_system(build_manifest(scores), None, needs_terms=False) == expected


def test_default_for_a_glossary_supports_it():
    assert select_system(build_manifest({"smt": 30, "bpe": 40}), None, needs_terms=True) == "smt"
