"""Moses's factored tokens, such as `house|NN`. Factor 0 is the surface form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

DEFAULT_FACTOR_DELIMITER = "|"


@dataclass(frozen=True)
class FactorFormat:
    """The layout of tokens that have `factor_count` factors, separated by `delimiter`."""

    factor_count: int = 1
    surface_index: int = 0
    """The index of the surface form among the factors of a token."""
    delimiter: str = DEFAULT_FACTOR_DELIMITER

    @property
    def is_factored(self) -> bool:
        """Whether a token has other factors than its surface form."""
        return self.factor_count > 1

    def split_factors(self, token: str) -> list[str]:
        """Return the factors of `token`, or only `token` if it lacks any of them."""
        factors = token.split(self.delimiter) if self.is_factored else [token]
        return factors if len(factors) >= self.factor_count and all(factors) else [token]

    def get_surface(self, token: str) -> str:
        """Return the surface form of `token`, which is `token` itself if it is not factored."""
        factors = self.split_factors(token)
        return factors[self.surface_index] if len(factors) > 1 else token

    def replace_surface(
        self, token: str, surface: str, convert_factor: Callable[[str], str] = str
    ) -> str:
        """Return `token` with the surface form `surface`, and `convert_factor` on its others."""
        factors = list(map(convert_factor, self.split_factors(token)))
        factors[self.surface_index if len(factors) > 1 else 0] = surface
        return self.delimiter.join(factors)

    def infer_from_tokens(self, tokens: Sequence[str]) -> "FactorFormat":
        """Return this format if it is factored, and otherwise the format of the line `tokens`.

        A line is factored if it has several tokens, all with the same number of non-empty factors.
        """
        if self.is_factored or len(tokens) < 2 or self.delimiter not in tokens[0]:
            return self
        factor_count = tokens[0].count(self.delimiter) + 1
        candidate = FactorFormat(factor_count, 0, self.delimiter)
        if all(len(candidate.split_factors(token)) == factor_count for token in tokens):
            return candidate
        return self


UNFACTORED = FactorFormat()
