"""Projects source spans through a word alignment onto the target side."""

from hybridmt.formats.alignment import AlignedCorpus, compute_aligned_spans
from hybridmt.text.spans import Span


class SpanProjector:
    """Finds the target span that is consistent with a source span (Koehn et al. 2003).

    All positions are indices into the token arrays of the whole `corpus`. The Boolean array
    `is_aligned` tells for each source token whether it has a link.
    """

    def __init__(self, corpus: AlignedCorpus) -> None:
        source_positions, target_positions = corpus.links.T
        target_starts, target_stops = compute_aligned_spans(
            source_positions, target_positions, len(corpus.source.tokens)
        )
        source_starts, source_stops = compute_aligned_spans(
            target_positions, source_positions, len(corpus.target.tokens)
        )
        self.is_aligned = target_starts < target_stops
        # For a few elements, `min` and `max` are faster on a memoryview than on an array.
        self._target_starts = target_starts.data
        self._target_stops = target_stops.data
        self._source_starts = source_starts.data
        self._source_stops = source_stops.data

    def project_span(self, start: int, stop: int, max_length: int) -> Span | None:
        """Return the smallest target span that covers the links of source tokens `start:stop`.

        Return None if those tokens have no link, if the target span has more than `max_length`
        tokens, or if one of its tokens is linked to a source token outside `start:stop`.
        """
        target_start = min(self._target_starts[start:stop])
        target_stop = max(self._target_stops[start:stop])
        if not 0 < target_stop - target_start <= max_length:
            return None
        if (
            min(self._source_starts[target_start:target_stop]) < start
            or max(self._source_stops[target_start:target_stop]) > stop
        ):
            return None
        return Span(target_start, target_stop)
