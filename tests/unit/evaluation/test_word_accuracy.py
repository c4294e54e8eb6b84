"""Word-level measures, against values calculated from their definitions."""

from hybridmt.evaluation.word_accuracy import OmissionCounter, compute_accuracy_by_frequency


def test_omissions_are_content_words_linked_only_to_the_reference():
    links = {"rohr": {"pipe": 2, "tube": 1}, "das": {"the": 2}, "ja": {"yes": 2}}
    counter = OmissionCounter(links, source_stop_words={"das"}, target_stop_words={"the"})
    source = "das rohr rohr neu ja x1".split()
    reference = "the pipe pipe new x1".split()
    hypotheses = [reference, "tube pipe new x1".split(), "the pipe neu".split(), []]
    assert counter.count_omissions(source, reference, hypotheses) == (4, [0, 0, 3, 4])


def test_words_match_only_within_their_sentence_and_band():
    training_counts = {"the": 500, "pipe": 10, "valve": 1}
    references = [["the", "pipe", "flange"], ["valve"]]
    hypotheses = [["the", "pipe", "pipe", "valve"], []]
    accuracy = compute_accuracy_by_frequency(training_counts, references, hypotheses)
    assert accuracy["rare"] == {"recall": 0.5, "precision": 0.333, "in_reference": 2, "written": 3}
    assert accuracy["unseen"] == {"recall": 0, "precision": 0, "in_reference": 1, "written": 0}
    assert accuracy["common"]["recall"] == 1
