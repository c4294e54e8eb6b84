"""Encodes a corpus for fine-tuning, as its sentences would be presented for translation."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.nmt.dataset import ParallelDataset, RaggedArray, SourceDataset
from hybridmt.pipeline.pair_splitting import split_pair
from hybridmt.pipeline.stages.corpus import ParallelText
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.storage.files import read_lines
from hybridmt.text.spans import Span
from hybridmt.translation.pretrained.searcher import encode_framed_source
from hybridmt.translation.pretrained.vocabulary import (
    BaseVocabulary,
    generate_stand_ins,
    replace_spans,
)
from hybridmt.translation.segmentation import MAX_SENTENCE_TOKENS

_MAX_PAIR_SUBWORDS = 320
_RESERVED_POSITIONS = 4


def read_training_pairs(
    text: ParallelText,
    corpus: TokenizedCorpus,
    aligned: AlignedCorpus,
    max_token_count: float,
    seed: int,
) -> Iterator[tuple[str, str]]:
    """Yield the raw pairs of `text` that `corpus` does not hold out, the long ones in pieces.

    `aligned` has all pairs of `corpus`. Beyond `max_token_count` target tokens, the pairs are a
    sample by `seed`.
    """
    sample_fraction = max_token_count / len(aligned.target.tokens)
    is_sampled = np.random.default_rng(seed).random(len(aligned.target)) < sample_fraction
    sources, targets = (
        list(compress(read_lines(path, text.encoding), corpus.is_line_used)) for path in text.paths
    )
    source_lengths = aligned.source.sentence_lengths
    offsets = aligned.alignment.offsets
    for index in np.flatnonzero(is_sampled & ~corpus.is_held_out).tolist():
        if source_lengths[index] > MAX_SENTENCE_TOKENS:
            links = aligned.alignment.links[offsets[index] : offsets[index + 1]]
            yield from split_pair(sources[index], targets[index], links, corpus.text_processor)
        else:
            yield sources[index], targets[index]


def encode_pairs(
    pairs: Iterable[tuple[str, str]], vocabulary: BaseVocabulary, max_positions: int
) -> ParallelDataset:
    """Return `pairs` in the ids of `vocabulary`, without unencodable or overlong ones.

    `max_positions` is the network's limit on a length.
    """
    tokenizer = vocabulary.tokenizer
    max_length = min(_MAX_PAIR_SUBWORDS, max_positions - _RESERVED_POSITIONS)
    source_rows = []
    target_rows = []
    for pair in pairs:
        source, target = _replace_unreadable_text(*pair, vocabulary)
        source_ids = encode_framed_source(tokenizer, source)
        target_ids = tokenizer.encode_target(target)
        is_short = max(len(source_ids), len(target_ids)) <= max_length
        if is_short and tokenizer.special_ids.isdisjoint(target_ids):
            source_rows.append(source_ids)
            target_rows.append(target_ids)
    return ParallelDataset(
        SourceDataset(RaggedArray.from_rows(source_rows)),
        RaggedArray.from_rows_with_eos(target_rows),
        max_length,
    )


def _replace_unreadable_text(
    source: str, target: str, vocabulary: BaseVocabulary
) -> tuple[str, str]:
    """Replace text of `source` that `vocabulary` lacks, and its copy in `target`, by a code."""
    spans = vocabulary.find_unreadable_spans(source)
    if not spans:
        return source, target
    replacements = list(zip(spans, generate_stand_ins(source + target), strict=False))
    for span, stand_in in replacements:
        text = source[slice(*span)]
        if (start := target.find(text)) >= 0:
            target = replace_spans(target, [(Span(start, start + len(text)), stand_in)])
    return replace_spans(source, replacements), target
