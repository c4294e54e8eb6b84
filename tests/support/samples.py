"""Seeded random corpora for property tests."""

import random

from hybridmt.formats.alignment import AlignedCorpus, Alignment
from hybridmt.text.corpus import Corpus

EXTRA_LINK_PROBABILITY = 0.15


def generate_sentences(
    seed, sentence_count=40, vocabulary_size=6, max_length=9, min_length=0, prefix="w"
):
    """Return random sentences of words such as "w3", in which low numbers are more frequent."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(sentence_count):
        length = rng.randint(min_length, max_length)
        word_ids = [int(vocabulary_size * rng.random() ** 2) for _ in range(length)]
        sentences.append([f"{prefix}{word_id}" for word_id in word_ids])
    return sentences


def generate_links(seed, sources, targets, density=0.7):
    """Return a set of (source index, target index) links for each pair of `sources` and `targets`.

    Links lie near the diagonal, so that many phrase pairs are consistent with them. `density` is
    the probability of a source word's first link.
    """
    rng = random.Random(seed)
    link_sets = []
    for source, target in zip(sources, targets, strict=True):
        links = set()
        for source_index in range(len(source)):
            for probability in (density, EXTRA_LINK_PROBABILITY):
                if target and rng.random() < probability:
                    target_index = source_index * len(target) // len(source) + rng.randint(-1, 1)
                    links.add((source_index, min(max(target_index, 0), len(target) - 1)))
        link_sets.append(links)
    return link_sets


def build_aligned_corpus(sources, targets, links):
    """Build an `AlignedCorpus` from `sources`, `targets` and each pair's `links`."""
    return AlignedCorpus(
        Corpus.from_sentences(sources), Corpus.from_sentences(targets), Alignment.from_links(links)
    )


def get_link_sets(alignment):
    """Return the set of (source index, target index) links of each sentence in `alignment`."""
    links = [tuple(link) for link in alignment.links.tolist()]
    offsets = alignment.offsets.tolist()
    return [set(links[offsets[index] : offsets[index + 1]]) for index in range(len(alignment))]
