"""Tests the order of repairs, with a system whose outputs are scripted."""

import pytest
from support.paths import STORED_MODEL_DIRECTORY

import hybridmt
from hybridmt.resources.manifest import Manifest, SystemRecord
from hybridmt.translation.checked_translator import CheckedTranslator
from hybridmt.translation.checks.checker import create_checker
from hybridmt.translation.layout.parser import create_layout_parser
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.repair import is_fallback_competitive
from hybridmt.translation.results import SegmentFailure, Translation
from hybridmt.translation.segmentation import Segmenter

NEGATED_SOURCE = "Das Ventil hier das Rohr nicht prüft."
RIGHT = "The valve here does not check the pipe."
WRONG = "The valve here checks the pipe."
SOURCE_CLAUSES = ["Das Ventil hier das Rohr prüft,", "das Pumpe hier das Kessel öffnet."]
TARGET_CLAUSES = ["The valve here checks the pipe,", "the pump here opens the boiler."]


class ScriptedTranslator:
    """Answers each request with the n-best list that `script(segment, options)` returns."""

    def __init__(self, segmenter, script):
        self.segmenter = segmenter
        self.requests = []
        self._script = script

    def translate_segments(self, segments, options):
        self.requests += segments
        results = []
        for segment in segments:
            texts = self._script(segment, options)
            if not texts:
                results.append(SegmentFailure(segment.text, "scripted failure"))
                continue
            alternatives = tuple(Translation(segment.text, text, []) for text in texts[1:])
            results.append(Translation(segment.text, texts[0], [], alternatives=alternatives))
        return results


@pytest.fixture(scope="module")
def translate_line():
    """A function that returns the result for a line and a script, and the requests made."""
    model = hybridmt.load(STORED_MODEL_DIRECTORY)
    resources = model.resources
    processor = resources.text_processor
    checker = create_checker(resources, model.languages)
    parser = create_layout_parser(
        model.languages, processor, resources.corpus_statistics, checker.protector.find_spans
    )

    def run_script(line, script, prefers_fallback=False):
        system = ScriptedTranslator(Segmenter(processor, resources.candidate_finder), script)
        translator = CheckedTranslator(
            system,
            checker,
            parser,
            is_neural=True,
            fallback_system="smt",
            prefers_fallback=prefers_fallback,
        )
        [result] = translator.translate_segments([SourceSegment(line)], TranslationOptions())
        return result, system.requests

    return run_script


def test_passing_translation_is_requested_once(translate_line):
    result, requests = translate_line(NEGATED_SOURCE, lambda segment, options: [RIGHT])
    assert (result.translation, result.failed_checks, len(requests)) == (RIGHT, [], 1)


@pytest.mark.parametrize(
    ("script", "request_count"),
    [
        (lambda segment, options: [WRONG, WRONG, RIGHT][: options.nbest_size], 2),
        (lambda segment, options: [RIGHT if segment.constraints else WRONG], 3),
        (lambda segment, options: [RIGHT if options.system == "smt" else WRONG], 4),
    ],
    ids=["next hypothesis", "forced negation", "another system"],
)
def test_first_repair_that_passes_is_adopted(translate_line, script, request_count):
    result, requests = translate_line(NEGATED_SOURCE, script)
    assert (result.translation, result.failed_checks, len(requests)) == (RIGHT, [], request_count)


def test_preferred_fallback_is_the_first_repair(translate_line):
    result, requests = translate_line(
        NEGATED_SOURCE,
        lambda segment, options: [RIGHT if options.system == "smt" else WRONG],
        prefers_fallback=True,
    )
    assert (result.translation, len(requests)) == (RIGHT, 2)


@pytest.mark.parametrize(
    ("fallback_output", "is_adopted"),
    [
        ("The valve here checks the pipe with the long pump.", True),
        ("A valve checks the pipe, a pump.", False),
    ],
)
def test_short_translation_is_replaced_by_a_longer_fallback(
    translate_line, fallback_output, is_adopted
):
    short_output = "The valve checks the pipe here."
    result, requests = translate_line(
        "Das Ventil hier das Rohr mittels langgestreckter prüft.",
        lambda segment, options: [fallback_output if options.system == "smt" else short_output],
        prefers_fallback=True,
    )
    assert (result.translation, len(requests)) == (
        fallback_output if is_adopted else short_output,
        2,
    )


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"hybrid": 37, "smt": 32, "pretrained": 50}, True),
        ({"hybrid": 45, "smt": 32}, False),
        ({"hybrid": 37}, False),
    ],
)
def test_fallback_is_competitive_if_its_bleu_is_close(scores, expected):
    systems = {name: SystemRecord(score, "", {}) for name, score in scores.items()}
    assert is_fallback_competitive(Manifest(["de", "en"], {}, systems, 100)) == expected


def test_direct_repeat_is_deleted_without_another_request(translate_line):
    result, requests = translate_line(
        "Das Ventil hier das Rohr prüft.",
        lambda segment, options: ["The valve here checks the pipe the pipe the pipe."],
    )
    assert (result.translation, result.failed_checks, len(requests)) == (WRONG, [], 1)


@pytest.mark.parametrize("end_mark", [",", ".", ""])
def test_clause_keeps_the_end_mark_of_its_source(translate_line, end_mark):
    targets = [TARGET_CLAUSES[0][:-1] + end_mark, TARGET_CLAUSES[1]]
    outputs = dict(zip(SOURCE_CLAUSES, targets, strict=True))
    result, _ = translate_line(
        " ".join(SOURCE_CLAUSES), lambda segment, options: [outputs.get(segment.text, WRONG)]
    )
    assert result.translation == " ".join(TARGET_CLAUSES)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("The 3 valve checks the pipe 5 here.", "The 3 valve checks the 5 pipe here."),
        ("The valve checks 3 the 5 pipe here.", "The 3 valve checks the 5 pipe here."),
        ("The 3 new valve checks the 5 pipe.", "The 3 new valve checks the 5 pipe."),
    ],
)
def test_count_is_moved_before_its_noun(translate_line, output, expected):
    result, _ = translate_line("Hier, 3 Ventil, 5 Rohr prüft.", lambda segment, options: [output])
    assert result.translation == expected


def test_repair_copies_a_chemical_name_whole(translate_line):
    line = "Das Ventil hier 2-methyl-3,5-dioxan, das 4-Wege-Rohr prüft."
    _, requests = translate_line(line, lambda segment, options: [WRONG])
    forced_texts = [line[slice(*constraint.span)] for constraint in requests[-1].constraints]
    assert forced_texts == ["2-methyl-3,5-dioxan", "4"]


def test_label_keeps_its_number(translate_line):
    output = "The pipe here checks the valve 5."
    result, _ = translate_line("Das Ventil 5 Rohr hier prüft.", lambda segment, options: [output])
    assert result.translation == output


def test_fault_that_no_repair_removes_is_reported_at_its_source(translate_line):
    line = f"- {NEGATED_SOURCE}"
    result, _ = translate_line(line, lambda segment, options: [WRONG])
    [failure] = result.failed_checks
    assert (result.translation, failure.check) == (f"- {WRONG}", "negation")
    assert line[slice(*failure.source_span)] == "nicht"


def test_omission_is_repaired_clause_by_clause(translate_line):
    outputs = dict(zip(SOURCE_CLAUSES, TARGET_CLAUSES, strict=True))
    result, _ = translate_line(
        " ".join(SOURCE_CLAUSES), lambda segment, options: [outputs.get(segment.text, WRONG)]
    )
    assert (result.translation, result.failed_checks) == (" ".join(TARGET_CLAUSES), [])


def test_long_sentence_is_requested_in_groups_and_fails_with_any(translate_line):
    line = " ".join([SOURCE_CLAUSES[0]] * 7 + SOURCE_CLAUSES[1:])
    result, requests = translate_line(
        line, lambda segment, options: [] if "Kessel" in segment.text else [WRONG]
    )
    assert " ".join(request.text for request in requests) == line
    assert len(requests) == 2
    assert result == SegmentFailure(line, "scripted failure")


def test_invented_number_is_removed_and_reported(translate_line):
    result, _ = translate_line(
        "Das Ventil hier das Rohr prüft.",
        lambda segment, options: ["The valve here checks the 1950s pipe."],
    )
    [failure] = result.failed_checks
    assert result.translation == WRONG
    assert '"1950" was removed' in failure.message
