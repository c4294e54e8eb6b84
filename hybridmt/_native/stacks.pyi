"""Phrase-based stack decoding."""

from typing import final

from hybridmt._native.chart import SentenceChart

@final
class StackDecoder:
    """Builds the search graph of one sentence at a time. Each thread needs a separate instance.

    A stack keeps at most `stack_size` hypotheses within `log_beam_threshold` (a natural log) of
    the best one. At most `pop_limit` options are applied per stack; 0 means no limit.
    `early_distortion` selects the distortion cost of Moore and Quirk (2007).
    """

    def __new__(
        cls,
        stack_size: int,
        pop_limit: int,
        log_beam_threshold: float,
        early_distortion: bool = False,
    ) -> StackDecoder: ...
    def build_search_graph(self, chart: SentenceChart, keep_arcs: bool) -> None:
        """Decode `chart`. `keep_arcs` retains the recombined arcs that n-best lists require."""
