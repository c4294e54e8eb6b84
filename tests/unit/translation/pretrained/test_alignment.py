from types import SimpleNamespace

import numpy as np

from hybridmt.terms.types import AlignedTerm, Candidate, Hypothesis, Origin, Term
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import SPACE_MARKER
from hybridmt.translation.pretrained.alignment import AttentionAligner, locate_network_wordings

SOURCE = [SPACE_MARKER + word for word in ("the", "restraining", "force", "decreases")]
TARGET = [SPACE_MARKER + word for word in ("die", "Haltekraft", "sinkt")]
LINKS = {1: 1, 2: 1, 3: 2}


def test_only_content_words_are_linked():
    tokenizer = SimpleNamespace(
        encode_source=lambda word: [7],
        encode_target=lambda word: [8] * (1 + word.istitle()),
        source_prefix=[5],
        source_suffix=[0],
    )
    attention = np.eye(6)[[2, 2, 3, 4]]  # the article attends to the start of its noun
    searcher = SimpleNamespace(
        tokenizer=tokenizer,
        has_positions=lambda token_count: True,
        engine=SimpleNamespace(compute_cross_attention=lambda source_ids, target_ids: attention),
    )
    assert AttentionAligner(searcher, ("en", "de")).link_words(SOURCE, TARGET) == LINKS


def test_compound_is_located_with_all_its_source_words():
    term = Term(Span(1, 2), (Candidate(("hemmend",), 1.0, Origin.TABLE),))
    estimate = AlignedTerm(term, Candidate((), 0.0, Origin.NETWORK), Span(0, 0))
    hypothesis = Hypothesis(["die", "haltekraft", "sinkt"], (estimate,))
    (located,) = locate_network_wordings(hypothesis, TARGET, LINKS).terms
    assert (located.term.span, located.target_span) == (Span(1, 3), Span(1, 2))
    assert located.candidate.surface_form == "Haltekraft"
