"""Makes a pretrained network, which knows no constraints, write a required translation.

Each constraint starts with the gentlest means that suits it, and moves to the next one only if
the output lacks it. The network thus places and inflects nearly all terms itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from hybridmt.nmt.phrases import PhraseList
from hybridmt.terms.types import UNCHANGED_ORIGINS, Origin
from hybridmt.text.languages import UNDETERMINED_LANGUAGE
from hybridmt.text.letter_case import capitalize_first_letter
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.pretrained.vocabulary import (
    BaseVocabulary,
    generate_numeric_stand_ins,
    generate_stand_ins,
    replace_spans,
)
from hybridmt.translation.protocol import SourceSegment, TextConstraint
from hybridmt.translation.results import TermReport, Translation


class Means(IntEnum):
    """How a constraint is enforced, in the order of escalation."""

    REWARD = 0
    """The search is rewarded for writing a translation."""
    SUBSTITUTION = 1
    """The translation also replaces the term in the source, from where the network copies it."""
    STAND_IN = 2
    """A code replaces the term in the source, and the translation that code in the output."""


# In nats. With a larger reward, the network would write a term before its place.
REWARDS = {Means.REWARD: 2.0, Means.SUBSTITUTION: 1.0, Means.STAND_IN: 2.0}
_SUGGESTION_REWARD = 5.0
_EXACT_ORIGINS = (*UNCHANGED_ORIGINS, Origin.CONVERTED)
_SUFFIX_SYMBOL = re.compile(r"(?<=\w)[™℠®©°†‡¹²³⁰⁴-⁹]")
_COUNT_PLACEHOLDER = re.compile(
    r"%(?:\d+\$|\(\w+\))?['\d.]*(?:ll?|z)?[diuf]|\$?\{+(?:n|\w*(?i:count|num|number|total))\}+"
)
"""A network would take a code in its position for a name, and write "X11-Dateien"."""
_SPACING_UNIT = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|\S")
_LIST_UNIT = re.compile(r"\w+|\S")
_MIN_COMPOUND_PART_CHARACTERS = 4
_WORD_CHARACTER = r"[^\W_\u2e80-\uffff]"


@dataclass
class Requirement:
    """A `constraint` of a sentence, the `texts` that satisfy it, and its present `means`."""

    constraint: TextConstraint
    texts: tuple[str, ...]
    means: Means
    stand_in: str

    @property
    def expected_texts(self) -> tuple[str, ...]:
        """The texts of which the network is to write one."""
        return (self.stand_in,) if self.means is Means.STAND_IN else self.texts


class ConstrainedSentence:
    """The sentence `segment`, with its constraints expressed in the tokens of `vocabulary`.

    Text that the vocabulary lacks is copied through a stand-in.
    """

    def __init__(self, segment: SourceSegment, vocabulary: BaseVocabulary) -> None:
        self.segment = segment
        self._vocabulary = vocabulary
        text = segment.text
        # An unforced constraint without translations only forbids.
        constraints = [item for item in segment.constraints if item.is_forced or item.translations]
        self._unreadable_spans = vocabulary.find_unreadable_spans(text)
        free_text = mask_spans(text, (item.span for item in constraints), " ")
        copies = [
            TextConstraint(span, (), origin=Origin.COPY, is_opaque=True)
            for span in vocabulary.find_unreadable_spans(free_text)
        ]
        codes, numbers = generate_stand_ins(text), generate_numeric_stand_ins(text)
        self.requirements = [
            self._create_requirement(
                item, next(numbers if _COUNT_PLACEHOLDER.fullmatch(text, *item.span) else codes)
            )
            for item in sorted(constraints + copies)
        ]

    def _create_requirement(self, constraint: TextConstraint, stand_in: str) -> Requirement:
        texts = constraint.translations or (self.segment.text[slice(*constraint.span)],)
        # The network must read a wording that replaces its own, to choose the right article.
        is_substituted = constraint.origin is Origin.NETWORK and not constraint.is_inflectable
        if constraint.is_opaque or not self._vocabulary.can_generate(texts[0]):
            means = Means.STAND_IN
        elif (
            is_substituted
            or constraint.origin in (*_EXACT_ORIGINS, Origin.DICTIONARY)
            or any(map(constraint.span.overlaps, self._unreadable_spans))
        ):
            means = Means.SUBSTITUTION
        else:
            means = Means.REWARD
        return Requirement(constraint, texts, means, stand_in)

    def write_source(self, text: str | None = None) -> str:
        """Return the text that the network reads. `text` is the segment's, in another case."""
        replacements = [
            (requirement.constraint.span, requirement.expected_texts[0])
            for requirement in self.requirements
            if requirement.means is not Means.REWARD
        ]
        return replace_spans(text or self.segment.text, replacements)

    def add_phrases(self, phrases: PhraseList) -> None:
        """Add the required and the forbidden translations to `phrases`."""
        allowed_texts: list[str] = []
        for requirement in self.requirements:
            allowed_texts += requirement.expected_texts
            reward = REWARDS[requirement.means]
            if not requirement.constraint.is_forced:
                reward = _SUGGESTION_REWARD
            phrases.add_requirement(self._list_encodings(requirement.expected_texts), reward)
        for constraint in self.segment.constraints:
            forbidden_texts = [
                text
                for text in constraint.forbidden
                if not any(text.lower() in allowed.lower() for allowed in allowed_texts)
            ]
            for token_ids in self._list_encodings(forbidden_texts):
                phrases.add_prohibition(token_ids)

    def _list_encodings(self, texts: Sequence[str]) -> list[tuple[int, ...]]:
        forms = dict.fromkeys(form for text in texts for form in (text, _capitalize(text)))
        encodings = (
            tuple(token_ids)
            for form in filter(self._vocabulary.can_generate, forms)
            for token_ids in self._vocabulary.list_encodings(form)
        )
        return list(filter(None, dict.fromkeys(encodings)))

    def read_output(self, output: str) -> tuple[Translation, list[Requirement]]:
        """Return the translation for the network's `output`, and the requirements that it misses.

        Those are inserted at the relative position of their source, and flagged as "repaired".
        """
        translation = Translation(self.segment.text, output, [])
        missed = []
        # A long text is located first, so that no shorter one takes a part of it.
        for requirement in sorted(self.requirements, key=lambda item: -len(item.expected_texts[0])):
            match = _locate_requirement(requirement, translation)
            if match:
                translation = _add_term(translation, requirement, *match, [])
            elif requirement.constraint.is_forced:
                missed.append(requirement)
        for requirement in self.requirements:
            if requirement.means is Means.STAND_IN:
                translation = _delete_word(translation, requirement.stand_in)
        for requirement in missed:
            translation = _insert_term(translation, requirement)
        terms = sorted(translation.terms, key=lambda term: term.source_span)
        return replace(translation, terms=terms), missed


def escalate_requirements(missed: Sequence[Requirement]) -> bool:
    """Give each of `missed` the next means, and return whether any has changed."""
    escalated = [requirement for requirement in missed if requirement.means < max(Means)]
    for requirement in escalated:
        requirement.means = Means(requirement.means + 1)
    return bool(escalated)


def _capitalize(text: str) -> str:
    return capitalize_first_letter(text, UNDETERMINED_LANGUAGE)


def _compile_word_pattern(text: str, *, ignores_spacing: bool = False) -> str:
    """Return a pattern for `text` where it is no part of a longer word or number.

    With `ignores_spacing`, "50%" also matches "50 %", and "(14,16)" matches "(14, 16)".
    """
    left = rf"(?<!{_WORD_CHARACTER})" if re.match(_WORD_CHARACTER, text) else ""
    right = rf"(?!{_WORD_CHARACTER})" if re.match(_WORD_CHARACTER, text[-1]) else ""
    left += r"(?<!\d[.,])" if text[0].isdecimal() else ""
    right += r"(?![.,]\d)" if text[-1].isdecimal() else ""
    units = [text]
    if ignores_spacing:
        units = (_LIST_UNIT if text[0] in "([" else _SPACING_UNIT).findall(text)
    return left + r"\s?".join(map(re.escape, units)) + right


def _compile_stand_in(stand_in: str) -> str:
    """Return a pattern for `stand_in` where it is no part of a longer number."""
    return (r"(?<!\d)" if stand_in.isdecimal() else "") + rf"{stand_in}(?!\d)"


def _locate_requirement(
    requirement: Requirement, translation: Translation
) -> tuple[Span, str] | None:
    """Return the span of the output that meets `requirement`, and the text that belongs there.

    The span overlaps no term of `translation`. A whole word is preferred to a part of a compound.
    """

    def find_unused(pattern: str) -> re.Match[str] | None:
        for match in re.finditer(pattern, translation.translation, re.IGNORECASE):
            if not any(
                term.target_span.overlaps(Span(*match.span())) for term in translation.terms
            ):
                return match
        return None

    if requirement.means is Means.STAND_IN:
        # The space that separated the stand-in from the word of a symbol is removed with it.
        start = requirement.constraint.span.start
        is_suffix = _SUFFIX_SYMBOL.match(translation.source, start)
        match = find_unused(
            rf"{' ?' if is_suffix else ''}{_compile_stand_in(requirement.stand_in)}"
        )
        return match and (Span(*match.span()), requirement.texts[0])
    is_exact = requirement.constraint.origin in _EXACT_ORIGINS
    texts = sorted(requirement.texts, key=len, reverse=True)
    for text in texts:
        if match := find_unused(_compile_word_pattern(text)):
            is_capitalized = not is_exact and match[0] == _capitalize(text)
            return Span(*match.span()), match[0] if is_capitalized else text
    for text in texts if is_exact else ():
        if match := find_unused(_compile_word_pattern(text, ignores_spacing=True)):
            return Span(*match.span()), text
    for text in texts:
        may_be_compounded = not is_exact and len(text) >= _MIN_COMPOUND_PART_CHARACTERS
        if may_be_compounded and (match := find_unused(re.escape(text))):
            return Span(*match.span()), match[0]
    return None


def _add_term(
    translation: Translation, requirement: Requirement, span: Span, text: str, flags: list[str]
) -> Translation:
    """Write `text` over `span` of the output, and report it as the term of `requirement`."""
    translation = replace_target_text(translation, span, text)
    constraint = requirement.constraint
    term = TermReport(
        source=translation.source[slice(*constraint.span)],
        target=text,
        origin=(constraint.origin if constraint.translations else Origin.COPY).value,
        alternatives=[other for other in requirement.texts if other.lower() != text.lower()],
        source_span=constraint.span,
        target_span=Span(span.start, span.start + len(text)),
        confidence=1.0,
        check=flags,
    )
    return replace(translation, terms=[*translation.terms, term])


def _delete_word(translation: Translation, word: str) -> Translation:
    """Delete each occurrence of `word` from the output of `translation`."""
    matches = list(re.finditer(f" ?{_compile_stand_in(word)}", translation.translation))
    for match in reversed(matches):
        translation = replace_target_text(translation, Span(*match.span()), "")
    return translation


def _insert_term(translation: Translation, requirement: Requirement) -> Translation:
    """Insert the text of `requirement` between words, as far into the output as its source is."""
    output = translation.translation
    ideal_offset = len(output) * requirement.constraint.span.start / len(translation.source)
    offsets = [
        0,
        len(output.rstrip(".,;:!?。")),
        *(match.start() for match in re.finditer(" ", output)),
    ]
    free_offsets = [
        offset
        for offset in offsets
        if not any(
            start < offset < stop for start, stop in (t.target_span for t in translation.terms)
        )
    ]
    offset = min(free_offsets, key=lambda candidate: abs(candidate - ideal_offset))
    if output:
        translation = replace_target_text(translation, Span(offset, offset), " ")
    offset += offset > 0
    return _add_term(
        translation, requirement, Span(offset, offset), requirement.texts[0], ["repaired"]
    )
