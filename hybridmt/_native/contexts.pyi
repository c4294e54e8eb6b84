"""The decoder's language models as one weighted automaton."""

from collections.abc import Sequence
from typing import final

from hybridmt._native.language_model import NgramScorer

@final
class LanguageModelAutomaton:
    """The log-linear combination of `scorers`. `weights` apply to natural log probabilities."""

    def __new__(
        cls, scorers: Sequence[NgramScorer], weights: Sequence[float]
    ) -> LanguageModelAutomaton: ...
