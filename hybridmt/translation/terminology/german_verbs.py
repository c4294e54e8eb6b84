"""Separates the prefix of a German verb from its stem, as in "Fügen Sie eine Zeile an"."""

import re

from hybridmt.terms.german_phrases import analyze_verb
from hybridmt.terms.morphology import load_morphology
from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.results import Translation
from hybridmt.translation.terminology.neighbors import search_before

_CLAUSE_END = re.compile(r" ?(?:[,;:!?]|\.(?!\w)|(?<= )(?:und|oder)(?= \w+ Sie\b)|\Z)")
"""Matches where a separated prefix would stand."""

_CLAUSE_START = re.compile(r"(?:\A|\ADann |[,:] |\bund |\boder )\Z")
_IMPERATIVE_START = re.compile(r"(?i)(?:then |dann )?")
_OBJECT = re.compile(r"(?i) (?:die|das|den|alle|diese[ns]?|ein|einen?|ihr|ihren?) ")
_SUBORDINATE_CLAUSE = re.compile(r"(?i),|\b(?:wenn|falls|da|weil|sobald|nachdem|bevor|damit)\b")
_WRITTEN_PREFIX = re.compile(r" (?:ab|an|auf|aus|ein|fest|fort|hinzu|vor|zu|zurück)\Z")


def separate_verb(translation: Translation, index: int) -> Translation:
    """Move the prefix of the term at `index` to the end of its clause, if that is a main clause.

    An infinitive that stands for an imperative, as in "Anfügen eine Zeile", first gets its "Sie".
    """
    term = translation.terms[index]
    text = translation.translation
    start, stop = term.target_span
    word = term.target.lower()
    verb = analyze_verb(load_morphology("de").get_lemma(word))
    is_command = _IMPERATIVE_START.fullmatch(translation.source, 0, term.source_span.start)
    lacks_subject = is_command and _IMPERATIVE_START.fullmatch(text, 0, start)
    if verb and word == verb.infinitive and lacks_subject and _OBJECT.match(text, stop):
        translation = replace_target_text(translation, Span(stop, stop), " Sie")
        text = translation.translation
    clause_end = _CLAUSE_END.search(text, stop)
    if not verb or not verb.prefix or not clause_end or clause_end.start() == stop:
        return translation
    is_imperative = text.startswith(" Sie ", stop) and search_before(_CLAUSE_START, text, start)
    is_main_verb = word == verb.third_person and not _SUBORDINATE_CLAUSE.search(text, 0, start)
    if not (is_imperative if word == verb.infinitive else is_main_verb):
        return translation
    # The system may have written the prefix of the verb that it expected.
    end = clause_end.start()
    written_prefix = search_before(_WRITTEN_PREFIX, text, end)
    prefix_span = Span(written_prefix.start() if written_prefix else end, end)
    translation = replace_target_text(translation, prefix_span, " " + verb.prefix)
    stem = word.removeprefix(verb.prefix)
    stem = stem.capitalize() if term.target[0].isupper() else stem
    return replace_target_text(translation, term.target_span, stem)
