"""Combines the glossary entries that match at one span into the forms to use and to avoid."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from hybridmt.formats.glossary_entries import EXACT, FORBID, FORCE, KEEP, SUGGEST, GlossaryEntry
from hybridmt.terms.german_phrases import analyze_verb, find_attributive_stem, parse_noun_phrase
from hybridmt.terms.inflection import (
    MAX_ALTERNATIVES,
    SourceForm,
    classify_source_form,
    is_verbal_form,
    list_target_forms,
    refine_source_form,
)
from hybridmt.terms.matching import TermOccurrence
from hybridmt.terms.morphology import load_morphology
from hybridmt.text.characters import normalize_text, remove_invisible_characters
from hybridmt.text.letter_case import to_lower_case
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span

_ENGLISH_DETERMINER = compile_lazily(r"(?i)\b(?:the|an?|this|each|any|said|its|your) $")
_ENGLISH_VERB_CONTEXT = compile_lazily(
    r"(?:\A|[.:] |\b(?:[Tt]o|can|must|should|will|[Yy]ou|[Tt]hen) )\Z"
)
_ENGLISH_OBJECT = compile_lazily(r" (?:the|your|an?) ")
_MAX_CONTEXT_CHARACTERS = 40

MatchedEntry = tuple[GlossaryEntry, TermOccurrence]
"""An entry, and the occurrence of its source term."""


class GlossaryMatch(NamedTuple):
    """What a glossary demands for the `span` of characters of a text."""

    span: Span
    translations: tuple[str, ...]
    """The forms among which a system chooses, the best first. If empty, a forced span is copied."""
    is_forced: bool
    forbidden: tuple[str, ...]
    """All forms of the forbidden translations."""
    is_inflectable: bool
    """Whether a translation may also be capitalized or compounded."""


class _Choice(NamedTuple):
    """An applicable entry's `use` and target `forms`. Those with the lowest `rank` apply."""

    rank: tuple[bool, ...]
    use: str
    forms: Sequence[str]


def resolve_entries(
    text: str, span: Span, entries: Sequence[MatchedEntry], languages: Sequence[str]
) -> GlossaryMatch | None:
    """Return the match for `entries`, which occur at `span` of `text`, or None if none applies.

    `languages` are the source and the target language. A forced entry outranks a suggestion, then
    one in the case of the text, and then one in the form of the text. A translation that is also
    forbidden is never used.
    """
    source_language, target_language = languages
    term = " ".join(remove_invisible_characters(normalize_text(text[slice(*span)])).split())
    context = text[max(span.start - _MAX_CONTEXT_CHARACTERS, 0) : span.start]
    isolated_form = classify_source_form(term, source_language)
    form = refine_source_form(isolated_form, context, source_language)
    # In "the setting" or "a lighter", the word is a noun, and no form of "set" or "light".
    is_derived_noun = (
        form in (SourceForm.GERUND, SourceForm.COMPARATIVE)
        and _ENGLISH_DETERMINER.search(context)
        and load_morphology(source_language).has_form(term.lower() + "s")
    )
    is_verb = _ENGLISH_OBJECT.match(text, span.stop) and _ENGLISH_VERB_CONTEXT.search(context)
    if is_verb and load_morphology(target_language).language == "de":
        entries = list(filter(None, map(_adapt_to_verb, entries)))
    forbidden_targets = [_get_target(entry) for entry, _ in entries if entry.use == FORBID]
    choices = []
    for entry, occurrence in entries:
        if entry.use == FORBID or _get_target(entry) in forbidden_targets:
            continue
        # In "die Ordner", only the article shows that the term is inflected.
        is_inflected = occurrence.is_inflected or (
            form is SourceForm.PLURAL and form != isolated_form
        )
        inflected_occurrence = occurrence._replace(is_inflected=is_inflected)
        if forms := _list_entry_forms(entry, inflected_occurrence, term, form, target_language):
            is_capitalized = not (occurrence.has_same_case or entry.source.islower())
            rank = (not occurrence.has_same_case, occurrence.is_inflected, is_capitalized)
            is_other_word = is_derived_noun and occurrence.is_inflected
            is_participle = form is SourceForm.GERUND and _is_german_adjective(
                _get_target(entry), target_language
            )
            if is_participle or not is_other_word:
                choices.append(_Choice((entry.use == SUGGEST, *rank), entry.use, forms))
    if not choices and not forbidden_targets:
        return None
    best_rank = min((choice.rank for choice in choices), default=None)
    choices = [choice for choice in choices if choice.rank == best_rank]
    uses = {choice.use for choice in choices}
    interleaved_forms = chain.from_iterable(zip_longest(*(choice.forms for choice in choices)))
    translations = [
        item for item in dict.fromkeys(interleaved_forms) if item and item not in forbidden_targets
    ][: max(MAX_ALTERNATIVES, len(choices))]
    forbidden_forms = (
        item for target in forbidden_targets for item in _list_all_forms(target, target_language)
    )
    return GlossaryMatch(
        span,
        () if KEEP in uses else tuple(translations),
        is_forced=bool(uses - {SUGGEST}),
        forbidden=tuple(
            item for item in dict.fromkeys(forbidden_forms) if item not in translations
        ),
        is_inflectable=uses.isdisjoint({KEEP, EXACT}),
    )


def _adapt_to_verb(matched_entry: MatchedEntry) -> MatchedEntry | None:
    """Return the entry for a term that the text uses as a verb, or None if it has a German noun.

    So "type" as "Typ" does not apply to "Type the name". A capitalized verb is put in lower case.
    """
    entry, occurrence = matched_entry
    target = _get_target(entry)
    if entry.use not in (FORCE, SUGGEST) or " " in entry.source or not parse_noun_phrase(target):
        return matched_entry
    is_verb = entry.source[0].isupper() and analyze_verb(target.lower())
    return (entry._replace(target=target.lower()), occurrence) if is_verb else None


def _is_german_adjective(target: str, language: str) -> bool:
    """Return whether `target`, in `language`, is a German adjective, as "fehlend" for "miss" is."""
    is_german = load_morphology(language).language == "de"
    return is_german and bool(find_attributive_stem(target)) and not analyze_verb(target)


def _get_target(entry: GlossaryEntry) -> str:
    return " ".join(normalize_text(entry.target).split())


def _list_all_forms(target: str, language: str) -> list[str]:
    """Return every form of `target` in `language`, whatever the form of its source term."""
    forms = list_target_forms(target, language, SourceForm.UNKNOWN, is_inflected=False)
    return [target, *forms] if target else []


def _list_entry_forms(
    entry: GlossaryEntry, occurrence: TermOccurrence, term: str, form: SourceForm, language: str
) -> Sequence[str]:
    """Return the translations into `language` that `entry` gives its `occurrence`.

    `term` is the text of the occurrence, and is in `form`. The result is empty if `entry` does not
    apply to that form.
    """
    is_inflected = occurrence.is_inflected
    if entry.use == KEEP:
        is_other_word = is_inflected and (is_verbal_form(form) or not occurrence.has_same_case)
        return [] if is_other_word else [term]
    target = _get_target(entry)
    if not remove_invisible_characters(target).strip():
        return []
    if entry.use != EXACT and entry.source[:1].isupper() and term[:1].islower():
        target = _remove_headword_capital(target, language)
    forms = list_target_forms(target, language, form, is_inflected=is_inflected)
    return [target] if forms and entry.use == EXACT else forms


def _remove_headword_capital(target: str, language: str) -> str:
    """Return `target` in lower case, if it is an ordinary word that a glossary capitalized."""
    morphology = load_morphology(language)
    word = target.partition(" ")[0]
    lowered = to_lower_case(word, language)
    is_german_noun = morphology.language == "de" and morphology.get_lemma(word)[0].isupper()
    if word.istitle() and not is_german_noun and morphology.has_form(lowered):
        return lowered + target[len(word) :]
    return target
