"""Finds format placeholders, template variables, markup, inline code and URLs."""

import re

from hybridmt.text.patterns import compile_lazily

_TRIGGER = compile_lazily(r"[%{$<&`#@]")
_URL_CHARACTER = r"[!#-&*-;=?-Z_a-z~]"
_PRINTF_CONVERSION = r"[-+#0']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh|ll|[hlLzjt])?[A-Za-z@]"

# Each repetition is bounded or excludes its own opening delimiter, so that matching is linear.
_SYNTAX = compile_lazily(
    rf"""
    # Inline code
      ``[^`]{{1,300}}`` | `[^`]{{1,300}}`
    | <(?P<code_tag>code|kbd|samp|tt|var)>[^<>]*+</(?P=code_tag)>
    # Variable with a subscript or a superscript: V<sub>in</sub>
    | \b[A-Za-z]<(?P<index_tag>su[bp]|g|span)(?:\s[^<>]*+)?>\w{{1,12}}</(?P=index_tag)>
    # Template: {{{{ x }}}} {{% if x %}} ${{x}} #{{x}} $(x) <%= x %>
    | \$?\{{\{{\{{?[^{{}}]*+\}}?\}}\}} | \{{%[^{{}}]*%\}} | \{{\#[^{{}}]*\#\}}
    | [$\#%]\{{[^{{}}]++\}} | \$\(\w++\) | <%[^<>]*%>
    # Brace placeholder: {{0}} {{name!r:>8}} {{0, number}}, and the paired {{1> and <1}}
    | \{{\d++> | <\d++\}}
    | \{{[\w.$@\#*-]*+(?:\[\w++\][\w.]*+)*+(?:[!:,|][^\s{{}}]*+)?\}}
    | \{{\s?\w++\s?(?:,\s?(?:number|date|time)\b[^{{}}]*+)?\}}
    # Tag, comment or entity
    | </?[A-Za-z][\w:.-]*+
      (?: \s++[\w:.-]++\s?=\s?(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)
        | \s++(?:\.\.\.|…)
        | \s++(?:async|checked|controls|defer|disabled|download|hidden|readonly|required|selected)
      )*+ \s*+/?>
    | </?\d{{1,2}}/?> | <!--[^<>]*-->
    | &(?:[A-Za-z][A-Za-z0-9]{{1,30}}|\#\d{{1,7}}|\#[xX][0-9A-Fa-f]{{1,6}});
    # Percent-encoded bytes: %D0%B0
    | (?:%[0-9A-F]{{2}}){{2,}}+
    # Environment variable: %PATH% %PRODUCTNAME $HOME
    | (?<!\d)%[A-Za-z_]\w++% (?![sd]\b) | (?<!\d)%[A-Z][A-Z_]{{2,}}+ | (?<![A-Za-z])\$[A-Za-z_]\w*+
    # printf: %1$s %(name)s %-5.2f %@ %% %1. After a digit, % is a percent sign.
    | %(?:\d{{1,2}}\$|\(\w++\)){_PRINTF_CONVERSION} | %\#@\w++@
    | (?<!\d)(?P<sequential>%{_PRINTF_CONVERSION}) (?:(?<=[sd@])|(?![A-Za-z]))
    | %% | \$\$ | (?<!\d)%[1-9](?![.,]?\d)
    # The number in an ICU plural message
    | (?<![^\s(])\#(?![^\s).,])
    # A command-line option with its value
    | (?<![^\s(])--[A-Za-z][\w-]*+=[\w./:,-]*\w
    # URL or email address
    | (?:\b[A-Za-z]{{2,10}}://|\bwww\.) (?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\))+ (?<![.,;:!?])
    | (?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++
    """,
    re.VERBOSE | re.ASCII,
)


def find_syntax(text: str) -> list[re.Match[str]]:
    """Return the matches of syntax in `text`.

    The group "sequential" is set for a printf placeholder that takes its argument by its order.
    """
    if _TRIGGER.search(text) or ":/" in text or "www." in text or "--" in text:
        return list(_SYNTAX.finditer(text))
    return []
