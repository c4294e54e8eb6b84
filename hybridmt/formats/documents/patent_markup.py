"""Conversion of the USPTO's peculiar inline markup to ordinary mixed content, and back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from lxml import etree

from hybridmt.formats.documents.xml_entities import STANDARD_ENTITIES
from hybridmt.formats.documents.xml_inline import clear_content
from hybridmt.formats.documents.xml_stream import Element

_TEXT_WRAPPER = "PDAT"
_TEXT_WRAPPER_CHILDREN = ("CUSTOM-CHARACTER", "DEL-S", "DEL-E", "INS-S", "INS-E")
_FORMULA_INSTRUCTION = "in-line-formulae"
_FORMULA_WRAPPER = "{urn:hybridmt}inline-formula"

_Content = Element
"""A child node, or a text."""


@contextmanager
def simplify_markup(
    root: Element, blocks: Sequence[Element], is_inline: Callable[[Element], bool]
) -> Iterator[None]:
    """Give the `blocks` of `root`, and their descendants that satisfy `is_inline`, plain content.

    Standard character entities become characters for good. Only within the context, the `PDAT`
    element that ST.32 puts around all text is absent, and an element encloses each formula that
    processing instructions delimit.
    """
    entities = _find_character_entities(root)
    wrapped_blocks = []
    for block in blocks:
        elements = _iterate_inline_elements(block, is_inline)
        has_text_wrappers = any(element.tag == _TEXT_WRAPPER for element in elements)
        if has_text_wrappers:
            wrapped_blocks.append(block)
        for element in _iterate_inline_elements(block, is_inline):
            if has_text_wrappers:
                _unwrap_text(element)
            _wrap_formulae(element)
            _expand_entities(element, entities)
    yield
    etree.strip_tags(root, _FORMULA_WRAPPER)
    for block in wrapped_blocks:
        for element in list(_iterate_inline_elements(block, is_inline)):
            _wrap_text(element)


def _iterate_inline_elements(
    element: Element, is_inline: Callable[[Element], bool]
) -> Iterator[Element]:
    """Yield `element`, which the caller may modify, and then its inline descendants."""
    yield element
    for child in list(element.iterchildren(etree.Element)):
        if is_inline(child):
            yield from _iterate_inline_elements(child, is_inline)


def _find_character_entities(root: Element) -> dict[str, str]:
    """Return the standard entities by name, except those that the document of `root` redefines."""
    subset = root.getroottree().docinfo.internalDTD
    redefined_names = {
        entity.name
        for entity in (subset.iterentities() if subset is not None else ())
        if entity.content != STANDARD_ENTITIES.get(entity.name)
    }
    return {name: text for name, text in STANDARD_ENTITIES.items() if name not in redefined_names}


def _list_content(element: Element) -> list[_Content]:
    """Return the nonempty texts and the child nodes of `element`, in document order."""
    content = [element.text]
    for child in element:
        content += [child, child.tail]
    return [item for item in content if item is not None and item != ""]


def _set_content(element: Element, content: Sequence[_Content]) -> None:
    """Replace the content of `element` by the texts and nodes in `content`."""
    clear_content(element)
    node = None
    for is_text, items in groupby(content, key=lambda item: isinstance(item, str)):
        if not is_text:
            for node in items:
                node.tail = None
                element.append(node)
        elif node is None:
            element.text = "".join(items)
        else:
            node.tail = "".join(items)


def _expand_entities(element: Element, entities: dict[str, str]) -> None:
    if next(element.iterchildren(etree.Entity), None) is not None:
        content = [
            entities.get(item.name, item) if _has_tag(item, etree.Entity) else item
            for item in _list_content(element)
        ]
        _set_content(element, content)


def _unwrap_text(element: Element) -> None:
    """Replace each `PDAT` child of `element` by its content, and drop the indentation around it."""
    content = []
    for item in _list_content(element):
        if _has_tag(item, _TEXT_WRAPPER):
            content += _list_content(item) or [item]
        elif not (isinstance(item, str) and item.isspace()):
            content.append(item)
    _set_content(element, content)


def _wrap_text(element: Element) -> None:
    """Put each stretch of the text of `element` into a `PDAT` element."""

    def is_text(item: _Content) -> bool:
        return isinstance(item, str) or item.tag in (etree.Entity, *_TEXT_WRAPPER_CHILDREN)

    content: list[_Content] = []
    for needs_wrapper, group in groupby(_list_content(element), key=is_text):
        items = list(group)
        content += [_create_wrapper(_TEXT_WRAPPER, items)] if needs_wrapper else items
    _set_content(element, content)


def _wrap_formulae(element: Element) -> None:
    """Put each pair of formula instructions in `element`, and their content, into an element."""
    if next(element.iterchildren(etree.PI), None) is None:
        return
    content: list[_Content] = []
    start_index = None
    for item in _list_content(element):
        content.append(item)
        if _has_tag(item, etree.PI) and item.target == _FORMULA_INSTRUCTION:
            if item.get("end") == "lead":
                start_index = len(content) - 1
            elif start_index is not None:
                content[start_index:] = [_create_wrapper(_FORMULA_WRAPPER, content[start_index:])]
                start_index = None
    _set_content(element, content)


def _create_wrapper(tag: str, content: Sequence[_Content]) -> Element:
    wrapper = etree.Element(tag)
    _set_content(wrapper, content)
    return wrapper


def _has_tag(item: _Content, tag: object) -> bool:
    return not isinstance(item, str) and item.tag == tag
