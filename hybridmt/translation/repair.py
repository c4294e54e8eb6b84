"""The strategies by which a sentence that failed a check is translated again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hybridmt.resources.manifest import Manifest
from hybridmt.systems.registry import SYSTEMS
from hybridmt.systems.selection import rank_systems, select_fallback_system
from hybridmt.text.spans import Span
from hybridmt.translation.checks.checker import SegmentChecker
from hybridmt.translation.checks.clauses import group_clauses, split_clauses
from hybridmt.translation.passages import Passage
from hybridmt.translation.protocol import TextConstraint, TranslationHint
from hybridmt.translation.results import Check, SegmentFailure, Translation

# A glossary is binding, and a changed fact outweighs any fault of wording.
_SEVERITIES = {
    Check.PROTECTED_SPAN: 10,
    Check.NEGATION: 10,
    Check.GLOSSARY: 1000,
    Check.OMISSION: 4,
    Check.REPETITION: 2,
    Check.UNTRANSLATED: 0,
}
_MIN_FALLBACK_BLEU_RATIO = 0.8
_MAX_REPLACED_LENGTH_RATIO = 0.87
_SPAN_CHECKS = (Check.PROTECTED_SPAN, Check.GLOSSARY)


class Attempt(NamedTuple):
    """A way to translate a sentence: its `pieces` with their offsets, each requested separately."""

    pieces: list[tuple[int, Passage]]
    forces_all_spans: bool


@dataclass(slots=True)
class SentenceState:
    """A sentence at `offset` of its text, with its best translation so far."""

    offset: int
    passage: Passage
    hints: Sequence[TranslationHint] = ()
    result: Translation | SegmentFailure | None = None
    attempt: Attempt | None = None
    """The attempt whose results are awaited."""
    has_lost_span: bool = False
    """Whether any translation so far has lost a protected span or violated the glossary."""
    is_short: bool = False
    """Whether the first translation is so short that the fallback system's is compared with it."""
    repair_constraints: list[TextConstraint] = field(default_factory=list)

    @property
    def failed_checks(self) -> set[Check]:
        """The checks that the best translation fails, and that another attempt may pass."""
        if not isinstance(self.result, Translation) or not self.result.failed_checks:
            return set()
        return {
            failure.check for failure in self.result.failed_checks if _SEVERITIES[failure.check]
        }

    @property
    def needs_attempt(self) -> bool:
        """Whether the sentence has no result yet, or one that another attempt may improve."""
        return self.result is None or self.is_short or bool(self.failed_checks)

    def consider_translation(self, translation: Translation) -> None:
        """Adopt the checked `translation` if it is the first, or has lesser faults.

        With equal faults, it replaces a short translation if it is clearly longer.
        """
        for failure in translation.failed_checks:
            self.has_lost_span |= failure.check in _SPAN_CHECKS
        if not isinstance(self.result, Translation) or self._is_better(translation, self.result):
            self.result = translation
        self.is_short = False

    def _is_better(self, translation: Translation, best: Translation) -> bool:
        severity_change = _sum_severity(translation) - _sum_severity(best)
        if severity_change or not self.is_short:
            return severity_change < 0
        return len(best.translation) < _MAX_REPLACED_LENGTH_RATIO * len(translation.translation)


Strategy = Callable[[SentenceState, SegmentChecker], Attempt | None]
"""Returns the next attempt for a sentence, or None if the strategy does not apply."""


class Pass(NamedTuple):
    """One pass over the sentences that need an attempt."""

    plan_attempt: Strategy
    uses_fallback: bool = False
    """Whether the fallback system translates, instead of the job's."""
    uses_nbest: bool = False


def list_passes(*, is_neural: bool, has_fallback: bool, prefers_fallback: bool) -> list[Pass]:
    """Return the passes for a system that `is_neural`, or else is phrase-based.

    If the model `has_fallback`, that makes the last repair, or with `prefers_fallback` all of them.
    Passes with a network come first, as the GPU pipeline requires.
    """
    if not is_neural:
        return [Pass(plan_whole_attempt), Pass(plan_forced_attempt), Pass(plan_constrained_attempt)]
    if has_fallback and prefers_fallback:
        return [
            Pass(plan_grouped_attempt),
            Pass(plan_alternative_attempt, uses_fallback=True),
            Pass(plan_constrained_attempt, uses_fallback=True),
            Pass(plan_fallback_attempt, uses_fallback=True),
        ]
    passes = [
        Pass(plan_grouped_attempt),
        Pass(plan_nbest_attempt, uses_nbest=True),
        Pass(plan_constrained_attempt),
    ]
    return [*passes, Pass(plan_fallback_attempt, uses_fallback=True)] if has_fallback else passes


def is_fallback_competitive(manifest: Manifest) -> bool:
    """Return whether the phrase-based system of `manifest` is nearly as good as its networks.

    It then translates the sentences on which they fail better than they do, and faster.
    """
    fallback_system = select_fallback_system(manifest)
    scores = {
        name: score
        for name, score in rank_systems(manifest).items()
        if not SYSTEMS[name].is_pretrained
    }
    if fallback_system is None:
        return False
    return scores[fallback_system] >= _MIN_FALLBACK_BLEU_RATIO * max(scores.values())


def plan_whole_attempt(state: SentenceState, checker: SegmentChecker) -> Attempt | None:
    """Translate the sentence of `state` whole, with only the eager spans forced."""
    return Attempt([(0, state.passage)], forces_all_spans=False)


def plan_grouped_attempt(state: SentenceState, checker: SegmentChecker) -> Attempt | None:
    """Translate as `plan_whole_attempt` does, but an unusually long sentence in groups of clauses.

    A network omits parts of a sentence that is longer than those it was trained on.
    """
    passage = state.passage
    max_bytes = checker.length_model.max_typical_bytes
    if len(passage.text.encode()) <= max_bytes:
        return plan_whole_attempt(state, checker)
    clauses = split_clauses(passage.text, passage.whole_spans)
    groups = group_clauses(passage.text, clauses, max_bytes)
    return Attempt(_split_passage(passage, groups), forces_all_spans=False)


def plan_forced_attempt(state: SentenceState, checker: SegmentChecker) -> Attempt | None:
    """Translate the sentence of `state` whole with all spans forced, if one was lost."""
    return Attempt([(0, state.passage)], forces_all_spans=True) if state.has_lost_span else None


def plan_nbest_attempt(state: SentenceState, checker: SegmentChecker) -> Attempt | None:
    """Search again for the next hypotheses, with all spans forced if one was lost.

    A clause that the best hypothesis omits is missing from the next ones too, and those of a long
    sentence rarely differ where the fault is.
    """
    if not state.failed_checks or Check.OMISSION in state.failed_checks:
        return None
    if len(state.passage.text.encode()) > checker.length_model.max_typical_bytes:
        return None
    return Attempt([(0, state.passage)], state.has_lost_span)


def plan_constrained_attempt(state: SentenceState, checker: SegmentChecker) -> Attempt | None:
    """Add the checker's constraints; without any, or after an omission, go clause by clause."""
    failed_checks = state.failed_checks
    if not failed_checks:
        return None
    passage = _add_repair_constraints(state, checker)
    pieces = [(0, passage)]
    if Check.OMISSION in failed_checks or not state.repair_constraints:
        pieces = _split_passage(passage, split_clauses(passage.text, passage.whole_spans))
    is_new_request = len(pieces) > 1 or state.repair_constraints or state.has_lost_span
    return Attempt(pieces, state.has_lost_span) if is_new_request else None


def plan_alternative_attempt(state: SentenceState, checker: SegmentChecker) -> Attempt | None:
    """Translate the sentence of `state` whole, with all spans forced only if one was lost.

    Another system usually keeps a negation unforced, and then positions it better.
    """
    return Attempt([(0, state.passage)], state.has_lost_span)


def plan_fallback_attempt(state: SentenceState, checker: SegmentChecker) -> Attempt | None:
    """Translate the sentence whole with another system, with every span and constraint forced."""
    if not state.failed_checks:
        return None
    return Attempt([(0, _add_repair_constraints(state, checker))], forces_all_spans=True)


def _split_passage(passage: Passage, spans: Sequence[Span]) -> list[tuple[int, Passage]]:
    """Split `passage` into `spans`, each of which continues the sentence of the one before."""
    return passage.split_at((span.start for span in spans[1:]), lambda _: True)


def _add_repair_constraints(state: SentenceState, checker: SegmentChecker) -> Passage:
    """Return the passage of `state` with the constraints against all its faults so far."""
    if isinstance(state.result, Translation):
        constraints = state.repair_constraints + checker.create_repair_constraints(state.result)
        state.repair_constraints = list(dict.fromkeys(constraints))
    return state.passage.add_constraints(state.repair_constraints)


def _sum_severity(translation: Translation) -> int:
    return sum(_SEVERITIES[failure.check] for failure in translation.failed_checks)
