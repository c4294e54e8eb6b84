"""Compares hybridmt's tables, language models and n-best lists with those of real Moses."""

import re

import pytest

from hybridmt.formats.alignment import AlignedCorpus, read_alignment
from hybridmt.formats.arpa import read_arpa, write_arpa
from hybridmt.formats.corpus import read_corpus, read_parallel
from hybridmt.lm.estimation import estimate_language_model
from hybridmt.smt.phrases import write_moses_tables
from hybridmt.smt.symmetrize import symmetrize_alignments
from hybridmt.storage.atomic import open_atomic_output
from hybridmt.storage.files import read_lines
from support.samples import get_link_sets

FIELD_SEPARATOR = " ||| "
NUMBER_PATTERN = re.compile(r"-?\d+\.?\d*(?:e-?\d+)?(?= |$)")
TABLE_SCORE_FIELD = 2


def assert_symmetrization_matches(reference_directory, heuristic):
    """Check `heuristic` against symal's output in `reference_directory`."""
    directory = reference_directory / "alignment"
    forward = read_alignment(directory / "forward")
    reverse = read_alignment(directory / "reverse")
    expected = read_alignment(directory / f"aligned.{heuristic}")
    actual = symmetrize_alignments(forward, reverse, heuristic)
    assert get_link_sets(actual) == get_link_sets(expected)


def build_tables(reference_directory, source_language, output_directory):
    """Write hybridmt's tables for the corpus in `reference_directory` to `output_directory`."""
    source, target = read_parallel(
        reference_directory / f"corpus/train.{source_language}",
        reference_directory / "corpus/train.en",
    )
    alignment = read_alignment(reference_directory / "alignment/aligned.grow-diag-final-and")
    write_moses_tables(AlignedCorpus(source, target, alignment), output_directory)
    return output_directory


def assert_tables_match(actual_path, expected_path):
    """Check that two text tables are equal, except for rounding in the last digit of a score."""
    for actual, expected in zip(read_lines(actual_path), read_lines(expected_path), strict=True):
        if actual == expected:
            continue
        actual_fields = actual.split(" |||")
        expected_fields = expected.split(" |||")
        actual_scores = list(map(float, actual_fields.pop(TABLE_SCORE_FIELD).split()))
        expected_scores = list(map(float, expected_fields.pop(TABLE_SCORE_FIELD).split()))
        assert actual_scores == pytest.approx(expected_scores, rel=2e-5, abs=0), actual
        assert actual_fields == expected_fields


def read_ngram_scores(arpa_path):
    """Map each n-gram in `arpa_path` to its log probability and its backoff."""
    model = read_arpa(arpa_path)
    scores = {}
    for level in model.levels:
        columns = level.word_ids, level.log_probabilities, level.backoffs
        for word_ids, *values in zip(*(column.tolist() for column in columns), strict=True):
            scores[tuple(model.words[word_id] for word_id in word_ids)] = values
    return scores


def assert_language_model_matches(reference_directory, order, file_name, output_directory):
    """Check hybridmt's model of `order` against lmplz's `file_name` in `reference_directory`."""
    corpus = read_corpus(reference_directory / "corpus/train.en")
    with open_atomic_output(output_directory / "lm.arpa") as stream:
        write_arpa(estimate_language_model(corpus, order), stream)
    actual = read_ngram_scores(output_directory / "lm.arpa")
    expected = read_ngram_scores(reference_directory / "lm" / file_name)
    assert actual.keys() == expected.keys()
    differences = (
        abs(actual_score - expected_score)
        for ngram in expected
        for actual_score, expected_score in zip(actual[ngram], expected[ngram], strict=True)
    )
    assert max(differences) < 2e-6


def parse_scores(nbest_line):
    """Return the feature values of `nbest_line`, followed by its total score."""
    feature_values, total = nbest_line.split(FIELD_SEPARATOR)[2:4]
    return [float(number) for number in NUMBER_PATTERN.findall(f"{feature_values} {total}")]


def has_same_scores(actual_line, expected_line):
    """Return whether two n-best lines have the same feature values and total, up to rounding."""
    expected_scores = pytest.approx(parse_scores(expected_line), rel=1e-4, abs=1e-4)
    return parse_scores(actual_line) == expected_scores


def remove_scores(nbest_line):
    """Return the fields of `nbest_line`, with feature names but no values and no total."""
    line_index, text, feature_values, _, *annotations = nbest_line.split(FIELD_SEPARATOR)
    return line_index, text, NUMBER_PATTERN.sub("", feature_values), *annotations
