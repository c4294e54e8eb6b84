"""A lexicon that is given by a dictionary, for the tests of the checks."""

from hybridmt.translation.checks.lexicon import LexiconEntry


class StaticLexicon:
    """Has `translations`, which maps a lower-case source word to its stems, and nothing else."""

    def __init__(self, translations):
        self._translations = translations

    def is_source_stop_word(self, word):
        return False

    def get_entry(self, word):
        stems = tuple(self._translations.get(word, "").split())
        return LexiconEntry(stems, 0.9 if stems else 0.0, 0.0)
