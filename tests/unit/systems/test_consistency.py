"""The vote on a repeated term's wording. The sentences are model-written."""

import pytest

from hybridmt.systems.consistency import ConsistentTermSystem, find_deviating_terms
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.restoration import align_remaining_terms
from hybridmt.terms.types import AlignedTerm, Candidate, Hypothesis, Origin, Term
from hybridmt.terms.wordings import WordingAnalyzer
from hybridmt.text.casing import CasingModel
from hybridmt.text.processor import RawTextProcessor
from hybridmt.text.spacing import SpacingModel
from hybridmt.text.spans import Span

FIRST_TOKEN = Span(0, 1)
CANDIDATES = tuple(Candidate((word,), 0.5, Origin.TABLE) for word in ("hebel", "griff"))
TABLE = {
    "opens": "öffnet",
    "closes": "schließt",
    "turns": "dreht",
    "reference": "referenz",
    "current": "strom",
}
FINDER = CandidateFinder(
    lambda source: ({(TABLE[source[0]],): 0.0} if source[0] in TABLE else {}, 1), {}
)
VERBS = ["opens", "closes", "turns", "opens"]


def create_analyzer():
    casing = CasingModel({"ventil": "Ventil"})
    return WordingAnalyzer(RawTextProcessor(("en", "de"), casing, SpacingModel()), FINDER)


def find_corrections(term, candidates, wordings, phrases=None):
    """Return the source and the forms to force, by sentence, if a network wrote `wordings`."""
    candidates = tuple(Candidate(tuple(text.split()), 0.9, Origin.TABLE) for text in candidates)
    terms = [Term(Span(1, 1 + len(term.split())), candidates, table_count=3)]
    sentences, hypotheses = [], []
    for verb, wording, phrase in zip(VERBS, wordings, phrases or [term] * 4, strict=False):
        sentences.append(f"the {phrase} {verb} .".split())
        hypothesis = Hypothesis(f"das {wording} {TABLE[verb]} .".split())
        hypotheses.append(align_remaining_terms(hypothesis, sentences[-1], terms, FINDER))
    return {
        index: (
            " ".join(sentences[index][slice(*forced.span)]),
            [" ".join(candidate.target) for candidate in forced.candidates],
        )
        for index, (forced,) in find_deviating_terms(
            sentences, hypotheses, create_analyzer()
        ).items()
    }


class ContextDependentSystem:
    """Translates the first token by its last candidate before "last", and else by its first."""

    def translate_tokens(self, sentences, constraints, matches=()):
        hypotheses = []
        for sentence, terms in zip(sentences, constraints, strict=True):
            term = terms[0] if terms else Term(FIRST_TOKEN, CANDIDATES)
            candidate = term.candidates[-1 if sentence[1] == "last" else 0]
            aligned_term = AlignedTerm(term, candidate, FIRST_TOKEN)
            hypotheses.append(Hypothesis(list(candidate.target), (aligned_term,)))
        return hypotheses


def test_repeated_term_gets_its_most_frequent_translation():
    sentences = [["a", "last"], ["a", "first"], ["b", "first"], ["a", "last"]]
    system = ConsistentTermSystem(ContextDependentSystem(), create_analyzer())
    hypotheses = system.translate_tokens(sentences, [[]] * len(sentences))
    assert [item.tokens[0] for item in hypotheses] == ["griff", "griff", "hebel", "griff"]


@pytest.mark.parametrize(
    ("candidates", "wordings"),
    [
        (["bezogen strom"], ["referenzstrom", "referenzstrom"]),
        (["klappe"], ["absperrorgan", "absperrorgans", "absperrorgane"]),
        (["ventil", "ventils"], ["ventil", "ventils", "ventil"]),
        (["ventil"], ["ventil", "ventilgehäuse", "regelventils", "ventil"]),
        (["regel ventil"], ["regel ventil", "regelventil", "regel-ventil"]),
    ],
    ids=["no candidate", "unknown inflections", "inflections", "compounds", "joined words"],
)
def test_agreeing_translations_are_kept(candidates, wordings):
    assert find_corrections("valve", candidates, wordings) == {}


def test_unwritten_candidate_is_never_forced():
    assert find_corrections("valve", ["klappe"], ["absperrorgan", "schieber"]) == {}


def test_written_candidate_is_forced_in_any_case_form():
    corrections = find_corrections("valve", ["ventil"], ["ventil", "schieber", "ventils"])
    assert corrections == {1: ("valve", ["ventil", "ventils"])}


def test_network_wording_outvotes_a_rarer_candidate():
    wordings = ["absperrorgan", "absperrorgan", "absperrorgans", "klappe"]
    assert find_corrections("valve", ["klappe"], wordings) == {3: ("valve", ["absperrorgan"])}


def test_network_compound_replaces_all_words_that_it_translates():
    phrases = ["restraining force"] * 3 + ["restraining belt"]
    wordings = ["rückhaltekraft", "rückhaltekraft", "bremswirkung", "haltegurt"]
    assert find_corrections("restraining", ["hemmend"], wordings[:3], phrases) == {
        2: ("restraining force", ["rückhaltekraft"])
    }
    assert 3 not in find_corrections("restraining", ["hemmend"], wordings, phrases)
