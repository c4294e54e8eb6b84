"""The standard character entities, which documents use without including their declarations."""

import re
from functools import cache
from html.entities import html5
from typing import Any

from lxml import etree

_PARAMETER_ENTITY_PATTERN = re.compile(rb"<!ENTITY\s+%")
_PREDEFINED_ENTITIES = ("lt", "gt", "amp", "quot", "apos")
# The entity set ISOgrk1 of ISO 8879, which HTML lacks, in the order of Unicode.
_GREEK_PREFIXES = "a b g d e z ee th i k l m n x o p r sf s t u ph kh ps oh".split()
_GREEK_LETTERS = {f"{prefix}gr": chr(ord("α") + i) for i, prefix in enumerate(_GREEK_PREFIXES)}

STANDARD_ENTITIES = {
    **{name[:-1]: text for name, text in html5.items() if name.endswith(";")},
    **_GREEK_LETTERS,
    **{f"{name[:-2].upper()}gr": letter.upper() for name, letter in _GREEK_LETTERS.items()},
}
"""The text of each entity of HTML and ISOgrk1, by name."""


@cache
def _format_declarations() -> str:
    return "".join(
        f'<!ENTITY {name} "{"".join(f"&#38;#{ord(character)};" for character in text)}">'
        for name, text in STANDARD_ENTITIES.items()
        if name not in _PREDEFINED_ENTITIES
    )


class StandardEntityResolver(etree.Resolver):  # type: ignore[misc]
    """Stands in for every external DTD, so that the parser opens neither a file nor a URL.

    Without a declaration, libxml2 silently drops an entity reference from an attribute value.
    """

    _has_parameter_entities = False

    def inspect_prolog(self, block: bytes) -> None:
        """Note whether `block`, in UTF-8 or UTF-16, declares a parameter entity."""
        if _PARAMETER_ENTITY_PATTERN.search(block.replace(b"\0", b"")):
            self._has_parameter_entities = True

    def resolve(self, url: str, public_id: str, context: Any) -> Any:
        """Return the declarations of `STANDARD_ENTITIES`, whatever `url` and `public_id` are.

        With parameter entities it returns none, since they would become part of the document.
        """
        declarations = " " if self._has_parameter_entities else _format_declarations()
        return self.resolve_string(declarations, context)
