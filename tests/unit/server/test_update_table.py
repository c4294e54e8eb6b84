import pytest

from hybridmt.errors import InputError
from hybridmt.server.moses.update_table import UpdateTable


def test_only_phrases_consistent_with_the_alignment_are_found():
    table = UpdateTable(str.isdigit)
    table.add_pair(list("abc"), list("ACB"), [(0, 0), (1, 2), (2, 1)])
    phrases = {(tuple(span), target) for span, target, _ in table.find_phrases(list("abxbc"))}
    assert phrases == {((0, 1), "A"), ((1, 2), "B"), ((3, 4), "B"), ((4, 5), "C"), ((3, 5), "C B")}


def test_short_phrase_of_known_words_is_found_only_if_it_was_a_whole_update():
    table = UpdateTable(str.isdigit)
    table.add_pair(["1", "2"], ["one", "two"], [(0, 0), (1, 1)])
    assert list(table.find_phrases(["2", "1", "2"])) == [((1, 3), "one two", 0.0)]


def test_newest_translation_of_a_sentence_is_found():
    table = UpdateTable(str.isdigit)
    table.add_pair(["a"], ["old"], [])
    table.add_pair(["a"], ["new"], [(0, 0)])
    assert table.find_sentence(["a"]) == (["new"], [(0, 0)])


def test_long_sentence_is_refused():
    with pytest.raises(InputError, match="1,000 words"):
        UpdateTable(str.isdigit).add_pair(["a"] * 1001, ["b"], [])
