"""Restores the case of lower-case tokens, from the source sentence and the target corpus.

A token is lower-case and escaped, and a form is a token's cased, unescaped spelling.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress, filterfalse, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridmt.text.abbreviations import is_abbreviation
from hybridmt.text.corpus import BOUNDARY_ID, Corpus, IdArray
from hybridmt.text.escaping import unescape_text
from hybridmt.text.languages import UNDETERMINED_LANGUAGE
from hybridmt.text.letter_case import (
    COMBINING_DOT_ABOVE,
    capitalize_first_letter,
    remove_combining_dots,
)
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.text.tokenizer import get_surface_form, to_model_token

_SENTENCE_END_MARKS = frozenset(".!?")
_SENTENCE_OPENING_MARKS = frozenset(["&quot;", *"„“«»¿¡"])
_MIN_MAJORITY_COUNT = 2
_ID_BITS = 32
_ID_MASK = (1 << _ID_BITS) - 1


@dataclass(frozen=True)
class CasingModel:
    """Lookup tables for recasing. Each stores only the exceptions to the more general rules."""

    default_forms: dict[str, str] = field(default_factory=dict)
    """Maps a token to its most frequent form inside a sentence."""
    initial_forms: dict[str, str] = field(default_factory=dict)
    """Maps a token to its form at the start of a sentence."""
    left_context_forms: dict[str, str] = field(default_factory=dict)
    """Maps a bigram, joined by a space, to the form of its second token."""
    right_context_forms: dict[str, str] = field(default_factory=dict)
    """Maps a bigram, joined by a space, to the form of its first token."""
    abbreviations: list[str] = field(default_factory=list)
    """Tokens after which a period does not end the sentence."""
    capitalizes_sentences: bool = True
    """Whether the first word of a sentence is capitalized."""

    def to_json(self) -> dict[str, Any]:
        """Return the tables under their format-1 keys."""
        return {
            "usual": self.default_forms,
            "initial": self.initial_forms,
            "after": self.left_context_forms,
            "before": self.right_context_forms,
            "abbreviations": self.abbreviations,
            "capitalizes": self.capitalizes_sentences,
        }

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "CasingModel":
        """Build a model from a `record` that `to_json` returned."""
        return cls(
            default_forms=record["usual"],
            initial_forms=record["initial"],
            left_context_forms=record["after"],
            right_context_forms=record["before"],
            abbreviations=record["abbreviations"],
            capitalizes_sentences=record["capitalizes"],
        )

    @classmethod
    def from_corpus(cls, surface_corpus: Corpus) -> "CasingModel":
        """Estimate a model from `surface_corpus`, target-language text as surface tokens."""
        statistics = _CaseStatistics(surface_corpus)
        return cls(
            default_forms=statistics.find_default_forms(),
            initial_forms=statistics.find_initial_forms(),
            left_context_forms=statistics.find_context_forms(neighbor_offset=-1),
            right_context_forms=statistics.find_context_forms(neighbor_offset=1),
            abbreviations=statistics.abbreviations,
            capitalizes_sentences=statistics.capitalizes_sentences,
        )

    def get_isolated_form(self, token: str) -> str | None:
        """Return the form of `token` inside a sentence, or None if that depends on its context."""
        if token in self._context_dependent_tokens:
            return None
        return remove_combining_dots(self._get_default_form(token))

    def restore_case(
        self,
        tokens: Sequence[str],
        source_surface_tokens: Sequence[str],
        copied_tokens: Mapping[int, str],
        *,
        language: str = UNDETERMINED_LANGUAGE,
        is_continuation: bool = False,
    ) -> list[str]:
        """Return the form of each of the target `tokens`, which are in `language`.

        `copied_tokens` maps a target index to the source surface token that was copied there, which
        keeps its form. Next in priority are identifiers and names in `source_surface_tokens`, then
        sentence-initial forms, context-dependent forms and default forms. If `is_continuation`, the
        first token is not sentence-initial.
        """
        source_forms = {}
        if source_surface_tokens:
            source_forms = _find_source_forms(source_surface_tokens, tokens)
        context_dependent_tokens = self._context_dependent_tokens
        first_word_index = _find_first_word_index(tokens, source_surface_tokens)
        # This equals `_get_default_form` of each token, without a call for each.
        has_entities = "&" in "".join(tokens)
        plain_forms = map(unescape_text, tokens) if has_entities else tokens
        forms = list(map(self.default_forms.get, tokens, plain_forms))
        for index, (previous_token, token) in enumerate(pairwise(["", *tokens])):
            if index in copied_tokens:
                forms[index] = get_surface_form(copied_tokens[index])
            elif token in source_forms:
                # Occurrences take the source's forms in order, and the last form repeats.
                remaining = source_forms[token]
                forms[index] = remaining.pop(0) if len(remaining) > 1 else remaining[0]
            elif (index == first_word_index and not is_continuation) or (
                previous_token in _SENTENCE_END_MARKS
                and self._is_sentence_end(tokens[index - 2], token, source_surface_tokens)
            ):
                forms[index] = self._get_initial_form(token, source_surface_tokens, language)
            elif token in context_dependent_tokens:
                next_token = tokens[index + 1] if index + 1 < len(tokens) else ""
                forms[index] = (
                    self.left_context_forms.get(f"{previous_token} {token}")
                    or self.right_context_forms.get(f"{token} {next_token}")
                    or forms[index]
                )
        if COMBINING_DOT_ABOVE in "".join(forms):
            return list(map(remove_combining_dots, forms))
        return forms

    def _get_default_form(self, token: str) -> str:
        """Return the most frequent form of `token` inside a sentence."""
        return self.default_forms.get(token) or unescape_text(token)

    def _get_initial_form(
        self, token: str, source_surface_tokens: Sequence[str], language: str
    ) -> str:
        """Return the form of `token` at the start of a sentence in `language`."""
        form = self._get_default_form(token)
        if self.capitalizes_sentences:
            form = _capitalize_word(form, language)
        initial_form = self.initial_forms.get(token, form)
        # Fragments, such as the elements of a claim, make lower-case starts common.
        if initial_form == token != form and _needs_capital(token, source_surface_tokens):
            return form
        return initial_form

    def _is_sentence_end(
        self, last_token: str, next_token: str, source_surface_tokens: Sequence[str]
    ) -> bool:
        """Return whether an end mark between `last_token` and `next_token` ends a sentence.

        After a common abbreviation, it does so only if the source has a second sentence too.
        """
        if last_token in self.abbreviations:
            return False
        if not is_abbreviation(last_token, next_token):
            return True
        source_forms = map(get_surface_form, source_surface_tokens)
        return any(
            left == "。" or (left == "." and right.istitle() and right.isalpha())
            for left, right in pairwise(source_forms)
        )

    @cached_property
    def _context_dependent_tokens(self) -> set[str]:
        """The tokens that have a form in either context table."""
        second_tokens = {bigram.partition(" ")[2] for bigram in self.left_context_forms}
        first_tokens = {bigram.partition(" ")[0] for bigram in self.right_context_forms}
        return first_tokens | second_tokens


class _CaseStatistics:
    """The token, the form and the role in its sentence of each position of a corpus."""

    def __init__(self, surface_corpus: Corpus) -> None:
        form_corpus = surface_corpus.map_words(get_surface_form)
        token_corpus = surface_corpus.map_words(to_model_token)
        vocabulary = token_corpus.vocabulary
        self._forms = form_corpus.vocabulary.words
        self._tokens = vocabulary.words
        self._form_ids = form_ids = form_corpus.tokens
        self._token_ids = token_ids = token_corpus.tokens
        is_lower_case = np.array([form.islower() for form in self._forms], np.int32)[form_ids]

        # An abbreviation is a token whose end mark is usually followed by a lower-case word.
        is_end_mark = np.isin(token_ids, vocabulary.encode_words(_SENTENCE_END_MARKS))
        mark_positions = np.flatnonzero(is_end_mark)
        mark_positions = mark_positions[token_ids[mark_positions + 1] != BOUNDARY_ID]
        ids_before_marks = token_ids[mark_positions - 1]
        majorities = _find_majority_values(ids_before_marks, is_lower_case[mark_positions + 1])
        abbreviation_ids = [token_id for token_id, is_lower in majorities if is_lower]
        self.abbreviations = vocabulary.decode_ids(abbreviation_ids)

        end_positions = mark_positions[~np.isin(ids_before_marks, abbreviation_ids)]
        self._initial_positions = np.r_[token_corpus.sentence_starts, end_positions + 1]
        lower_case_count = is_lower_case[self._initial_positions].sum()
        self.capitalizes_sentences = bool(2 * lower_case_count <= len(self._initial_positions))

        self._is_non_initial = token_ids != BOUNDARY_ID
        self._is_non_initial[self._initial_positions] = False
        self._non_initial_counts = np.bincount(
            token_ids[self._is_non_initial], minlength=len(self._tokens)
        )

        # Forms are assigned in order of increasing count, so the most frequent one remains.
        form_counts = np.bincount(form_ids[self._is_non_initial], minlength=len(self._forms))
        sorted_form_ids = np.argsort(form_counts, kind="stable")
        token_id_by_form = vocabulary.encode_words(map(to_model_token, self._forms))
        self._default_form_ids = np.zeros(len(self._tokens), np.int32)
        self._default_form_ids[token_id_by_form[sorted_form_ids]] = sorted_form_ids

    def find_default_forms(self) -> dict[str, str]:
        """Return the default form of each token for which it is not the token itself."""
        default_forms = {}
        for token_id in range(1, len(self._tokens)):
            token = self._tokens[token_id]
            form = self._get_default_form(token_id)
            if form != unescape_text(token):
                default_forms[token] = form
        return default_forms

    def find_initial_forms(self) -> dict[str, str]:
        """Return the sentence-initial forms that differ from the capitalized default form."""
        token_ids = self._token_ids[self._initial_positions]
        form_ids = self._form_ids[self._initial_positions]
        initial_forms = {}
        for token_id, form_id in _find_majority_values(token_ids, form_ids):
            form = self._forms[form_id]
            capitalized_form = _capitalize_word(self._get_default_form(token_id))
            if token_id != BOUNDARY_ID and form != capitalized_form:
                initial_forms[self._tokens[token_id]] = form
        return initial_forms

    def find_context_forms(self, neighbor_offset: int) -> dict[str, str]:
        """Return the non-default forms that the neighbor at `neighbor_offset`, -1 or 1, selects."""
        positions = self._ambiguous_positions
        bigram_keys, bigram_indices = np.unique(
            _pack_id_pairs(
                self._token_ids[positions], self._token_ids[positions + neighbor_offset]
            ),
            return_inverse=True,
        )
        majorities = _find_majority_values(
            bigram_indices.astype(np.int32), self._form_ids[positions]
        )
        context_forms = {}
        for bigram_index, form_id in majorities:
            token_id, neighbor_id = divmod(int(bigram_keys[bigram_index]), 1 << _ID_BITS)
            if form_id != self._default_form_ids[token_id]:
                token = self._tokens[token_id]
                neighbor = self._tokens[neighbor_id]
                bigram = f"{neighbor} {token}" if neighbor_offset < 0 else f"{token} {neighbor}"
                context_forms[bigram] = self._forms[form_id]
        return context_forms

    @cached_property
    def _ambiguous_positions(self) -> NDArray[np.intp]:
        """The non-initial positions of the tokens that have several non-initial forms."""
        has_other_form = self._form_ids != self._default_form_ids[self._token_ids]
        is_ambiguous = np.zeros(len(self._tokens), bool)
        is_ambiguous[self._token_ids[self._is_non_initial & has_other_form]] = True
        return np.flatnonzero(self._is_non_initial & is_ambiguous[self._token_ids])

    def _get_default_form(self, token_id: int) -> str:
        """Return a token's most frequent form, without a capital that only its position caused."""
        form = self._forms[int(self._default_form_ids[token_id])]
        lower_case_form = unescape_text(self._tokens[token_id])
        if not self._non_initial_counts[token_id] and form == _capitalize_word(lower_case_form):
            return lower_case_form
        return form


def _pack_id_pairs(high_ids: IdArray, low_ids: IdArray) -> NDArray[np.int64]:
    """Combine `high_ids` and `low_ids` elementwise into 64-bit keys."""
    return high_ids.astype(np.int64) << _ID_BITS | low_ids


def _find_majority_values(contexts: IdArray, values: IdArray) -> Iterator[tuple[int, int]]:
    """Yield (context, value) for each of `contexts` in which one of `values` has a majority.

    The arrays are parallel. A majority is over half, and at least `_MIN_MAJORITY_COUNT`.
    """
    pair_keys, pair_counts = np.unique(_pack_id_pairs(contexts, values), return_counts=True)
    _, context_indices = np.unique(pair_keys >> _ID_BITS, return_inverse=True)
    context_counts = np.bincount(context_indices, pair_counts)[context_indices]
    is_majority = (pair_counts >= _MIN_MAJORITY_COUNT) & (2 * pair_counts > context_counts)
    keys = pair_keys[is_majority]
    return zip((keys >> _ID_BITS).tolist(), (keys & _ID_MASK).tolist(), strict=True)


def _find_first_word_index(tokens: Sequence[str], source_surface_tokens: Sequence[str]) -> int:
    """Return the index in `tokens` that is sentence-initial: 1 after an opening mark, or else 0.

    A quoted word that also occurs in `source_surface_tokens` is cited, and gets no capital.
    """
    if len(tokens) < 2 or tokens[0] not in _SENTENCE_OPENING_MARKS:
        return 0
    return 0 if tokens[1] in map(get_surface_form, source_surface_tokens) else 1


def _capitalize_word(form: str, language: str = UNDETERMINED_LANGUAGE) -> str:
    """Capitalize `form` if it is a lower-case word; identifiers and other literals are kept."""
    if form.islower() and classify_token(form) is TokenType.WORD:
        return capitalize_first_letter(form, language)
    return form


def _needs_capital(token: str, source_surface_tokens: Sequence[str]) -> bool:
    """Return whether the source starts with a capital, and does not have `token` in lower case."""
    words = [form for form in map(get_surface_form, source_surface_tokens) if form.isalpha()]
    return bool(words) and words[0].istitle() and token not in words


def _find_source_forms(
    source_surface_tokens: Sequence[str], target_tokens: Sequence[str]
) -> dict[str, list[str]]:
    """Return the source forms, in order, of the `target_tokens` that keep their source case.

    A token qualifies if its case cannot result from the source language's capitalization rules:
    it is a literal, or has a capital after its first letter, or occurs in a Chinese or Japanese
    sentence and at most as often in the target as in the source.
    """
    source_tokens = list(map(to_model_token, source_surface_tokens))
    shared_tokens = set(target_tokens).intersection(source_tokens)
    is_shared = map(shared_tokens.__contains__, source_tokens)
    shared_surface_tokens = list(compress(source_surface_tokens, is_shared))
    kept_tokens = set(map(to_model_token, filter(_has_fixed_case, shared_surface_tokens)))
    if shared_tokens and TokenType.UNSPACED in map(
        classify_token, filterfalse(str.isascii, source_tokens)
    ):
        surplus_counts = Counter(filter(shared_tokens.__contains__, target_tokens))
        surplus_counts.subtract(map(to_model_token, shared_surface_tokens))
        kept_tokens.update(token for token, count in surplus_counts.items() if count <= 0)
    if not kept_tokens:
        return {}
    forms_by_token: dict[str, list[str]] = {token: [] for token in kept_tokens}
    for surface_token in shared_surface_tokens:
        if (token := to_model_token(surface_token)) in kept_tokens:
            forms_by_token[token].append(get_surface_form(surface_token))
    return forms_by_token


@lru_cache(maxsize=1 << 17)
def _has_fixed_case(surface_token: str) -> bool:
    """Return whether `surface_token` is a literal, or has a capital after its first letter."""
    tail = get_surface_form(surface_token)[1:]
    return (
        tail != tail.lower() or classify_token(to_model_token(surface_token)) is TokenType.LITERAL
    )
