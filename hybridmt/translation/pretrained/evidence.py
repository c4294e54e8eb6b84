"""Turns what the phrase table and the memory know about a sentence into suggested phrases."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from hybridmt.nmt.phrases import PhraseList
from hybridmt.systems.encodings.draft import Draft
from hybridmt.systems.encodings.hint_lattice import DraftWord
from hybridmt.terms.confidence import compute_confidence
from hybridmt.terms.types import UNCHANGED_ORIGINS, AlignedTerm
from hybridmt.text.processor import TextProcessor, TokenizedSentence
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import SPACE_MARKER, get_surface_form
from hybridmt.translation.pretrained.vocabulary import BaseVocabulary
from hybridmt.translation.protocol import TranslationHint

_NGRAM_CONFIDENCES = (0.3, 0.6, 0.9, 1.0)
"""For a draft word, by the order of the language model's n-gram that ends with it."""
_MAX_SUGGESTED_CANDIDATES = 3
_MAX_HINT_WORDS = 200


@dataclass(frozen=True)
class SteeringParameters:
    """The parameters of `pretrained` that are tuned on the dev set. Fields are the manifest's keys.

    A weight is the reward, in nats, for a subword of full confidence as a unigram.
    """

    draft_weight: float = 0.15
    term_weight: float = 0.4
    match_weight: float = 0.6
    length_exponent: float = 1.0
    is_adapted: bool = True
    """Whether the fine-tuned weights are used, and not the base's."""

    def to_json(self) -> dict[str, Any]:
        """Return the parameters as a JSON object."""
        return asdict(self)


class _Word(NamedTuple):
    text: str
    confidence: float


@dataclass(frozen=True)
class PhraseSuggester:
    """Adds suggestions, in the text of `processor` and the ids of `vocabulary`, to phrase lists."""

    processor: TextProcessor
    vocabulary: BaseVocabulary
    parameters: SteeringParameters

    def add_draft(self, phrases: PhraseList, source: TokenizedSentence, draft: Draft) -> None:
        """Suggest the words of `draft`, a translation of `source`, and its terms' candidates."""
        self._add_words(
            phrases, self._join_words(source, draft.words), self.parameters.draft_weight
        )
        for term in draft.terms:
            for candidate in term.candidates[:_MAX_SUGGESTED_CANDIDATES]:
                if not (term.is_forced or candidate.origin in UNCHANGED_ORIGINS):
                    confidence = compute_confidence(AlignedTerm(term, candidate, Span(0, 0)))
                    text = self.processor.detokenize_phrase(candidate.target)
                    self._add_words(phrases, [_Word(text, confidence)], self.parameters.term_weight)

    def add_matches(self, phrases: PhraseList, hints: Sequence[TranslationHint]) -> None:
        """Suggest the stored translations of the near matches `hints`."""
        for hint in hints:
            texts = hint.target.split()[:_MAX_HINT_WORDS]
            words = [_Word(text, hint.similarity**2) for text in texts]
            self._add_words(phrases, words, self.parameters.match_weight)

    def _join_words(self, source: TokenizedSentence, words: Sequence[DraftWord]) -> list[_Word]:
        """Return the space-separated words of the cased text for the draft `words`."""
        tokens = [word.word for word in words]
        surface_tokens = self.processor.restore_surface_tokens(tokens, source, {})
        joined: list[_Word] = []
        for surface_token, confidence in zip(
            surface_tokens, _rate_words(source, words), strict=True
        ):
            text = get_surface_form(surface_token)
            if joined and not surface_token.startswith(SPACE_MARKER):
                previous = joined.pop()
                text, confidence = previous.text + text, min(previous.confidence, confidence)
            joined.append(_Word(text, confidence))
        return joined

    def _add_words(self, phrases: PhraseList, words: Sequence[_Word], weight: float) -> None:
        if not weight:
            return
        token_ids: list[int] = []
        rewards: list[float] = []
        for text, confidence in words:
            word_ids = self.vocabulary.encode_phrase(text)
            token_ids += word_ids
            rewards += [weight * confidence] * len(word_ids)
        phrases.add_suggestion(token_ids, rewards)


def _rate_words(source: TokenizedSentence, words: Sequence[DraftWord]) -> Iterator[float]:
    """Yield the confidence of each of the draft `words`; 0 for an unknown word of `source`."""
    for word in words:
        is_copied = word.word.isalpha() and word.word in source.tokens[slice(*word.source_span)]
        order = min(word.ngram_order, len(_NGRAM_CONFIDENCES))
        yield 0.0 if is_copied and order <= 1 else _NGRAM_CONFIDENCES[max(order, 1) - 1]
