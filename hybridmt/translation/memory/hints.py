"""Turns a segment's hints into evidence for a token-level system, and copies their spelling."""

from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz.distance import LCSseq

from hybridmt.memory.alignment import PairAligner
from hybridmt.memory.phrases import SentenceMatch
from hybridmt.terms.types import UNCHANGED_ORIGINS, Origin
from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.protocol import TranslationHint
from hybridmt.translation.results import Translation

_FIXED_ORIGINS = (Origin.GLOSSARY, Origin.CONVERTED, *UNCHANGED_ORIGINS)
_SENTENCE_END_MARKS = frozenset(".!?")


def align_hints(
    tokens: Sequence[str], hints: Sequence[TranslationHint], aligner: PairAligner
) -> list[SentenceMatch]:
    """Return `hints` as matches of the sentence `tokens`, which may be a part of their line."""
    matches = []
    for hint in hints:
        pair = aligner.align_pair(hint.source, hint.target)
        coverage = LCSseq.similarity(tokens, pair.source.tokens) / len(tokens)
        matches.append(SentenceMatch(pair, min(hint.similarity, coverage), hint.is_trained))
    return sorted(matches, key=lambda match: -match.similarity)


def copy_stored_spelling(
    translation: Translation, hints: Sequence[TranslationHint], aligner: PairAligner
) -> Translation:
    """Give the words that `translation` shares with the targets of `hints` their case and spacing.

    A system that writes lower-case tokens can only guess those. A word is respelled if it has a
    neighbor in common, or if the corpus lacks it, unless its source has another case.
    """
    output = aligner.tokenize_target(translation.translation)
    output_tokens = set(output.tokens)
    forms: dict[tuple[str, str], str] = {}  # By the token and a neighbor, or an empty string.
    gaps: dict[tuple[str, str], str] = {}
    for hint in reversed(hints):
        source, target, _, source_indices, _ = aligner.align_pair(hint.source, hint.target)
        for index, (previous, token) in enumerate(pairwise(target.tokens), 1):
            if token not in output_tokens:
                continue
            gaps[previous, token] = target.text[
                target.spans[index - 1].stop : target.spans[index].start
            ]
            source_words = (source.text[slice(*source.spans[i])] for i in source_indices[index])
            if previous not in _SENTENCE_END_MARKS and all(
                word in translation.source or (word.istitle() and source.text.startswith(word))
                for word in source_words
            ):
                for neighbor in (previous, *target.tokens[index + 1 : index + 2], ""):
                    forms[token, neighbor] = target.text[slice(*target.spans[index])]
    fixed_spans = [term.target_span for term in translation.terms if term.origin in _FIXED_ORIGINS]
    for index in reversed(range(1, len(output.tokens))):
        previous, token = output.tokens[index - 1 : index + 1]
        span = output.spans[index]
        neighbors = [previous, *output.tokens[index + 1 : index + 2]]
        if not aligner.statistics.target.get_word_count(token):
            neighbors.append("")
        form = next(filter(None, (forms.get((token, neighbor)) for neighbor in neighbors)), None)
        edits = [
            (span, None if previous in _SENTENCE_END_MARKS else form),
            (Span(output.spans[index - 1].stop, span.start), gaps.get((previous, token))),
        ]
        for span, text in edits:
            is_new = text is not None and text != output.text[slice(*span)]
            if is_new and not any(map(span.overlaps, fixed_spans)):
                translation = replace_target_text(translation, span, text or "")
    return translation
