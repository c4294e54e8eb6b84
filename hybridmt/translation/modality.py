"""Corrects a negated modal verb that a literal translation turns into its opposite.

English "must not" forbids, but German "muss nicht" only says that there is no obligation.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hybridmt.text.languages import get_primary_language
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.results import Translation


class _ModalRule(NamedTuple):
    """The patterns of one direction, which ignore case."""

    negated_source: str
    """Matches a modal verb with its negation."""
    other_source: str
    """Matches the words that could be the true source of `negated_target`, once it is removed."""
    negated_target: str
    """Matches the literal translation; its first group is a key of `replacements`."""
    replacements: dict[str, str]


_GERMAN_OBLIGATION = r"(mu(?:ss|ß)t?|mü(?:ss|ß)(?:en|t))\b"
_GERMAN_NEGATOR = r"(?:nicht\b(?! nur)|nie(?:mals)?\b|kein\w*)"
# The negator follows in the same clause, or precedes the verb at the end of a subordinate clause.
_NEGATED_GERMAN_OBLIGATION = (
    rf"\b{_GERMAN_OBLIGATION}(?=(?:(?! und | oder )[^,;:.]){{0,200}}?\b{_GERMAN_NEGATOR})"
    rf"|\b{_GERMAN_NEGATOR}(?:(?! und | oder )[^,;:.]){{0,200}}?\b{_GERMAN_OBLIGATION}"
)
_RULES = {
    ("en", "de"): _ModalRule(
        r"\b(?:(?:must|shall) (?:not(?! only)|never)|mustn['’]t)\b",
        r"\b(?:needs?|needn['’]t|ha(?:ve|s) to|necessar\w+|requir\w+)\b",
        _NEGATED_GERMAN_OBLIGATION,
        {"muss": "darf", "musst": "darfst", "müssen": "dürfen", "müsst": "dürft"},
    ),
    ("de", "en"): _ModalRule(
        _NEGATED_GERMAN_OBLIGATION,
        r"\b(?:d[aü]rf\w*|soll\w*|verboten|untersagt|unzulässig)\b",
        r"\b(must) not\b(?! only)",
        {"must": "need"},
    ),
}


class ModalVerbEditor:
    """Corrects the negated modal verbs in translations between `languages`."""

    def __init__(self, languages: Sequence[str]) -> None:
        source_language, target_language = map(get_primary_language, languages)
        self._rule = rule = _RULES.get((source_language, target_language))
        if rule:
            self._negated_source = compile_lazily(f"(?i){rule.negated_source}")
            self._other_source = compile_lazily(f"(?i){rule.other_source}")
            self._negated_target = compile_lazily(f"(?i){rule.negated_target}")

    def correct_modals(self, translation: Translation) -> Translation:
        """Return `translation` with the verbs replaced whose literal translation is certain."""
        source = translation.source
        if not self._rule or not (source_count := len(self._negated_source.findall(source))):
            return translation
        matches = list(self._negated_target.finditer(translation.translation))
        if len(matches) > source_count or self._other_source.search(source):
            return translation
        for match in reversed(matches):
            group = match.lastindex or 1
            verb = self._rule.replacements[match[group].casefold()]
            if match[group][0].isupper():
                verb = verb.upper() if match[group].isupper() else verb.capitalize()
            translation = replace_target_text(translation, Span(*match.span(group)), verb)
        return translation
