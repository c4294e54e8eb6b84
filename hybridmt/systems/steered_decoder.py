"""Phrase-based decoding in which the phrases of stored pairs compete with the phrase table's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from hybridmt.formats.moses_xml import MarkedSentence, MarkupTranslation
from hybridmt.memory.alignment import AlignedPair
from hybridmt.memory.phrases import (
    SentenceMatch,
    SentenceMatches,
    SharedPhrase,
    find_shared_phrases,
)
from hybridmt.smt.decoder import Decoder, Derivation, PhraseTranslator, SpanConstraints
from hybridmt.terms.moses_markup import build_decoder_marks
from hybridmt.terms.types import Term, TermConstraints
from hybridmt.text.corpus import Sentences
from hybridmt.text.spans import Span

_MAX_PHRASE_TOKENS = 14
_MIN_FUNCTION_WORD_RUN = 3
"""A phrase without a content word is used only within a shared run of this many tokens."""
_MIN_TRAINED_SIMILARITY = 0.72
"""A less similar pair of the corpus adds nothing to the phrases that the table has from it."""
_MASK_TOKEN = "\ue000"
"""No table has this word, so only markup translates a span of it."""

# A phrase's score takes the place of a log probability. It has a constant term, and one for each
# token that grows with the shared run, the similarity and the confidence of the alignment.
_PHRASE_SCORE = -2.0
_RANK_SCORE = -0.2
_CONFIDENCE_WEIGHT = 3.0
_TOKEN_SCORE = -3.0
_SIMILARITY_WEIGHT = 2.0
_RUN_WEIGHT = 0.8
_MAX_SCORED_RUN = 8
_TRAINED_TOKEN_SCORE = -3.0
_TRAINED_SIMILARITY_WEIGHT = 4.0


class _Option(NamedTuple):
    """A translation of a span, with the `links` between their tokens."""

    score: float
    links: list[tuple[int, int]]


class SteeredDecoder:
    """Decodes with `decoder`. A real Moses cannot be steered, and ignores the matches."""

    def __init__(self, decoder: PhraseTranslator) -> None:
        self._decoder = decoder

    def translate_sentences(
        self, sentences: Sentences, marked_terms: TermConstraints, matches: SentenceMatches = ()
    ) -> list[Derivation]:
        """Return the best derivation of each of `sentences`, given its `matches`.

        A forced one of `marked_terms` gets one of its candidates. The others can also get the
        translation of a stored phrase.
        """
        options: list[_Options] = [{} for _ in sentences]
        if matches and isinstance(self._decoder, Decoder):
            options = list(map(_collect_options, sentences, marked_terms, matches))
        marks = list(map(build_decoder_marks, marked_terms, sentences))
        plain_indices = [index for index in range(len(sentences)) if not options[index]]
        plain_derivations = iter(
            self._decoder.translate_sentences(
                [sentences[index] for index in plain_indices],
                [marks[index] for index in plain_indices],
            )
        )
        steered_sentences = [
            _mark_sentence(*row) for row in zip(sentences, marks, options, strict=True) if row[2]
        ]
        steered_derivations = iter(
            self._inclusive_decoder.find_derivations(steered_sentences) if steered_sentences else ()
        )
        return [
            _add_links(next(steered_derivations), sentence_options)
            if sentence_options
            else next(plain_derivations)
            for sentence_options in options
        ]

    @cached_property
    def _inclusive_decoder(self) -> Decoder:
        """A decoder in which markup competes with the table."""
        decoder = self._decoder
        assert isinstance(decoder, Decoder)
        return decoder.replace_settings(replace(decoder.settings, xml_input="inclusive"))


_Options = dict[tuple[Span, str], _Option]
"""By source span and space-separated target."""


def _collect_options(
    tokens: Sequence[str], terms: Sequence[Term], matches: Sequence[SentenceMatch]
) -> _Options:
    """Return the phrases of `matches` for `tokens` that honor the forced ones of `terms`."""
    forced_terms = [term for term in terms if term.is_forced]
    options: _Options = {}
    for rank, match in enumerate(matches):
        if match.is_trained and match.similarity < _MIN_TRAINED_SIMILARITY:
            continue
        pair = match.pair
        for phrase in find_shared_phrases(tokens, pair, _MAX_PHRASE_TOKENS):
            has_content = any(pair.source.is_content[slice(*phrase.stored_span)])
            if not has_content and phrase.run_length < _MIN_FUNCTION_WORD_RUN:
                continue
            if forced_terms and not all(_honors_term(phrase, pair, term) for term in forced_terms):
                continue
            score = _score_phrase(phrase, match, rank)
            for start, stop in _list_target_spans(phrase, match):
                key = phrase.span, " ".join(pair.target.tokens[start:stop])
                if key not in options or score > options[key].score:
                    shift = phrase.span.start - phrase.stored_span.start
                    links = [
                        (stored_index + shift, index - start)
                        for index in range(start, stop)
                        for stored_index in pair.source_indices[index]
                    ]
                    options[key] = _Option(score, links)
    return options


def _honors_term(phrase: SharedPhrase, pair: AlignedPair, term: Term) -> bool:
    """Return whether `phrase` of `pair` lies outside `term`, or translates it by a candidate."""
    if not phrase.span.overlaps(term.span):
        return True
    if not phrase.span.contains(term.span):
        return False
    span = pair.project_span(term.span.shift_by(phrase.stored_span.start - phrase.span.start))
    target = span and tuple(pair.target.tokens[slice(*span)])
    return any(candidate.target == target for candidate in term.candidates)


def _score_phrase(phrase: SharedPhrase, match: SentenceMatch, rank: int) -> float:
    """Return the score of `phrase`, from the `match` of that `rank` among a sentence's matches."""
    token_score = _CONFIDENCE_WEIGHT * (phrase.confidence - 1)
    if match.is_trained:
        token_score += _TRAINED_TOKEN_SCORE + _TRAINED_SIMILARITY_WEIGHT * match.similarity
    else:
        token_score += _TOKEN_SCORE + _SIMILARITY_WEIGHT * match.similarity
        token_score += _RUN_WEIGHT * min(phrase.run_length, _MAX_SCORED_RUN)
    return _PHRASE_SCORE + _RANK_SCORE * rank + (phrase.span.stop - phrase.span.start) * token_score


def _list_target_spans(phrase: SharedPhrase, match: SentenceMatch) -> Iterator[Span]:
    """Yield the target span of `phrase`, alone and with each adjacent unaligned function word.

    A phrase with an unaligned content word has none, unless its target has a word to account for
    it. If it has all words of the stored source, its target is extended over all unaligned ones.
    """
    start, stop = phrase.target_span
    pair = match.pair
    source_start, source_stop = phrase.stored_span
    outside_tokens = pair.source.tokens[:source_start] + pair.source.tokens[source_stop:]
    if not any(map(str.isalnum, "".join(outside_tokens))):
        while start > 0 and not pair.source_indices[start - 1]:
            start -= 1
        while stop < len(pair.target.tokens) and not pair.source_indices[stop]:
            stop += 1
        yield Span(start, stop)
        return
    content_links = compress(
        pair.target_indices[source_start:source_stop],
        pair.source.is_content[source_start:source_stop],
    )
    if list(content_links).count([]) > pair.source_indices[start:stop].count([]):
        return
    yield phrase.target_span
    for index, span in ((start - 1, Span(start - 1, stop)), (stop, Span(start, stop + 1))):
        if not 0 <= index < len(pair.target.tokens) or pair.source_indices[index]:
            continue
        if not (pair.target.is_content[index] or any(map(str.isdigit, pair.target.tokens[index]))):
            yield span


def _mark_sentence(
    tokens: Sequence[str], marks: SpanConstraints, options: _Options
) -> MarkedSentence:
    """Return `tokens` with `options` as markup, and the spans of `marks` hidden from tables."""
    sentence = MarkedSentence(list(tokens))
    for span, alternatives in marks.items():
        for target, probability in alternatives:
            sentence.words[slice(*span)] = [_MASK_TOKEN] * (span.stop - span.start)
            markup = MarkupTranslation(span, " ".join(target), math.log(probability))
            sentence.alternatives.append(markup)
    for (span, text), option in options.items():
        sentence.alternatives.append(MarkupTranslation(span, text, option.score))
    return sentence


def _add_links(derivation: Derivation, options: _Options) -> Derivation:
    """Return `derivation` with the links of those of `options` that it uses."""
    links = list(derivation.links)
    linked_indices = {target_index for _, target_index in links}
    for source_span, target_span, _ in derivation.phrases:
        option = options.get((source_span, " ".join(derivation.words[slice(*target_span)])))
        if option and linked_indices.isdisjoint(range(*target_span)):
            links += [(index, target_span.start + offset) for index, offset in option.links]
    return replace(derivation, links=sorted(links, key=lambda link: link[::-1]))
