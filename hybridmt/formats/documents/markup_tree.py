"""Nests tokens into elements, with the end tags that HTML implies."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from hybridmt.errors import InputError
from hybridmt.formats.documents.markup_tokens import Token, TokenKind
from hybridmt.text.spans import Span

MARKDOWN_BLOCK = "#block"
MARKDOWN_IMAGE = "#image"
MARKDOWN_LINK = "#link"

CODE_ELEMENTS = frozenset(
    "code iframe kbd listing math noembed plaintext pre rp rt samp script style svg textarea tt"
    " var xmp".split()
)
"""The elements whose content is not translated by default."""

# Inline elements that move as a whole. Their content is no part of the surrounding sentence.
_EMBEDDED_ELEMENTS = frozenset(
    f"{MARKDOWN_IMAGE} audio canvas datalist object script select style svg video".split()
)
_BLOCK_ELEMENTS = frozenset(
    f"""{MARKDOWN_BLOCK} address article aside base blockquote body caption center col colgroup dd
    details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4
    h5 h6 head header hgroup hr html legend li link listing main menu meta nav noframes noscript ol
    optgroup option p plaintext pre search section summary table tbody td template tfoot th thead
    title tr ul xmp""".split()
)
_PARAGRAPH_CONTENT = frozenset("base link meta noscript optgroup option template title".split())
_TABLE_SECTIONS = {"tbody", "tfoot", "thead"}
_TABLE_CELLS = {"caption", "colgroup", "td", "th"}
_TABLE_ELEMENTS = {"table", "tr", *_TABLE_SECTIONS, *_TABLE_CELLS}
# For a start tag: the open elements that it closes, and the ancestors at which the search stops.
_IMPLIED_ENDS: dict[str, tuple[Set[str], Set[str]]] = {
    "a": ({"a"}, _BLOCK_ELEMENTS),
    "body": ({"head"}, {"html"}),
    "li": ({"li"}, {"dir", "menu", "ol", "table", "ul"}),
    "optgroup": ({"optgroup", "option"}, {"select"}),
    "option": ({"option"}, {"datalist", "select"}),
    "tr": ({"tr", *_TABLE_CELLS}, {"table"}),
    **dict.fromkeys(("dd", "dt"), ({"dd", "dt"}, {"dl", "table"})),
    **dict.fromkeys(("rb", "rp", "rt"), ({"rb", "rp", "rt"}, {"ruby"})),
    **dict.fromkeys(_TABLE_CELLS, (_TABLE_CELLS, {"table"})),
    **dict.fromkeys(_TABLE_SECTIONS, (_TABLE_ELEMENTS - {"table"}, {"table"})),
}

_MAX_DEPTH = 256
# Beyond this depth, formatting tags are not paired. Old pages leave hundreds of them unclosed.
_MAX_FORMATTING_DEPTH = 100


@dataclass(eq=False, slots=True)
class Node:
    """A text, a single tag, or an element, which starts with `token`."""

    token: Token
    children: list["Node"] = field(default_factory=list)
    end_token: Token | None = None
    is_block: bool = False
    """Whether the node ends the preceding segment."""

    @property
    def span(self) -> Span:
        """The source span of a node that is not a block, including its content."""
        if self.end_token:
            return Span(self.token.span.start, self.end_token.span.stop)
        if self.children:
            return Span(self.token.span.start, self.children[-1].span.stop)
        return self.token.span


def get_translate_attribute(token: Token) -> bool | None:
    """Return whether the start tag `token` enables translation, or None if it inherits that."""
    value = token.attributes.get("translate", "inherit").strip().lower()
    if value == "no" or "notranslate" in token.attributes.get("class", "").split():
        return False
    return True if value in ("", "yes") else None


def has_content(node: Node, counts_whitespace: bool = False) -> bool:
    """Return whether `node` is or contains a word or, with `counts_whitespace`, any text."""
    token = node.token
    if token.kind is TokenKind.TEXT:
        return counts_whitespace or not token.text.isspace()
    if token.name in _EMBEDDED_ELEMENTS:
        return False
    return token.kind is TokenKind.WORD or any(
        has_content(child, counts_whitespace) for child in node.children
    )


def build_tree(tokens: Iterable[Token], source_name: str) -> list[Node]:
    """Return the top-level nodes for `tokens`, each of which occurs exactly once in the tree.

    A formatting tag without its counterpart becomes a node without children. Raises `InputError`,
    which names `source_name`, if elements are nested too deeply.
    """
    builder = _TreeBuilder()
    for token in tokens:
        builder.add_token(token)
        if len(builder.open_nodes) > _MAX_DEPTH + 1:
            raise InputError(
                f"{source_name} nests elements more than {_MAX_DEPTH} levels deep; add the missing"
                " end tags"
            )
    builder.close_nodes(1)
    return builder.open_nodes[0].children


def _is_formatting(token: Token) -> bool:
    """Return whether the start tag `token` has no effect on what is translated."""
    return not (
        token.name in _BLOCK_ELEMENTS
        or token.name in CODE_ELEMENTS
        or token.language_spans
        or get_translate_attribute(token) is not None
    )


class _TreeBuilder:
    """The stack of open elements, whose first item is the document."""

    def __init__(self) -> None:
        self.open_nodes = [Node(Token(TokenKind.BOUNDARY, Span(0, 0)))]

    def add_token(self, token: Token) -> None:
        """Add `token` to the innermost open element, or close an element with it."""
        if token.kind is TokenKind.END_TAG:
            ends_cell = token.name in _TABLE_ELEMENTS or token.name == MARKDOWN_BLOCK
            if depth := self._find_open_node({token.name}, set() if ends_cell else _TABLE_ELEMENTS):
                self.open_nodes[depth].end_token = token
                self.close_nodes(depth)
                return
        elif token.kind in (TokenKind.START_TAG, TokenKind.EMPTY_TAG):
            self._close_implied_nodes(token.name)
        is_block = token.kind is TokenKind.BOUNDARY or token.name in _BLOCK_ELEMENTS
        node = Node(token, is_block=is_block)
        self.open_nodes[-1].children.append(node)
        if token.kind is TokenKind.START_TAG and (
            len(self.open_nodes) < _MAX_FORMATTING_DEPTH or not _is_formatting(token)
        ):
            self.open_nodes.append(node)

    def close_nodes(self, depth: int) -> None:
        """Close the open element at index `depth`, and those within it."""
        while len(self.open_nodes) > depth:
            node = self.open_nodes.pop()
            if node.end_token is None and _is_formatting(node.token):
                self.open_nodes[-1].children += node.children
                node.children = []
            elif node.token.name != "select" and node.token.name not in CODE_ELEMENTS:
                node.is_block |= any(child.is_block for child in node.children)
            # An element that lacks its end tag cannot move, except an annotation within <ruby>.
            if node.children and node.end_token is None and node.token.name not in ("rp", "rt"):
                node.is_block = True

    def _close_implied_nodes(self, name: str) -> None:
        """Close the elements that a start tag called `name` ends."""
        if name in _IMPLIED_ENDS:
            while depth := self._find_open_node(*_IMPLIED_ENDS[name]):
                self.close_nodes(depth)
        ends_paragraph = name in _BLOCK_ELEMENTS and name not in _PARAGRAPH_CONTENT
        if ends_paragraph and (depth := self._find_open_node({"p"}, _BLOCK_ELEMENTS)):
            self.close_nodes(depth)

    def _find_open_node(self, names: Set[str], scope: Set[str]) -> int:
        """Return the depth of the innermost of `names` within the innermost of `scope`, or 0."""
        for depth in range(len(self.open_nodes) - 1, 0, -1):
            name = self.open_nodes[depth].token.name
            if name in names:
                return depth
            if name in scope:
                break
        return 0
