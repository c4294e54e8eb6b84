"""Incremental reading and rewriting of XML. No external entity or DTD is ever opened.

A unit is an element that a format processes as a whole, such as a TMX `<tu>`.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from secrets import token_hex
from typing import Any

from lxml import etree

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import DocumentSource, get_source_name, read_source_blocks
from hybridmt.formats.documents.xml_entities import StandardEntityResolver

Element = Any
"""An lxml element, comment, processing instruction or entity reference."""

UnitSelector = Callable[[Element], Sequence[Element]]
"""Returns the units under a root element, in document order. The tree may be incomplete."""

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

_BLOCK_BYTES = 1 << 18
_MAX_BATCH_BYTES = 8 << 20
_MAX_BUFFERED_BYTES = 128 << 20
_MAX_BUFFERED_TAGS = 3_000_000
_MAX_DEPTH = 256
# A text of over 10 MB, such as the original file within an SDLXLIFF file, needs `huge_tree`. In
# earlier versions of libxml2, that option also disables the limit on entity expansion.
_HAS_AMPLIFICATION_LIMIT = etree.LIBXML_VERSION >= (2, 12)
_UNDECLARED_ENTITY_PATTERN = re.compile(r"Entity '(.+)' not defined")
# libxml2 suggests parser options, which a user cannot set.
_PARSER_OPTION_HINT_PATTERN = re.compile(r", (?:use|try|see) (?:XML_PARSE_HUGE|xmlCtxt)[^,]*")


def get_local_name(element: Element) -> str:
    """Return the name of `element` without its namespace; empty if it is not a true element."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def qualify_name(element: Element, name: str) -> str:
    """Return `name` in the namespace of `element`, since extensions reuse a format's names."""
    namespace: str = element.tag.removesuffix(get_local_name(element))
    return namespace + name


def iterate_self_and_ancestors(element: Element) -> Iterator[Element]:
    """Yield `element` and then its ancestors, up to the root."""
    return chain([element], element.iterancestors())


def get_inherited_attribute(element: Element, attribute: str) -> str | None:
    """Return the value of `attribute` on `element` or on its nearest ancestor that has it."""
    for ancestor in iterate_self_and_ancestors(element):
        value: str | None = ancestor.get(attribute)
        if value is not None:
            return value
    return None


def is_translation_disabled(element: Element) -> bool:
    """Return whether `element` has or inherits the attribute `translate="no"`."""
    return get_inherited_attribute(element, "translate") == "no"


class XmlStreamReader:
    """Parses `source` in blocks, yields its completed units, and frees those already yielded.

    With `keep_entities`, entity references remain nodes; otherwise internal entities are expanded.
    With `single_batch`, the whole document is parsed before any unit is selected. Otherwise, a
    batch has at least `batch_bytes` of XML, up to a limit that bounds the memory.
    """

    def __init__(
        self,
        source: DocumentSource,
        *,
        keep_entities: bool = False,
        single_batch: bool = False,
        batch_bytes: int = 0,
    ) -> None:
        self.source_name = get_source_name(source)
        self.root: Element = None
        self.is_complete = False
        self._batch_bytes = min(batch_bytes, _MAX_BATCH_BYTES)
        self._open_elements: list[Element] = []
        self._parsed_blocks = self._parse_blocks(source)
        self._is_closed = False
        self._single_batch = single_batch
        self._parser = etree.XMLPullParser(
            ("start", "end"),
            resolve_entities=False if keep_entities else "internal",
            strip_cdata=False,
            no_network=True,
            load_dtd=keep_entities,
            huge_tree=_HAS_AMPLIFICATION_LIMIT,
        )
        self._resolver = StandardEntityResolver()
        self._parser.resolvers.add(self._resolver)

    @contextmanager
    def annotate_errors(self) -> Iterator[None]:
        """Re-raise a syntax error or `InputError` as an `InputError` that names the source."""
        try:
            yield
        except etree.XMLSyntaxError as error:
            cause = _PARSER_OPTION_HINT_PATTERN.sub("", error.msg).replace("\n", "")
            raise InputError(f"{self.source_name} cannot be read as XML: {cause}") from None
        except InputError as error:
            raise InputError(f"{self.source_name}: {error}") from None

    def read_root(self) -> Element:
        """Return the root element, parsing no more than is needed. `read_batches` can follow."""
        blocks = []
        while self.root is None and (block := next(self._parsed_blocks, None)) is not None:
            blocks.append(block)
        self._parsed_blocks = chain(blocks, self._parsed_blocks)
        if self.root is None:
            self._close_parser()
        return self.root

    def read_batches(self, select_units: UnitSelector) -> Iterator[list[Element]]:
        """Yield batches of the completed units that `select_units` finds, in document order.

        A nested unit is in the same batch as the unit that contains it. The last batch may be
        empty, and `is_complete` is true when it is yielded.
        """
        open_elements = self._open_elements
        last_unit = None
        buffered_bytes = buffered_tags = searched_bytes = 0
        for block in self._parsed_blocks:
            buffered_bytes += len(block)
            buffered_tags += block.count(b"<")
            if buffered_bytes > _MAX_BUFFERED_BYTES or buffered_tags > _MAX_BUFFERED_TAGS:
                raise InputError(
                    f"{self.source_name}: over {_MAX_BUFFERED_BYTES >> 20} MB or"
                    f" {_MAX_BUFFERED_TAGS:,} tags would have to be held in memory at once; split"
                    " the file, or select smaller elements by name with --xpath"
                )
            # A search scans the whole buffered tree. After one that finds nothing, the buffer must
            # double before the next, which keeps the total time linear.
            min_bytes = max(2 * searched_bytes, self._batch_bytes)
            if self._single_batch or not open_elements or buffered_bytes < min_bytes:
                continue
            with self.annotate_errors():
                units = _filter_completed_units(select_units(self.root), open_elements, last_unit)
            searched_bytes = buffered_bytes
            if units:
                yield units
                last_unit = _find_last_outermost_unit(units)
                _remove_preceding_nodes(last_unit)
                buffered_bytes = buffered_tags = searched_bytes = 0
        self._close_parser()
        with self.annotate_errors():
            units = _filter_completed_units(select_units(self.root), [], last_unit)
        self.is_complete = True
        yield units

    def _parse_blocks(self, source: DocumentSource) -> Iterator[bytes]:
        """Feed each block of `source` to the parser, update the open elements, and yield it."""
        open_elements = self._open_elements
        for block in read_source_blocks(source, _BLOCK_BYTES):
            if self.root is None:
                self._resolver.inspect_prolog(block)
            with self.annotate_errors():
                self._parser.feed(block)
                self._require_attribute_entities(block)
            # lxml does not raise an undeclared entity when it keeps references, but stops parsing.
            for error in self._parser.feed_error_log.filter_from_fatals():
                raise InputError(
                    f"{self.source_name} cannot be read as XML: {error.message}, line {error.line}"
                )
            for event, element in self._parser.read_events():
                if event == "end":
                    open_elements.pop()
                    continue
                open_elements.append(element)
                if len(open_elements) > _MAX_DEPTH:
                    raise InputError(
                        f"{self.source_name}, line {element.sourceline}: elements are nested"
                        f" beyond the maximum depth of {_MAX_DEPTH}"
                    )
                if self.root is None:
                    self.root = element
            yield block

    def _require_attribute_entities(self, block: bytes) -> None:
        """Raise `InputError` if the parser dropped an undeclared entity from a value in `block`."""
        messages = "\n".join(entry.message for entry in self._parser.feed_error_log)
        for name in set(_UNDECLARED_ENTITY_PATTERN.findall(messages)):
            reference = re.escape(f"&{name};".encode())
            if re.search(rb"""=\s*+(?:"[^"<>]*?|'[^'<>]*?)%b[^<>]*+>""" % reference, block):
                raise InputError(
                    f"an attribute has the undeclared entity &{name};, which would be lost; declare"
                    " it in the document's DOCTYPE, or replace it by its text"
                )

    def _close_parser(self) -> None:
        """Finish parsing, unless that is already done. Raises `InputError` for incomplete XML."""
        if not self._is_closed:
            with self.annotate_errors():
                self.root = self._parser.close()
            self._is_closed = True


def _find_last_outermost_unit(units: Sequence[Element]) -> Element:
    """Return the last of `units` that is not nested in another of them."""
    unit_set = set(units)
    enclosing_units = [
        element for element in iterate_self_and_ancestors(units[-1]) if element in unit_set
    ]
    return enclosing_units[-1]


def _filter_completed_units(
    units: Sequence[Element], open_elements: list[Element], last_unit: Element
) -> list[Element]:
    """Return `units` without those in or under an open unit or the already yielded `last_unit`."""
    excluded_units = (set(open_elements) & set(units)) | {last_unit}
    return [unit for unit in units if excluded_units.isdisjoint(iterate_self_and_ancestors(unit))]


def _remove_preceding_nodes(element: Element) -> None:
    """Remove the preceding siblings of `element` and of its ancestors, to free their memory."""
    for ancestor in iterate_self_and_ancestors(element):
        parent = ancestor.getparent()
        while parent is not None and ancestor.getprevious() is not None:
            del parent[0]


def rewrite_units(
    reader: XmlStreamReader,
    select_units: UnitSelector,
    modify_units: Callable[[list[Element]], None],
    output: io.BufferedIOBase,
) -> None:
    """Write the document of `reader` to `output` in UTF-8, after `modify_units` edits each batch.

    `select_units` finds the units. For each batch the whole remaining tree is serialized, so that
    lxml declares every namespace correctly. A unique processing instruction marks the end of the
    batch, and only the bytes between the previous marker and this one are written.
    """
    previous_marker = b""
    for units in reader.read_batches(select_units):
        modify_units(units)
        marker_node = etree.PI("bookmark", token_hex(16))
        if not reader.is_complete:
            _find_last_outermost_unit(units).append(marker_node)
        tree = reader.root.getroottree()
        standalone = tree.docinfo.standalone or None
        data = etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=standalone)
        start = data.index(previous_marker) + len(previous_marker)
        if reader.is_complete:
            output.write(data[start:] + b"\n")
        else:
            previous_marker = etree.tostring(marker_node)
            output.write(data[start : data.index(previous_marker)])
