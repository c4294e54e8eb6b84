"""Configures markdown-it to recognize common extensions, and to record inline offsets."""

import re
from collections.abc import Callable
from functools import cache

from hybridmt.errors import require_extra
from hybridmt.formats.documents.html_syntax import TEMPLATE_STATEMENT, TEMPLATE_VARIABLE

with require_extra("documents", "Markdown"):
    from markdown_it import MarkdownIt
    from markdown_it.common.utils import unescapeAll as unescape_text
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token as ParserToken
    from mdit_py_plugins.admon import admon_plugin
    from mdit_py_plugins.deflist import deflist_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.footnote import footnote_plugin

__all__ = ["ParserToken", "get_offset_parser", "get_renderer", "unescape_text"]

_InlineRule = Callable[[StateInline, bool], bool]

# Syntax that CommonMark reads as text. Each group is the name of a `TokenKind`.
_EXTENSION_PATTERN = re.compile(
    rf"""
      (?P<FOOTNOTE_REFERENCE> \[\^[^\s\[\]]++\](?![(\[][^^]) )
    | (?P<BOUNDARY>
        ^:::.* | ^\[![A-Za-z]++\][+-]? | ^\[[ xX]\](?=\s) | ^\[(?i:toc)\]$ | ^===\ ".*
      | \{{(?::|\ ?[\#.][\w-])[^{{}}\n]*+\}}$ | ^\{{\{{[<%][^{{}}]*+\}}\}}$ )
    | (?P<WORD>
        {TEMPLATE_VARIABLE} | !?\[\[[^\[\]\n]++\]\](?![(\[])
      | (?<![\w:]):[a-z0-9_+-]*[a-z+][a-z0-9_+-]*+:(?![\w:]) )
    | (?P<EMPTY_TAG> \{{(?::|\ ?[\#.][\w-])[^{{}}\n]*+\}} )
    | {TEMPLATE_STATEMENT}
    """,
    re.VERBOSE | re.MULTILINE,
)
_HIGHLIGHT_START_PATTERN = re.compile(r"(?:\{%-?|\{\{<)\s*highlight\b")
_HIGHLIGHT_END_PATTERN = re.compile(r"(?:\{%-?\s*end|\{\{<\s*/\s*)highlight\b")
# The lengths of the tokens of these rules follow from their content.
_RULES_WITHOUT_OFFSETS = ("text", "emphasis", "strikethrough")


def _parse_extension(state: StateInline, silent: bool) -> bool:
    """Consume a match of `_EXTENSION_PATTERN` as a token whose `info` is its kind."""
    # A silent call looks for the end of a link label, in which brackets must count as such.
    match = None if silent else _EXTENSION_PATTERN.match(state.src, state.pos, state.posMax)
    if match is None or (state.linkLevel and match.lastgroup == "BOUNDARY"):
        return False
    token = state.push("extension", "", 0)
    token.info = match.lastgroup or "BOUNDARY"
    state.pos = match.end()
    return True


def _skip_highlighted_code(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Consume a `highlight` block of Jekyll or Hugo, up to its end tag or to `end_line`."""
    start = state.bMarks[start_line] + state.tShift[start_line]
    if not _HIGHLIGHT_START_PATTERN.match(state.src, start):
        return False
    if not silent:
        for line in range(start_line, end_line):
            state.line = line + 1
            if _HIGHLIGHT_END_PATTERN.search(state.src, state.bMarks[line], state.eMarks[line]):
                break
    return True


def _record_stop_offset(rule: _InlineRule) -> _InlineRule:
    """Return `rule`, extended to store the offset after its last token in `meta["stop"]`."""

    def apply_rule(state: StateInline, silent: bool) -> bool:
        if not rule(state, silent):
            return False
        if not silent and not state.pending and state.tokens[-1].type != "text":
            state.tokens[-1].meta["stop"] = state.pos
        return True

    return apply_rule


class _Parser(MarkdownIt):
    """CommonMark with GitHub's tables and strikethrough, and with formulae."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"inline_definitions": True, "maxNesting": 100})
        self.enable(["table", "strikethrough"])
        self.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)

    def validateLink(self, url: str) -> bool:
        """Accept every `url`. Destinations are only copied, and must not be taken for text."""
        return True


@cache
def get_renderer() -> MarkdownIt:
    """Return a parser that converts inline Markdown to HTML."""
    return _Parser()


@cache
def get_offset_parser() -> MarkdownIt:
    """Return a parser from whose inline tokens their offsets can be computed."""
    parser = _Parser().use(admon_plugin).use(deflist_plugin).disable("text_join")
    parser.use(footnote_plugin, inline=False, move_to_end=False).disable("footnote_ref")
    parser.block.ruler.before("fence", "highlight", _skip_highlighted_code, {"alt": ["paragraph"]})
    ruler = parser.inline.ruler
    ruler.before("link", "extension", _parse_extension)
    for name, rule in list(zip(ruler.get_active_rules(), ruler.getRules(""), strict=True)):
        if name not in _RULES_WITHOUT_OFFSETS:
            ruler.at(name, _record_stop_offset(rule))
    return parser
