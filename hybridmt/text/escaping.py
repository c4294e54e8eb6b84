"""Moses's entity escaping, and the rules that apply it to pretokenized text.

`escape_text` is unconditional. Pretokenized text may already be escaped, so the `*_token` functions
change a token only if the program that reads it would take it for syntax.
"""

import re

_ENTITY_BY_CHARACTER = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}
_ESCAPE_TABLE = str.maketrans(_ENTITY_BY_CHARACTER)
_CHARACTER_BY_ENTITY = {entity: character for character, entity in _ENTITY_BY_CHARACTER.items()}
_ENTITY = re.compile("|".join(_CHARACTER_BY_ENTITY))
_RESERVED_TOKEN = re.compile(r"\[.*\]|</?s>|<unk>|<UNK>")
_MARKUP_SYNTAX = re.compile(r"[<>|]|^\[(?=.*\]$)")


def escape_text(text: str) -> str:
    """Replace each character of `text` that is special to Moses with its entity."""
    return text if text.isalnum() else text.translate(_ESCAPE_TABLE)


def unescape_text(text: str) -> str:
    """Replace each of Moses's entities in `text` with its character."""
    if "&" not in text:
        return text
    return _ENTITY.sub(lambda match: _CHARACTER_BY_ENTITY[match[0]], text)


def escape_reserved_token(token: str) -> str:
    """Escape `token` if a phrase table or a language model would read it as syntax.

    This applies to a token that contains the factor separator `|`, to a non-terminal such as `[X]`,
    and to `<s>`, `</s>`, `<unk>` and `<UNK>`. Existing entities are not escaped again.
    """
    if "|" in token or (token[:1] in "<[" and _RESERVED_TOKEN.fullmatch(token)):
        return escape_text(unescape_text(token))
    return token


def escape_markup_token(token: str) -> str:
    """Escape `token` if Moses's XML input parser would read a tag, factor or non-terminal in it.

    Existing entities are not escaped again.
    """
    if _MARKUP_SYNTAX.search(token):
        return escape_text(unescape_text(token))
    return token


def escape_model_token(token: str) -> str:
    """Return `token` as spelled by a model that was trained on escaped, pretokenized text.

    Angle brackets are always escaped, and then `escape_reserved_token` applies. Unlike in
    `escape_markup_token`, an angle bracket does not cause other characters to be escaped.
    """
    return escape_reserved_token(token.replace("<", "&lt;").replace(">", "&gt;"))
