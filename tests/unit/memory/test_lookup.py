"""Exact and near look-up in mapped indexes and updates, and the priority among them."""

import random

import pytest

from hybridmt.formats.documents.protocol import InlineTag, TaggedText
from hybridmt.memory.entries import MemoryEntry, select_newest_entries
from hybridmt.memory.lookup import MemorySet
from hybridmt.memory.mapped_index import MappedIndex, write_index
from hybridmt.memory.updates import UpdateStore
from hybridmt.memory.words import compute_similarity, hash_text, normalize_source


@pytest.fixture
def create_index(tmp_path):
    def create(name, *rows):
        write_index(tmp_path / name, [MemoryEntry(*row) for row in rows])
        return MappedIndex(tmp_path / name, name)

    return create


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Open the red valve", "Open the blue valve", 3 / 4),
        ("Open the valve.", "Do not open the valve.", 4 / 6),
        ("Don’t stop", "DON'T stop", 1),
        ("打开阀门", "关闭阀门", 2 / 4),
        ("Edit setup.cfg", "Edit 1,000.5", 1 / 2),
    ],
)
def test_similarity_is_word_edit_distance(first, second, expected):
    assert compute_similarity(first, second) == pytest.approx(expected)


def test_source_normalization_ignores_spacing_and_unicode_form():
    assert normalize_source("\ufeff Gro\u0308\u00adße\u00a0 5\r") == "Größe 5"


def test_later_entry_is_newer_unless_dates_disagree():
    rows = [("a", "new", 9), ("a", "old", 1), ("b", "old", 9), ("b", "new", None)]
    entries = select_newest_entries(MemoryEntry(*row) for row in rows)
    assert [entry.target for entry in entries] == ["new", "new"]


def test_entry_round_trip_keeps_tags_and_breaks():
    tags = [InlineTag(3, 0, 3, True, [InlineTag(4, 1, 1, children=[])])]
    entry = MemoryEntry('a"b', "ü\u2028", 1.5, (TaggedText('a"b', tags, [1]),) * 2)
    assert MemoryEntry.deserialize(entry.serialize()) == entry


def test_empty_index_has_no_match(create_index):
    memories = MemorySet([create_index("empty")])
    assert memories.find_exact("a b") is None
    assert memories.find_near("a b") == []


def test_hash_collision_is_no_exact_match(create_index):
    assert hash_text("plumless") == hash_text("buckeroo")
    memories = MemorySet(corpus=create_index("corpus", ("plumless", "x")))
    assert memories.find_exact("buckeroo") is None


def test_near_search_finds_the_entry_of_an_exhaustive_search(create_index):
    generator = random.Random(1)
    words = [first + second for first in "bcdfgh" for second in "aeiou"]
    sources = [" ".join(generator.choices(words, k=generator.randint(8, 14))) for _ in range(150)]
    memories = MemorySet(corpus=create_index("corpus", *((source, "x") for source in sources)))
    for source in sources[:20]:
        query_words = source.split()
        for index in generator.sample(range(len(query_words)), 2):
            query_words[index] = generator.choice(words)
        query = " ".join(query_words)
        expected = max(compute_similarity(query, other) for other in sources)
        assert max(match.similarity for match in memories.find_near(query)) == expected


def test_source_that_differs_only_in_identifiers_is_found(create_index):
    memories = MemorySet(corpus=create_index("corpus", ("Copy a.txt b.txt 12", "x")))
    assert len(memories.find_near("Copy my_file fooBar 7")) == 1


def test_files_outrank_updates_which_outrank_the_corpus(create_index, tmp_path):
    store = UpdateStore(tmp_path, ("en", "de"))
    for target in ("old update", "update"):
        store.add_update([MemoryEntry(f"Open {name} now", target) for name in "ab"], [], {})
    corpus = create_index("corpus", *((f"Open {name} now", "corpus") for name in "abc"))
    files = [
        create_index(name, ("Open a now", name, date)) for name, date in (("new", 9), ("old", 1))
    ]
    with store.open_index() as updates:
        memories = MemorySet(files, updates, corpus)
        expected = ["new", "update", "corpus"]
        assert [memories.find_exact(f"Open {name} now").entry.target for name in "abc"] == expected
        assert [match.entry.target for match in memories.find_near("Open d now")] == expected


def test_limited_corpus_search_finds_only_templates_and_leaves_files_alone(create_index):
    rows = [("Open valve 3 of the pump", "a"), ("Open valve 7 of the tank", "b")]

    def find_targets(memories):
        return sorted(
            match.entry.target for match in memories.find_near("Open valve 7 of the pump")
        )

    index = create_index("index", *rows)
    assert find_targets(MemorySet(corpus=index)) == ["a", "b"]
    assert find_targets(MemorySet(corpus=index, searches_whole_corpus=False)) == ["a"]
    assert find_targets(MemorySet([index], searches_whole_corpus=False)) == ["a", "b"]
