"""Text processors, which convert lines to model tokens and model tokens back to text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import Any, Protocol

from hybridmt.text.casing import CasingModel
from hybridmt.text.characters import normalize_text
from hybridmt.text.corpus import Corpus
from hybridmt.text.escaping import escape_model_token, escape_text, unescape_text
from hybridmt.text.languages import UNDETERMINED_LANGUAGE
from hybridmt.text.spacing import SpacingModel
from hybridmt.text.tokenizer import (
    SPACE_MARKER,
    Tokenizer,
    get_surface_form,
    join_surface_tokens,
    to_model_token,
)

_MAX_SPACING_SAMPLE_SENTENCES = 20_000
_get_tokenizer = cache(Tokenizer)


@dataclass(frozen=True)
class TokenizedSentence:
    """A sentence as two parallel lists of tokens."""

    tokens: list[str]
    """The tokens in the model's spelling."""
    surface_tokens: list[str]
    """The tokens as in the input, each prefixed with `SPACE_MARKER` if a space preceded it."""


class TextProcessor(Protocol):
    """The preprocessing and postprocessing of one model."""

    @property
    def source_language(self) -> str:
        """The source language code, which is "und" (undetermined) for pretokenized text."""

    @property
    def target_language(self) -> str:
        """The target language code, which is "und" (undetermined) for pretokenized text."""

    def tokenize_source(self, line: str) -> TokenizedSentence:
        """Tokenize a `line` of the source language."""

    def tokenize_target(self, line: str) -> TokenizedSentence:
        """Tokenize a `line` of the target language."""

    def normalize_token(self, token: str) -> str:
        """Convert a `token` of tokenized, escaped text to the model's spelling."""

    def restore_surface_tokens(
        self,
        tokens: Sequence[str],
        source: TokenizedSentence,
        copied_tokens: Mapping[int, str],
        *,
        is_continuation: bool = False,
    ) -> list[str]:
        """Return a surface token for each of the target `tokens`, a translation of `source`.

        `copied_tokens` maps a target index to the source surface token that was copied there. If
        `is_continuation`, the tokens continue a sentence, so the first is not sentence-initial.
        """

    def detokenize_phrase(self, tokens: Sequence[str]) -> str:
        """Return the text of the target phrase `tokens`, as it would appear inside a sentence."""


class RawTextProcessor:
    """The `TextProcessor` for raw text, whose model tokens are lower-case and escaped.

    `languages` holds the source and target language codes. `casing` and `spacing` model the target
    language.
    """

    def __init__(
        self, languages: Sequence[str], casing: CasingModel, spacing: SpacingModel
    ) -> None:
        self.source_language, self.target_language = languages
        self._casing = casing
        self._spacing = spacing
        self._detokenize_cached = lru_cache(maxsize=1 << 15)(self._detokenize_uncached)

    def to_json(self) -> dict[str, Any]:
        """Return the format-1 record that `load_text_processor` reads."""
        return {
            "languages": [self.source_language, self.target_language],
            "casing": self._casing.to_json(),
            "spacing": self._spacing.to_json(),
        }

    def tokenize_source(self, line: str) -> TokenizedSentence:
        """Tokenize `line` with the source language's tokenizer."""
        return _tokenize_raw_line(line, self.source_language)

    def tokenize_target(self, line: str) -> TokenizedSentence:
        """Tokenize `line` with the target language's tokenizer."""
        return _tokenize_raw_line(line, self.target_language)

    def normalize_token(self, token: str) -> str:
        """Return `token`, which may already be escaped, in lower case and escaped once."""
        return to_model_token(unescape_text(token))

    def restore_surface_tokens(
        self,
        tokens: Sequence[str],
        source: TokenizedSentence,
        copied_tokens: Mapping[int, str],
        *,
        is_continuation: bool = False,
    ) -> list[str]:
        """Restore the case and spacing of `tokens`, using `source` and `copied_tokens`."""
        forms = self._casing.restore_case(
            tokens,
            source.surface_tokens,
            copied_tokens,
            language=self.target_language,
            is_continuation=is_continuation,
        )
        space_flags = self._spacing.predict_spaces(
            tokens, source.surface_tokens, self.target_language
        )
        return [
            SPACE_MARKER + form if has_space else form
            for has_space, form in zip(space_flags, forms, strict=True)
        ]

    def detokenize_phrase(self, tokens: Sequence[str]) -> str:
        """Return the text of `tokens`, without sentence-initial capitalization."""
        return self._detokenize_cached(tuple(tokens))

    def _detokenize_uncached(self, tokens: tuple[str, ...]) -> str:
        if len(tokens) == 1 and (form := self._casing.get_isolated_form(tokens[0])):
            return form
        # The leading comma is the left context of the first token.
        surface_tokens = self.restore_surface_tokens([",", *tokens], TokenizedSentence([], []), {})
        return join_surface_tokens(surface_tokens[1:])


@dataclass(frozen=True)
class PretokenizedTextProcessor:
    """The `TextProcessor` for pretokenized text, whose case and escaping are preserved."""

    is_escaped: bool
    """Whether the user's text already has Moses's entities."""
    source_language = UNDETERMINED_LANGUAGE
    target_language = UNDETERMINED_LANGUAGE

    def to_json(self) -> dict[str, Any]:
        """Return the format-1 record that `load_text_processor` reads."""
        return {"escaped": self.is_escaped}

    def tokenize_source(self, line: str) -> TokenizedSentence:
        """Split `line` at whitespace."""
        words = normalize_text(line).split()
        return TokenizedSentence(
            [self.to_model_token(word) for word in words], [SPACE_MARKER + word for word in words]
        )

    def tokenize_target(self, line: str) -> TokenizedSentence:
        """Split `line` at whitespace."""
        return self.tokenize_source(line)

    def to_model_token(self, word: str) -> str:
        """Convert a `word` of the user's text, escaped or not, to the model's spelling."""
        return escape_model_token(word) if self.is_escaped else escape_text(word)

    def normalize_token(self, token: str) -> str:
        """Escape any syntax that remains in the escaped `token`."""
        return escape_model_token(token)

    def restore_surface_tokens(
        self,
        tokens: Sequence[str],
        source: TokenizedSentence,
        copied_tokens: Mapping[int, str],
        *,
        is_continuation: bool = False,
    ) -> list[str]:
        """Return `tokens`, space-separated and escaped like the user's text.

        A token that occurs in `source` takes its spelling there, so `copied_tokens` is not needed.
        """
        source_forms = map(get_surface_form, source.surface_tokens)
        form_by_token = dict(zip(source.tokens, source_forms, strict=True))
        surface_tokens = []
        for token in tokens:
            default_form = token if self.is_escaped else unescape_text(token)
            surface_tokens.append(SPACE_MARKER + form_by_token.get(token, default_form))
        return surface_tokens

    def detokenize_phrase(self, tokens: Sequence[str]) -> str:
        """Join `tokens` with spaces, escaped like the user's text."""
        surface_tokens = self.restore_surface_tokens(tokens, TokenizedSentence([], []), {})
        return join_surface_tokens(surface_tokens)


def load_text_processor(record: Mapping[str, Any]) -> TextProcessor:
    """Build the text processor whose `to_json` returned `record`, the content of codec.json.

    Raises `KeyError` or `TypeError` if a key is missing or a value has the wrong type.
    """
    if "escaped" in record:
        return PretokenizedTextProcessor(record["escaped"])
    return RawTextProcessor(
        record["languages"],
        CasingModel.from_json(record["casing"]),
        SpacingModel.from_json(record["spacing"]),
    )


def tokenize_block(language: str, lines: Iterable[str]) -> str:
    """Tokenize raw `lines` of `language` into lines of space-separated surface tokens."""
    tokenize_line = _get_tokenizer(language).tokenize_line
    return "".join(" ".join(tokenize_line(line)) + "\n" for line in lines)


def train_surface_models(surface_corpus: Corpus) -> tuple[CasingModel, SpacingModel]:
    """Estimate casing from all of `surface_corpus`, and spacing from an evenly spaced sample."""
    stride = len(surface_corpus) // _MAX_SPACING_SAMPLE_SENTENCES + 1
    sample = islice(surface_corpus, 0, None, stride)
    return CasingModel.from_corpus(surface_corpus), SpacingModel.from_sentences(sample)


def _tokenize_raw_line(line: str, language: str) -> TokenizedSentence:
    surface_tokens = _get_tokenizer(language).tokenize_line(line)
    return TokenizedSentence(list(map(to_model_token, surface_tokens)), surface_tokens)
