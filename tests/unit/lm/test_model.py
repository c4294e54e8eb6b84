"""Reading and scoring a language model that another tool wrote."""

import kenlm
import pytest

from hybridmt.errors import InputError
from hybridmt.formats.arpa import read_arpa
from hybridmt.formats.kenlm_binary import write_probing_model
from hybridmt.lm.model import open_scorer

PRUNED_ARPA = """\\data\\
ngram 1=5
ngram 2=5
ngram 3=1

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-0.7\ta\t-0.3
-0.8\tb\t-0.2
-0.9\tc

\\2-grams:
-0.2\t<s> a\t-0.1
-0.4\ta b\t-0.6
-0.5\tb a
-0.6\tc a
-0.3\tc </s>

\\3-grams:
-0.05\ta b c

\\end\\
"""


@pytest.mark.parametrize("line", ["a b c", "b c", "a b a zzz"])
def test_pruned_model_without_unk_matches_kenlm(tmp_path, line):
    arpa_path = tmp_path / "lm.arpa"
    arpa_path.write_text(PRUNED_ARPA)
    write_probing_model(read_arpa(arpa_path), tmp_path / "lm.bin")
    expected = [score for score, _, _ in kenlm.Model(str(arpa_path)).full_scores(line)]
    scores = open_scorer(tmp_path / "lm.bin").score_words(["<s>", *line.split(), "</s>"])
    assert scores[1:] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [("a b c", "a b zzz", "line 21"), ("\\end\\", "", "is truncated"), ("2=5", "2=3", "declares")],
)
def test_malformed_arpa_file_is_rejected(tmp_path, old_text, new_text, message):
    (tmp_path / "lm.arpa").write_text(PRUNED_ARPA.replace(old_text, new_text))
    with pytest.raises(InputError, match=message):
        read_arpa(tmp_path / "lm.arpa")
