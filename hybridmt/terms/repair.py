"""Parses an external engine's output, and repairs lost, doubled or invented placeholders."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.formats.arpa import SENTENCE_END
from hybridmt.lm.model import LanguageModel
from hybridmt.terms.alignment import locate_phrase
from hybridmt.terms.placeholders import format_placeholder
from hybridmt.terms.types import Term

# The engine's tokenizer may have inserted spaces, changed the case, or escaped or removed brackets.
_PLACEHOLDER = re.compile(
    r"<\s*[Tt]\s*(?P<bracketed>\d{1,4})\s*>"
    r"|&lt;\s*T\s*(?P<escaped>\d{1,4})\s*&gt;"
    r"|(?<!\S)T(?P<bare>\d{1,4})(?!\S)"
)
_MAX_DISPLACEMENT_WORDS = 12  # of an inserted term from the position that the source implies
_DISPLACEMENT_COST = 0.5  # for each word of displacement
_LM_CONTEXT_WORDS = 4


@dataclass(frozen=True)
class RepairResult:
    """An engine's output after its placeholders have been repaired."""

    template: list[str | Term]
    """The output words, with each term exactly once."""
    repairs: list[str]
    """A description of each error, such as "lost <T2>"."""
    repaired_terms: list[Term]
    """The terms whose placeholders the engine omitted."""


def _parse_output(line: str, source: Sequence[str]) -> list[str | int]:
    """Split `line` into words and placeholder numbers.

    An escaped or bare placeholder that also occurs as text in `source` remains text.
    """
    items: list[str | int] = []
    source_text = "".join(source)
    offset = 0
    for match in _PLACEHOLDER.finditer(line):
        if match["escaped"] and "".join(match[0].split()) in source_text:
            continue
        if match["bare"] and match[0] in source:
            continue
        items += line[offset : match.start()].split()
        items.append(int(match["bracketed"] or match["escaped"] or match["bare"]))
        offset = match.end()
    return [*items, *line[offset:].split()]


def _expand_template(template: Sequence[str | Term]) -> list[str]:
    """Return the words of `template`, with each term replaced by its first candidate."""
    words: list[str] = []
    for item in template:
        if isinstance(item, Term):
            words += item.candidates[0].target
        else:
            words.append(item)
    return words


def _find_insertion_index(
    template: Sequence[str | Term], term: Term, relative_position: float, lm: LanguageModel
) -> int:
    """Return the index of `template` at which inserting `term` gives the best score in `lm`.

    Indices are penalized by their distance from `relative_position`, a fraction of the length.
    """
    expected_index = round(relative_position * len(template))

    def score_insertion(index: int) -> float:
        left_words = _expand_template(template[max(index - _LM_CONTEXT_WORDS, 0) : index])
        right_words = _expand_template(template[index : index + _LM_CONTEXT_WORDS])
        right_words = [*right_words, SENTENCE_END][:_LM_CONTEXT_WORDS]
        state = lm.get_start_state() if index <= _LM_CONTEXT_WORDS else lm.get_null_context_state()
        _, state = lm.score_continuation(state, left_words)
        with_term, _ = lm.score_continuation(state, [*term.candidates[0].target, *right_words])
        without_term, _ = lm.score_continuation(state, right_words)
        return with_term - without_term - _DISPLACEMENT_COST * abs(index - expected_index)

    first_index = max(expected_index - _MAX_DISPLACEMENT_WORDS, 0)
    last_index = min(expected_index + _MAX_DISPLACEMENT_WORDS, len(template))
    return max(range(first_index, last_index + 1), key=score_insertion)


def repair_placeholders(
    line: str, source: Sequence[str], terms: Sequence[Term], lm: LanguageModel
) -> RepairResult:
    """Parse the engine's output `line` for the tokens `source`, so that it has all `terms` once.

    A term whose placeholder is missing replaces a surplus placeholder, or else an occurrence of
    one of its candidates. Otherwise it is inserted where the language model `lm` prefers it. The
    remaining surplus placeholders are removed.
    """
    pending_terms: dict[str, list[Term]] = {}  # a stack for each placeholder, first term on top
    for term_index, term in reversed(list(enumerate(terms))):
        pending_terms.setdefault(format_placeholder(term_index), []).append(term)

    template: list[str | Term] = []
    repairs = []
    surplus_indices = []
    for item in _parse_output(line, source):
        if isinstance(item, str):
            template.append(item)
            continue
        placeholder = f"<T{item}>"
        if pending_terms.get(placeholder):
            template.append(pending_terms[placeholder].pop())
        else:
            error_type = "doubled" if placeholder in pending_terms else "invented"
            repairs.append(f"{error_type} {placeholder}")
            surplus_indices.append(len(template))
            template.append("")

    omissions = [(term, name) for name, stack in pending_terms.items() for term in stack]
    omissions.sort(key=lambda omission: (omission[0].span, omission[1]))
    repairs += [f"lost {placeholder}" for _, placeholder in omissions]
    omitted_terms = [term for term, _ in omissions]
    for index, term in zip(surplus_indices, omitted_terms, strict=False):
        template[index] = term
    template = [item for item in template if item]
    for term in omitted_terms[len(surplus_indices) :]:
        words = [item if isinstance(item, str) else "" for item in template]
        if match := locate_phrase([candidate.target for candidate in term.candidates], words):
            _, span = match
            template[span.start : span.stop] = [term]
        else:
            index = _find_insertion_index(template, term, term.span.start / len(source), lm)
            template.insert(index, term)
    return RepairResult(template, repairs, omitted_terms)
