"""Selection of elements by a user's XPath expression."""

import re

from lxml import etree

from hybridmt.errors import InputError
from hybridmt.formats.documents.xml_stream import Element, get_local_name

_DEFAULT_NAMESPACE_PREFIX = "_"
_NAMES_ONLY_PATTERN = re.compile(r"(?:[\w/|*\s-]|(?<!:):(?!:)|(?<=\w)\.(?=\w))+")
_TOKEN_PATTERN = re.compile(
    r"""
    '[^']*' | "[^"]*"                             # string literal
    | (?:@|attribute::)[\w.:-]+                   # attribute
    | (?<=[\w\])'"*]\s)(?:and|or|div|mod)\b       # operator
    | [\w.-]+:(?!:)[\w.*-]+                       # name with a prefix
    | [^\W\d][\w.-]*(?=\s*(?:\(|::))              # function or axis
    | (?P<unprefixed_name>[^\W\d][\w.-]*)
    """,
    re.VERBOSE,
)


def is_streamable(xpath: str) -> bool:
    """Return whether `xpath` has only element names, so that a partial tree can evaluate it."""
    return bool(_NAMES_ONLY_PATTERN.fullmatch(xpath))


def select_elements(xpath: str, root: Element) -> list[Element]:
    """Return the elements that `xpath` selects in the tree of `root`.

    Prefixes are those that `root` declares, and a name without one is in its default namespace.
    Raises `InputError` if `xpath` is invalid or selects anything but elements.
    """
    namespaces = {prefix or _DEFAULT_NAMESPACE_PREFIX: uri for prefix, uri in root.nsmap.items()}
    expression = _TOKEN_PATTERN.sub(_add_default_prefix, xpath) if None in root.nsmap else xpath
    try:
        nodes = root.xpath(expression, namespaces=namespaces)
    except etree.XPathError as error:
        raise InputError(f"the XPath {xpath!r} cannot be evaluated: {error}") from None
    if isinstance(nodes, list) and all(
        etree.iselement(node) and get_local_name(node) for node in nodes
    ):
        return nodes
    raise InputError(f"the XPath {xpath!r} must select elements, not text or attributes")


def _add_default_prefix(token: re.Match[str]) -> str:
    if token["unprefixed_name"]:
        return f"{_DEFAULT_NAMESPACE_PREFIX}:{token[0]}"
    return token[0]
