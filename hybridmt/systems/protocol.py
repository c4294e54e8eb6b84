"""The interface of a system that translates tokenized sentences."""

from collections.abc import Sequence
from typing import Protocol

from hybridmt.memory.phrases import SentenceMatches
from hybridmt.terms.types import Hypothesis, TermConstraints
from hybridmt.text.corpus import Sentences


class TokenSystem(Protocol):
    """Translates sentences of model tokens. Implementations inherit the default members."""

    def translate_tokens(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches = ()
    ) -> list[Hypothesis]:
        """Return a hypothesis for each of `sentences` that honors its terms in `constraints`.

        The system may take the wording of a sentence's `matches`, or ignore them.
        """

    @property
    def uses_pytorch(self) -> bool:
        """Whether the system computes in PyTorch, whose threads and devices survive no fork."""
        return False

    def validate_sentence(self, tokens: Sequence[str]) -> None:
        """Raise `LineError` if the sentence `tokens` exceeds a limit of this system."""
        return

    @property
    def uses_gpu(self) -> bool:
        """Whether the system runs on a GPU. Reading this loads its network."""
        return False
