"""The language labels of patent XML."""

from typing import NamedTuple

from hybridmt.formats.documents.xml_stream import XML_LANG, Element, iterate_self_and_ancestors
from hybridmt.text.languages import find_language_code, get_primary_language

_LANGUAGE_ATTRIBUTES = ("lang", "languageCode")
# The EPO gives the language of a title in the element before it.
_EPO_TITLE = "B542"
_EPO_TITLE_LANGUAGE = "B541"
_EPO_BIBLIOGRAPHY = "SDOBI"


class LanguageLabel(NamedTuple):
    """A language code in the attribute `attribute` of `element`, or if that is None in its text."""

    element: Element
    attribute: str | None

    @property
    def code(self) -> str:
        """The code as the document has it."""
        value = self.element.get(self.attribute) if self.attribute else self.element.text
        return str(value or "").strip()

    @property
    def language(self) -> str:
        """The primary language. Offices also use the country codes "CN" and "JP" for theirs."""
        return find_language_code(self.code) or get_primary_language(self.code)

    def set_language(self, language: str) -> None:
        """Replace the code by `language`. The offices' schemas allow a region only in xml:lang."""
        if self.attribute == XML_LANG:
            code = language.replace("_", "-")
        else:
            code = get_primary_language(language)
            code = code.upper() if self.code.isupper() else code
        if self.attribute:
            self.element.set(self.attribute, code)
        else:
            self.element.text = code


def list_language_labels(element: Element) -> list[LanguageLabel]:
    """Return the nonempty labels of `element` itself."""
    labels = [
        LanguageLabel(element, attribute)
        for attribute in element.attrib
        if attribute.rpartition("}")[2] in _LANGUAGE_ATTRIBUTES
    ]
    if element.tag == _EPO_TITLE:
        sibling = next(element.itersiblings("*", preceding=True), None)
        if sibling is not None and sibling.tag == _EPO_TITLE_LANGUAGE:
            labels.append(LanguageLabel(sibling, None))
    return [label for label in labels if label.code]


def find_effective_labels(element: Element) -> list[LanguageLabel]:
    """Return the labels of `element`, or else of its nearest ancestor that has any."""
    return next(filter(None, map(list_language_labels, iterate_self_and_ancestors(element))), [])


def update_labels(element: Element, source_language: str, target_language: str) -> None:
    """Change `source_language` to `target_language` in the labels of `element` and its ancestors.

    The label of the EPO's bibliographic data stays, since it does not apply to the titles.
    """
    for ancestor in iterate_self_and_ancestors(element):
        if ancestor.tag != _EPO_BIBLIOGRAPHY:
            for label in list_language_labels(ancestor):
                if label.language == get_primary_language(source_language):
                    label.set_language(target_language)
