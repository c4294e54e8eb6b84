"""The decoder's search space for one sentence."""

from collections.abc import Sequence
from typing import final

from hybridmt._native.options import OptionCache

@final
class SentenceChart:
    """The translation options, future scores and reordering constraints of a batch of sentences.

    `exclusive` and `constraint` select Moses's XML input modes.
    """

    def __new__(
        cls,
        option_cache: OptionCache,
        max_phrase_length: int,
        distortion_limit: int,
        drop_unknown: bool,
        exclusive: bool,
        constraint: bool,
    ) -> SentenceChart: ...
    def add_sentence(
        self,
        words: Sequence[str],
        markup: Sequence[tuple[int, int, str, float]],
        walls: Sequence[tuple[int, int]],
        zones: Sequence[tuple[int, int]],
        placeholder_positions: Sequence[int],
    ) -> None:
        """Append the sentence `words` to the batch.

        `markup` holds (start, stop, target text, natural log probability). `walls` holds (index of
        the word before the wall, zone index or -1), and `zones` holds (start, stop). A table option
        must have a link for each word in `placeholder_positions`.
        """
