"""Finds the syntax of ICU MessageFormat's plural and select arguments."""

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span

_SELECTOR = r"\s*+(?:=\d++(?:\.\d++)?|[\w-]++)\s*+\{"
_ARGUMENT_START = compile_lazily(
    rf"\{{\s*+[\w.]++\s*+,\s*+(?:plural|selectordinal|select)\s*+,(?:\s*+offset:\s*+\d++)?{_SELECTOR}"
)
_MESSAGE_END = compile_lazily(rf"\}}(?:(?P<selector>{_SELECTOR})|\s*+\}})")
_BRACE = compile_lazily(r"'[{}]++'|[{}]")  # Apostrophes quote literal braces.


def find_skeleton_spans(text: str) -> list[Span]:
    """Return the sorted spans of `text` that are plural or select syntax, nested arguments too.

    The messages lie between the spans. Simple arguments, such as `{name}`, belong to the messages.
    Returns no spans if an argument is malformed.
    """
    if "{" not in text or not _ARGUMENT_START.search(text):
        return []
    spans = []
    is_message_stack: list[bool] = []  # for each open brace, whether it starts a message
    position = 0
    while brace := _BRACE.search(text, position):
        position = brace.end()
        syntax = None
        if brace[0] == "{":
            syntax = _ARGUMENT_START.match(text, brace.start())
            is_message_stack.append(syntax is not None)
        elif brace[0] == "}" and is_message_stack and is_message_stack.pop():
            syntax = _MESSAGE_END.match(text, brace.start())
            if syntax is None:
                return []
            if syntax["selector"]:
                is_message_stack.append(True)
        if syntax:
            spans.append(Span(*syntax.span()))
            position = syntax.end()
    return [] if any(is_message_stack) else spans
