"""Conversion between a gettext message and `TaggedText`, with valid format directives."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hybridmt.formats.documents.protocol import (
    TAG_PLACEHOLDER_PATTERN,
    InlineTag,
    TaggedText,
    generate_placeholders,
)


class _DirectiveSyntax(NamedTuple):
    """The syntax of the format strings of one programming language."""

    pattern: re.Pattern[str]
    """Matches a directive, an escaped delimiter (group "escape"), or a stray one ("stray"). The
    group "sequential" is set if the directive's argument depends on its position."""
    can_number_arguments: bool = False
    """Whether a directive can select its argument, as in %2$s."""


def _create_printf_syntax(conversion: str, can_number_arguments: bool = True) -> _DirectiveSyntax:
    """Return the syntax whose directives are a percent sign, an argument and `conversion`."""
    # The conversion itself selects the argument in Ruby's %{a} and %<a>d, and in Boost's %1%.
    argument = r"\d+\$|\([^()]*\)|(?=\{\w|<[a-z_]\w*>|\d+%)|(?P<sequential>)"
    pattern = rf"(?P<escape>%%)|%(?:{argument}){conversion}|(?P<stray>%)"
    return _DirectiveSyntax(re.compile(pattern), can_number_arguments)


_WIDTH = r"[-+ #0'I]*+(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
_C_CONVERSION = rf"{_WIDTH}(?:<PRI\w+>|(?:hh|ll|[hlLqjzt])?[A-Za-z@])"
_BRACE_FIELD = r"\{(?:[\w.\[\]]+|(?P<sequential>))(?:[!:,](?:[^{}]|\{[^{}]*\})*+)?\}"
_C_SYNTAX = _create_printf_syntax(_C_CONVERSION)
_BRACE_SYNTAX = _DirectiveSyntax(
    re.compile(rf"(?P<escape>\{{\{{|\}}\}})|{_BRACE_FIELD}|(?P<stray>[{{}}])")
)
_SYNTAX_BY_FLAG = {
    **dict.fromkeys(("c", "objc", "awk", "java-printf", "javascript", "perl", "tcl"), _C_SYNTAX),
    **dict.fromkeys(("csharp", "c++", "python-brace", "rust"), _BRACE_SYNTAX),
    **dict.fromkeys(("lua", "python", "go"), _create_printf_syntax(_C_CONVERSION, False)),
    **dict.fromkeys(("kde", "kde-kuit", "qt"), _DirectiveSyntax(re.compile(r"%L?[1-9]\d?"))),
    **dict.fromkeys(
        ("lisp", "scheme"),
        _DirectiveSyntax(re.compile(r"(?P<sequential>~[\d,:@#]*+\S)|(?P<stray>~)")),
    ),
    "boost": _create_printf_syntax(rf"(?:\d+%|\|[^|]*\||{_C_CONVERSION})", False),
    "gcc-internal": _create_printf_syntax(
        r"[q+#]*(?:\.\*|\.\d+)?(?:ll|[lwzt])?[A-Za-z<>'{}]", False
    ),
    "java": _DirectiveSyntax(
        re.compile(rf"(?P<escape>''|'[{{}}][^']*')|{_BRACE_FIELD}|(?P<stray>')")
    ),
    "perl-brace": _DirectiveSyntax(re.compile(r"\{[A-Za-z_]\w*\}")),
    "php": _create_printf_syntax(r"(?:[-+ 0]|'.)*+\d*(?:\.\d+)?l?[A-Za-z]"),
    "qt-plural": _DirectiveSyntax(re.compile(r"%L?n")),
    "ruby": _create_printf_syntax(rf"(?:\{{\w+\}}|(?:<\w+>)?{_C_CONVERSION})", False),
    "sh": _DirectiveSyntax(re.compile(r"\$(?:[A-Za-z_]\w*|\{\w+\})", re.ASCII)),
}
# Systems protect these directives themselves, and have seen them in training.
_COMMON_DIRECTIVE_PATTERN = re.compile(
    r"(?<!\d)%(?:\d\$|\(\w+\))?(?:[sd]|l?[uif](?![A-Za-z]))|(?<!\d)%[1-9]|\{\w*\}|\$\{?\w+\}?",
    re.ASCII,
)
# A long line that ends within a sentence is wrapped. Any other line break ends a sentence.
_LINE_WRAP_PATTERN = re.compile(r"(?<=[^\n]{39}[^\s.:!?])(?<![.:!?] ) ?\n(?=[^\W\d_])(?![A-Z])")
# A program name before a colon, and a final value after one, are outside the sentence.
_BREAK_PATTERN = re.compile(r"(?m)[\n\r\t]|  +|^[%\w$.()-]++: |: (?=['\"]?[%{$]\S*+$)")
# A control character, or the column of a help text that shows the syntax of an option.
_LITERAL_PATTERN = re.compile(
    r"(?m)[\0-\x08\v\f\x0e-\x1f]|^ ++--?\w\S*+(?: [-A-Z<[]\S*+)*+(?=  |\t|$)"
)


class Message:
    """The message `source` with the entry's `flags`, as `content` for a translator.

    `line_number` and `context` identify the entry in reports.
    """

    def __init__(self, source: str, flags: Sequence[str], line_number: int, context: str) -> None:
        self._source = source
        names = [flag.removesuffix("-format") for flag in flags if flag.endswith("-format")]
        names = [name.removeprefix("possible-") for name in names]
        self._syntaxes = [_SYNTAX_BY_FLAG[name] for name in names if name in _SYNTAX_BY_FLAG]
        self._codes: list[str] = []  # The source text of each tag, whose id is its index.
        self._placeholders: set[str] = set()
        text, tags = self._replace_codes()
        breaks = [match.end() for match in _BREAK_PATTERN.finditer(text)]
        self.content = TaggedText(text, tags, breaks, line_number, context, preserves_spaces=True)

    def accepts_arguments(self, other: "Message", must_use_all: bool) -> bool:
        """Return whether the source can be formatted with the arguments of the message `other`.

        Unless `must_use_all` is true, it may omit named arguments and the last sequential ones.
        """
        for syntax in self._syntaxes:
            matches = _find_directives(self._source, syntax)
            other_matches = _find_directives(other._source, syntax)
            directives = {match[0] for match in matches}
            other_directives = {match[0] for match in other_matches}
            sequence, other_sequence = _list_sequential(matches), _list_sequential(other_matches)
            if must_use_all and (directives, sequence) != (other_directives, other_sequence):
                return False
            if not directives <= other_directives or sequence != other_sequence[: len(sequence)]:
                return False
        return True

    def format_translation(self, translation: TaggedText) -> tuple[str, list[str]]:
        """Return the `msgstr` for `translation`, and a warning for each failed check."""
        chunks = []
        position = 0
        for tag in translation.tags:
            text = self._remove_placeholders(translation.text[position : tag.start])
            chunks += [text.removesuffix(" ") if tag.is_space else text, self._codes[tag.tag_id]]
            position = tag.stop + (tag.is_space and translation.text.startswith(" ", tag.stop))
        text = "".join(chunks) + self._remove_placeholders(translation.text[position:])
        # msgfmt rejects a line feed at either end unless the source has one there too.
        content = self._source.strip("\n")
        prefix, _, suffix = self._source.partition(content) if content else (self._source, "", "")
        text = text.strip("\n")
        warnings = list(translation.warnings)
        for syntax in self._syntaxes:
            text, is_faithful = _repair_directives(self._source, text, syntax)
            if not is_faithful:
                warnings.append("The format directives were reset to those of the source.")
        return prefix + text + suffix, warnings

    def _replace_codes(self) -> tuple[str, list[InlineTag]]:
        """Return the text and its tags: line wraps, literal text and unusual directives."""
        source = self._source
        unused_placeholders = generate_placeholders(source)
        codes = [(match.span(), " ") for match in _LINE_WRAP_PATTERN.finditer(source)]
        codes += [(match.span(), "") for match in _LITERAL_PATTERN.finditer(source)]
        for syntax in self._syntaxes:
            for match in _find_directives(source, syntax):
                common_match = _COMMON_DIRECTIVE_PATTERN.match(source, match.start())
                if common_match is None or common_match.end() != match.end():
                    codes.append((match.span(), next(unused_placeholders)))
        text = ""
        tags = []
        position = 0
        for (start, stop), placeholder in sorted(codes):
            if start < position:
                continue
            text += source[position:start]
            tag_stop = len(text) + len(placeholder)
            tags.append(InlineTag(len(self._codes), len(text), tag_stop, placeholder=placeholder))
            self._codes.append(source[start:stop])
            self._placeholders.add(placeholder)
            text += placeholder
            position = stop
        return text + source[position:], tags

    def _remove_placeholders(self, text: str) -> str:
        return TAG_PLACEHOLDER_PATTERN.sub(
            lambda match: "" if match[0] in self._placeholders else match[0], text
        )


def _list_sequential(matches: Sequence[re.Match[str]]) -> list[str]:
    """Return those of the directives `matches` whose argument depends on their position."""
    return [match[0] for match in matches if match.groupdict().get("sequential") is not None]


def _find_directives(text: str, syntax: _DirectiveSyntax) -> list[re.Match[str]]:
    """Return the directives of `syntax` in `text`, without escaped and stray delimiters."""
    matches = syntax.pattern.finditer(text)
    return [match for match in matches if match.lastgroup not in ("escape", "stray")]


def _repair_directives(source: str, target: str, syntax: _DirectiveSyntax) -> tuple[str, bool]:
    """Return `target` with exactly the directives of `source`, and whether their meaning is intact.

    Stray delimiters are escaped. Reordered directives get argument numbers if `syntax` has them,
    and otherwise take the order of `source`. A missing directive is appended.
    """
    source_matches = _find_directives(source, syntax)
    remaining_counts = Counter(match[0] for match in source_matches)
    sequence = _list_sequential(source_matches)
    has_stray_delimiter = any(
        match.lastgroup == "stray" for match in syntax.pattern.finditer(source)
    )
    chunks = []
    sequential_indices = []
    is_faithful = True
    position = 0
    for match in syntax.pattern.finditer(target):
        chunks.append(target[position : match.start()])
        position = match.end()
        if remaining_counts[match[0]] > 0:
            remaining_counts[match[0]] -= 1
            if match[0] in sequence:
                sequential_indices.append(len(chunks))
            chunks.append(match[0])
        elif match.lastgroup == "escape" or (match.lastgroup == "stray" and has_stray_delimiter):
            chunks.append(match[0])
        elif match.lastgroup == "stray" or match[0].startswith("% "):
            chunks.append(match[0][0] + match[0])
        else:
            is_faithful = False
    chunks.append(target[position:])
    for directive in remaining_counts.elements():
        is_faithful = False
        if directive in sequence:
            sequential_indices.append(len(chunks) + 1)
        chunks += ["" if "".join(chunks).endswith(" ") else " ", directive]
    if [chunks[index] for index in sequential_indices] == sequence:
        return "".join(chunks), is_faithful
    # A width of * takes an argument of its own, and %m takes none.
    can_number = syntax.can_number_arguments and not re.search(r"[*mn]", "".join(sequence))
    unused_arguments: list[str | None] = list(sequence)
    for index, source_directive in zip(sequential_indices, sequence, strict=True):
        if can_number:
            argument_index = unused_arguments.index(chunks[index])
            unused_arguments[argument_index] = None
            chunks[index] = f"%{argument_index + 1}${chunks[index][1:]}"
        else:
            chunks[index] = source_directive
    return "".join(chunks), is_faithful and can_number
