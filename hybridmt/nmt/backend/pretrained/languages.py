"""Tells each family of public models which languages to translate between."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from babel import Locale
from langcodes import closest_supported_match, tag_is_valid

from hybridmt.errors import InputError
from hybridmt.nmt.backend.pretrained.tokenizer import SequenceFraming
from hybridmt.text.languages import get_primary_language

_MARIAN_CODE = re.compile(r">>(\w+)<<")
_M2M100_CODE = re.compile(r"__([a-z]{2,3})__")
_NLLB_OR_MBART_CODE = re.compile(r"([a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2})")
_MAX_LANGUAGE_DISTANCE = 10
"""In CLDR's language matching: regional variants are closer than this, other languages are not."""


def frame_sequences(
    name: str, config: Any, tokenizer: Any, languages: Sequence[str]
) -> SequenceFraming:
    """Return the tokens that make the model `name` translate between `languages`.

    `config` and `tokenizer` are Hugging Face's. Raises `InputError` if the model lacks a language.
    """
    source, target = languages
    vocabulary = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})
    eos_id = tokenizer.eos_token_id
    prefix, suffix = [], [eos_id]
    if config.model_type == "t5":
        instruction = _write_t5_instruction(name, config, languages)
        prefix = tokenizer(instruction, add_special_tokens=False)["input_ids"]
        decoder_prefix = [tokenizer.pad_token_id]
    elif config.model_type == "marian":
        _require_marian_languages(name, tokenizer, languages)
        decoder_prefix = [config.decoder_start_token_id]
        if any(map(_MARIAN_CODE.fullmatch, vocabulary)):
            prefix = [vocabulary[_find_language_token(name, target, vocabulary, _MARIAN_CODE)]]
    else:
        is_m2m100 = any(map(_M2M100_CODE.fullmatch, vocabulary))
        pattern = _M2M100_CODE if is_m2m100 else _NLLB_OR_MBART_CODE
        source_id, target_id = (
            vocabulary[_find_language_token(name, language, vocabulary, pattern)]
            for language in (source, target)
        )
        if type(tokenizer).__name__ == "MBartTokenizer":  # mBART-25, unlike mBART-50
            suffix, decoder_prefix = [eos_id, source_id], [target_id]
        else:
            prefix, decoder_prefix = [source_id], [eos_id, target_id]
    return SequenceFraming(prefix, suffix, decoder_prefix, config.vocab_size)


def _write_t5_instruction(name: str, config: Any, languages: Sequence[str]) -> str:
    """Return T5's prefix for `languages`. A model that lists its tasks must list that one."""
    codes = list(map(get_primary_language, languages))
    tasks = getattr(config, "task_specific_params", None) or {}
    pairs = [task.removeprefix("translation_") for task in tasks if task.startswith("translation_")]
    # Instruction-tuned models, which have gated layers, inherit that list but know more pairs.
    if pairs and "_to_".join(codes) not in pairs and not config.is_gated_act:
        known_pairs = ", ".join(pair.replace("_to_", "-") for pair in pairs)
        raise InputError(f"--base {name} translates {known_pairs}, but not {'-'.join(codes)}")
    language_names = Locale("en").languages
    for code in codes:
        if code not in language_names:
            raise InputError(f"there is no language {code!r} to ask {name} for; correct --langs")
    return f"translate {language_names[codes[0]]} to {language_names[codes[1]]}:"


def _require_marian_languages(name: str, tokenizer: Any, languages: Sequence[str]) -> None:
    """Raise `InputError` if the Marian `tokenizer` names a single language other than ours."""
    for language, declared_code in zip(
        languages, (tokenizer.source_lang, tokenizer.target_lang), strict=True
    ):
        # A longer code may be that of a group of languages.
        is_single_language = declared_code and len(declared_code) == 2
        if is_single_language and declared_code != get_primary_language(language):
            raise InputError(
                f"--base {name} translates {tokenizer.source_lang}-{tokenizer.target_lang}, but"
                f" not {'-'.join(languages)}"
            )


def _find_language_token(
    name: str, language: str, tokens: Iterable[str], pattern: re.Pattern[str]
) -> str:
    """Return the one of `tokens` whose code, the group of `pattern`, is closest to `language`."""
    tokens_by_code = {}
    for match in filter(None, map(pattern.fullmatch, sorted(tokens))):
        # mBART's regions, as in en_XX, are arbitrary.
        tokens_by_code[re.sub(r"_[A-Z]{2}$", "", match[1]).replace("_", "-")] = match[0]
    codes = list(filter(tag_is_valid, tokens_by_code))
    code = closest_supported_match(language.replace("_", "-"), codes, _MAX_LANGUAGE_DISTANCE)
    if code is None:
        raise InputError(f"--base {name} has no language {language!r}; choose another base")
    return tokens_by_code[code]
