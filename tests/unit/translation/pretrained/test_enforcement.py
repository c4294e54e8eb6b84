import random
import unicodedata

import pytest
from support.translations import assert_spans_match, find_span

from hybridmt.nmt.phrases import PhraseKind, PhraseList, PhraseToken
from hybridmt.terms.types import Origin
from hybridmt.translation.pretrained.enforcement import ConstrainedSentence, escalate_requirements
from hybridmt.translation.pretrained.vocabulary import BaseVocabulary
from hybridmt.translation.protocol import SourceSegment, TextConstraint


class AsciiTokenizer:
    """Has a token for each ASCII character except braces."""

    special_ids = frozenset([2])

    def encode_source(self, text):
        return [ord(item) if item.isascii() and item not in "{}" else 2 for item in text]

    encode_target = encode_source

    def decode_target(self, token_ids):
        return "".join(map(chr, token_ids))


def create_sentence(text, terms, **fields):
    constraints = [
        TextConstraint(find_span(text, source), targets, **fields)
        for source, targets in terms.items()
    ]
    return ConstrainedSentence(SourceSegment(text, constraints), BaseVocabulary(AsciiTokenizer()))


def test_missed_term_escalates_from_reward_to_substitution_to_stand_in():
    sentence = create_sentence("Close the valve.", {"valve": ("Hahn",)})
    sources = [sentence.write_source()]
    while escalate_requirements(sentence.read_output("Zu das Ventil.")[1]):
        sources.append(sentence.write_source())
    assert list(dict.fromkeys(sources)) == ["Close the valve.", "Close the Hahn.", "Close the X11."]
    translation, missed = sentence.read_output("Zu den X11.")
    assert (translation.translation, missed) == ("Zu den Hahn.", [])


@pytest.mark.parametrize(
    ("output", "expected", "term"),
    [
        ("Des Hahns wegen.", "Des Hahns wegen.", "Hahns"),
        ("Der hahn hier.", "Der Hahn hier.", "Hahn"),
        ("Der Absperrhahn hier.", "Der Absperrhahn hier.", "hahn"),
    ],
    ids=["inflected", "wrong case", "compound"],
)
def test_term_is_located_in_the_output(output, expected, term):
    sentence = create_sentence("The valve here.", {"valve": ("Hahn", "Hahns")})
    translation, missed = sentence.read_output(output)
    assert (translation.translation, translation.terms[0].target, missed) == (expected, term, [])


def test_number_is_not_found_inside_another():
    sentence = create_sentence("Use 0.5 mm.", {"0.5": ("0,5",)}, origin=Origin.CONVERTED)
    assert sentence.write_source() == "Use 0,5 mm."
    assert sentence.read_output("Nimm 10,5 oder 0,55 mm.")[1]


def test_text_outside_the_vocabulary_passes_through_a_code_that_the_source_lacks():
    sentence = create_sentence("X11 is ≥ 5 in Århus for the bar", {"bar": ("Maß{1}",)})
    assert sentence.write_source() == "X11 is Q11 5 in Q12 for the Q13"
    translation, _ = sentence.read_output("X11 ist in Q12 Q11 5 Q11 beim Q13")
    assert translation.translation == "X11 ist in Århus ≥ 5 beim Maß{1}"


def test_any_output_gets_every_forced_term():
    rng = random.Random(1)
    terms = {"valve": ("Hahn",), "pipe": ("{Rohr}",), "cock": ("Hahn",), "rod": ("A", "Stab")}
    for _ in range(300):
        sentence = create_sentence("The valve, the pipe, a cock and a rod.", terms)
        words = rng.choices(["Hahn", "X12", "X12.", "der", "Stab,", "a"], k=rng.randrange(6))
        translation, missed = sentence.read_output(" ".join(words))
        assert_spans_match(translation)
        assert [term.target for term in translation.terms][:3] == ["Hahn", "{Rohr}", "Hahn"]
        assert sum(term.check == ["repaired"] for term in translation.terms) == len(missed)
        assert "X12" not in translation.translation


def test_suggestion_is_never_inserted():
    sentence = create_sentence("The valve.", {"valve": ("Hahn",)}, is_forced=False)
    translation, missed = sentence.read_output("Das Ventil.")
    assert (translation.translation, missed) == ("Das Ventil.", [])


def test_forbidden_word_is_banned_unless_it_is_part_of_a_required_one():
    sentence = create_sentence("The tab.", {"tab": ("Tabulator",)}, forbidden=("Tab", "Reiter"))
    phrases = PhraseList()
    sentence.add_phrases(phrases)
    tokens = map(PhraseToken._make, zip(*[iter(phrases.values)] * 6, strict=True))
    banned = [chr(token.token_id) for token in tokens if token.kind == PhraseKind.FORBIDDEN]
    assert "".join(banned) == "Reiter"


class NormalizingTokenizer(AsciiTokenizer):
    """Applies NFKC first, as SentencePiece does."""

    def encode_source(self, text):
        return super().encode_source(unicodedata.normalize("NFKC", text))

    encode_target = encode_source


@pytest.mark.parametrize("text", ["It is r² now.", "Use Teflon™ here.", "Step ① of ℝ."])
def test_character_that_normalization_changes_is_copied(text):
    sentence = ConstrainedSentence(SourceSegment(text), BaseVocabulary(NormalizingTokenizer()))
    translation, missed = sentence.read_output(
        unicodedata.normalize("NFKC", sentence.write_source())
    )
    assert (translation.translation, missed) == (text, [])


def test_count_placeholder_passes_through_a_number():
    fields = {"origin": Origin.COPY, "is_opaque": True}
    sentence = create_sentence("%d files in %s", {"%d": (), "%s": ()}, **fields)
    assert sentence.write_source() == "431 files in X11"
    translation, missed = sentence.read_output("431 Dateien in X11")
    assert (translation.translation, missed) == ("%d Dateien in %s", [])


@pytest.mark.parametrize(
    ("span", "written", "is_located"),
    [("50%", "50 %", True), ("(14,16)", "(14, 16)", True), ("1,5", "1, 5", False)],
)
def test_respaced_span_is_restored_without_another_search(span, written, is_located):
    sentence = create_sentence(f"Use {span} here", {span: ()}, origin=Origin.COPY)
    translation, missed = sentence.read_output(f"Nimm {written} hier")
    assert (translation.translation == f"Nimm {span} hier") == is_located == (not missed)


def test_word_before_a_footnote_mark_is_translated():
    sentence = create_sentence("Read the note³ now", {"³": ()}, origin=Origin.COPY)
    assert sentence.write_source() == "Read the note X11 now"
    assert (
        sentence.read_output("Lies den Hinweis X11 nun")[0].translation == "Lies den Hinweis³ nun"
    )
