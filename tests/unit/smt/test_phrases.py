"""Phrase extraction against its definition, and the protection of existing tables."""

import math
from collections import Counter, defaultdict, namedtuple

import pytest
from support.samples import build_aligned_corpus, generate_links, generate_sentences

from hybridmt.errors import InputError
from hybridmt.formats.phrase_table import index_text_table
from hybridmt.smt.phrases import extract_phrase_table, write_moses_tables
from hybridmt.storage.files import read_lines
from hybridmt.text.corpus import Corpus

DISCOUNT = 0.5
REORDERING_SMOOTHING = 0.5
ORIENTATIONS = MONOTONE, SWAP, DISCONTINUOUS = range(3)
TABLE_FILES = ["lex.e2f", "lex.f2e", "phrase-table.gz", "reordering-table.gz"]

Occurrence = namedtuple("Occurrence", "links backward_orientation forward_orientation")
Extraction = namedtuple("Extraction", "table entries occurrences lexicon")


def list_spans(words, max_length):
    return [
        range(start, stop)
        for start in range(len(words))
        for stop in range(start + 1, min(start + max_length, len(words)) + 1)
    ]


def classify_orientation(links, monotone_link, swap_link):
    if (monotone_link in links) == (swap_link in links):
        return DISCONTINUOUS
    return MONOTONE if monotone_link in links else SWAP


def extract_naively(sources, targets, link_sets, max_length):
    """Map each phrase pair that is consistent with the alignment to its occurrences."""
    occurrences = defaultdict(list)
    for source, target, links in zip(sources, targets, link_sets, strict=True):
        padded_links = links | {(-1, -1), (len(source), len(target))}
        for f in list_spans(source, max_length):
            for e in list_spans(target, max_length):
                incident_links = [(i, j) for i, j in links if i in f or j in e]
                if not incident_links or not all(i in f and j in e for i, j in incident_links):
                    continue
                pair = tuple(source[f.start : f.stop]), tuple(target[e.start : e.stop])
                inner_links = frozenset((i - f.start, j - e.start) for i, j in incident_links)
                backward = classify_orientation(
                    padded_links, (f.start - 1, e.start - 1), (f.stop, e.start - 1)
                )
                forward = classify_orientation(
                    padded_links, (f.stop, e.stop), (f.start - 1, e.stop)
                )
                occurrences[pair].append(Occurrence(inner_links, backward, forward))
    return dict(occurrences)


def estimate_lexicon_naively(sources, targets, link_sets):
    """Map (source word, target word) to p(target | source), with None for an unaligned word."""
    counts = Counter()
    for source, target, links in zip(sources, targets, link_sets, strict=True):
        aligned_sources = {i for i, _ in links}
        aligned_targets = {j for _, j in links}
        counts.update((source[i], target[j]) for i, j in links)
        counts.update((word, None) for i, word in enumerate(source) if i not in aligned_sources)
        counts.update((None, word) for j, word in enumerate(target) if j not in aligned_targets)
    totals = Counter()
    for (source_word, _), count in counts.items():
        totals[source_word] += count
    return {pair: count / totals[pair[0]] for pair, count in counts.items()}


@pytest.fixture(scope="module", params=[(1, 1, 3), (2, 4, 3), (3, 30, 7), (4, 5, 1)], ids=str)
def extraction(request, tmp_path_factory):
    """The table of a random corpus, with the results of the naive implementations."""
    seed, vocabulary_size, max_length = request.param
    sources = generate_sentences(seed, vocabulary_size=vocabulary_size, prefix="f")
    targets = generate_sentences(seed + 10, vocabulary_size=vocabulary_size, prefix="e")
    link_sets = generate_links(seed, sources, targets)
    table = extract_phrase_table(
        build_aligned_corpus(sources, targets, link_sets),
        tmp_path_factory.mktemp("extraction") / "table",
        max_length=max_length,
        discount=DISCOUNT,
    )
    occurrences = extract_naively(sources, targets, link_sets, max_length)
    entries = {
        (source, entry.target): entry
        for source in {source for source, _ in occurrences}
        for entry in table.find_entries(source)
    }
    lexicon = estimate_lexicon_naively(sources, targets, link_sets)
    return Extraction(table, entries, occurrences, lexicon)


def test_table_has_exactly_the_consistent_pairs(extraction):
    assert extraction.occurrences
    assert extraction.entries.keys() == extraction.occurrences.keys()


def test_probabilities_are_discounted_relative_frequencies(extraction):
    source_counts = Counter()
    target_counts = Counter()
    for (source, target), occurrences in extraction.occurrences.items():
        source_counts[source] += len(occurrences)
        target_counts[target] += len(occurrences)
    for (source, target), entry in extraction.entries.items():
        count = len(extraction.occurrences[source, target])
        totals = target_counts[target], source_counts[source]
        assert entry.counts == (*totals, count)
        assert entry.scores[::2] == pytest.approx([(count - DISCOUNT) / total for total in totals])


def test_entry_has_the_most_frequent_word_alignment(extraction):
    for pair, entry in extraction.entries.items():
        counts = Counter(occurrence.links for occurrence in extraction.occurrences[pair])
        assert counts[frozenset(entry.links)] == max(counts.values())


def test_lexical_weight_matches_its_definition(extraction):
    for (source, target), entry in extraction.entries.items():
        factors = []
        for position, target_word in enumerate(target):
            source_words = [source[i] for i, j in entry.links if j == position] or [None]
            total = sum(extraction.lexicon[word, target_word] for word in source_words)
            factors.append(total / len(source_words))
        assert entry.scores[3] == pytest.approx(math.prod(factors), rel=1e-3)


def test_reordering_scores_are_smoothed_orientation_frequencies(extraction, tmp_path):
    extraction.table.write_text(tmp_path / "phrases", tmp_path / "reordering")
    rows = [line.split(" ||| ") for line in read_lines(tmp_path / "reordering")]
    assert len(rows) == len(extraction.occurrences)
    for source, target, scores in rows:
        occurrences = extraction.occurrences[tuple(source.split()), tuple(target.split())]
        backward = Counter(occurrence.backward_orientation for occurrence in occurrences)
        forward = Counter(occurrence.forward_orientation for occurrence in occurrences)
        total = len(occurrences) + len(ORIENTATIONS) * REORDERING_SMOOTHING
        expected = [
            (counts[orientation] + REORDERING_SMOOTHING) / total
            for counts in (backward, forward)
            for orientation in ORIENTATIONS
        ]
        assert list(map(float, scores.split())) == pytest.approx(expected, rel=1e-5)


def test_corpus_without_links_gives_an_empty_table(tmp_path):
    corpus = build_aligned_corpus([["a"]], [["b"]], [[]])
    assert extract_phrase_table(corpus, tmp_path / "table").find_entries(["a"]) == []


def write_single_pair_tables(directory, target_word, **options):
    corpus = build_aligned_corpus([["a"]], [[target_word]], [[(0, 0)]])
    write_moses_tables(corpus, directory, **options)


@pytest.mark.parametrize("name", TABLE_FILES)
def test_user_table_is_rejected_before_anything_is_written(tmp_path, name):
    (tmp_path / name).write_text("user content")
    with pytest.raises(InputError, match=f"{name} already exists.*--overwrite"):
        write_single_pair_tables(tmp_path, "b")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "user content"}


def test_unedited_tables_are_replaced(tmp_path):
    write_single_pair_tables(tmp_path, "old")
    write_single_pair_tables(tmp_path, "new")
    assert sorted(path.name for path in tmp_path.iterdir()) == TABLE_FILES
    assert read_lines(tmp_path / "lex.f2e") == ["new a 1.0000000"]


def test_edited_table_is_replaced_only_with_overwrite(tmp_path):
    write_single_pair_tables(tmp_path, "old")
    (tmp_path / "lex.f2e").write_text("old a 0.5\n")
    with pytest.raises(InputError, match="edited"):
        write_single_pair_tables(tmp_path, "new")
    assert read_lines(tmp_path / "lex.f2e") == ["old a 0.5"]
    write_single_pair_tables(tmp_path, "new", overwrite=True)
    assert read_lines(tmp_path / "lex.f2e") == ["new a 1.0000000"]


def test_phrases_command_escapes_table_syntax(run_cli, tmp_path):
    texts = {"source": "a ||| [x]\n", "target": "b | <s>\n", "links": "0-0 1-1 2-2\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert run_cli("phrases", *(tmp_path / name for name in texts), "--out", tmp_path).status == 0
    table = index_text_table(tmp_path / "phrase-table.gz", tmp_path / "index")
    assert [entry.target for entry in table.find_entries(["&#91;x&#93;"])] == [("&lt;s&gt;",)]
    assert read_lines(tmp_path / "lex.f2e")[-1] == "b a 1.0000000"


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ("0-0\n0-x\n", "links, line 2: expected links"),
        ("0-0\n0-5\n", "links, line 2: the link 0-5 lies outside"),
        ("0-0\n", "has 2 lines but"),
    ],
)
def test_phrases_command_rejects_invalid_links(run_cli, tmp_path, links, message):
    text_path = tmp_path / "text"
    text_path.write_text("a\nb\n")
    (tmp_path / "links").write_text(links)
    result = run_cli("phrases", text_path, text_path, tmp_path / "links", "--out", tmp_path / "out")
    assert result.status == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.fixture(scope="module")
def restricted_tables(tmp_path_factory):
    """A corpus's complete table, its table for a query, one with few entries, and the query."""
    directory = tmp_path_factory.mktemp("tables")
    sources = generate_sentences(1, 80, 12, prefix="f")
    targets = generate_sentences(2, 80, 12, prefix="e")
    corpus = build_aligned_corpus(sources, targets, generate_links(3, sources, targets))
    query = [*sources[:5], ["unknown", *sources[6]], []]
    return (
        extract_phrase_table(corpus, directory / "complete"),
        extract_phrase_table(corpus, directory / "query", query=Corpus.from_sentences(query)),
        extract_phrase_table(corpus, directory / "limited", entry_limit=2),
        query,
    )


def test_table_for_a_query_has_the_same_entries_for_its_phrases_only(restricted_tables):
    complete, restricted, _, query = restricted_tables
    query_phrases = {
        " ".join(words[span.start : span.stop]) for words in query for span in list_spans(words, 7)
    }
    for length in range(1, 8):
        for source in complete.iterate_sources(length):
            words = source.split()
            has_unknown_word = not all(map(complete.has_source, words))
            is_kept = length == 1 or source in query_phrases or (length == 2 and has_unknown_word)
            expected = complete.find_entries(words) if is_kept else []
            assert restricted.find_entries(words) == expected


def test_table_is_independent_of_threads_and_batches(tmp_path, monkeypatch):
    sources = generate_sentences(1, 40, 6, prefix="f")
    targets = generate_sentences(2, 40, 6, prefix="e")
    corpus = build_aligned_corpus(sources, targets, generate_links(3, sources, targets))
    extract_phrase_table(corpus, tmp_path / "expected")
    monkeypatch.setattr("hybridmt.smt.phrases._SUFFIXES_PER_BATCH", 17)
    extract_phrase_table(corpus, tmp_path / "actual", threads=3)
    for path in (tmp_path / "expected").iterdir():
        assert (tmp_path / "actual" / path.name).read_bytes() == path.read_bytes()


def test_entry_limit_keeps_the_most_frequent_entries_with_their_ties(restricted_tables):
    complete, _, limited, _ = restricted_tables
    dropped_count = 0
    for source in complete.iterate_sources(1):
        entries = complete.find_entries([source])
        min_count = entries[:2][-1].counts[2]
        expected = [entry for entry in entries if entry.counts[2] >= min_count]
        assert set(limited.find_entries([source])) == set(expected)
        dropped_count += len(entries) - len(expected)
    assert dropped_count > 0
