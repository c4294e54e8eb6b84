"""Learns the merges of byte-pair encoding."""

def learn_merges(word_counts: dict[str, int], merge_count: int) -> str:
    """Return up to `merge_count` merges for `word_counts`, as lines of a version 0.2 codes file."""
