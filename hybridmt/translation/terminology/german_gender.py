"""Tells the gender of a German noun by the articles that precede it in the training corpus."""

from collections import Counter
from functools import lru_cache
from itertools import islice

from hybridmt.terms.german_nouns import Gender, GermanNoun
from hybridmt.terms.morphology import load_morphology
from hybridmt.translation.checks.lexicon import Lexicon

# The first determiner of a row can also precede a plural.
_DETERMINERS = {
    Gender.MASCULINE: ("den", "einen", "jeden"),
    Gender.FEMININE: ("die", "eine", "einer", "zur"),
    Gender.NEUTER: ("", "das", "dieses", "jedes"),
}
_MIN_COUNT_RATIO = 3
_MIN_OVERRIDING_COUNT = 3
"""From this count on, the corpus overrides the genders that the noun's forms allow."""
_MAX_COMPOUNDS = 50
_MIN_MODIFIER_CHARACTERS = 3
_CACHE_SIZE = 1 << 12


class GenderEstimator:
    """Narrows the genders of nouns by the target corpus of `lexicon`, which may be empty."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.list_genders = lru_cache(maxsize=_CACHE_SIZE)(self._estimate_genders)

    def _estimate_genders(self, noun: GermanNoun) -> tuple[Gender, ...]:
        """Return the gender of `noun`, or all possible ones if the corpus does not tell.

        The evidence is the noun itself, or else its head, or else compounds with that head.
        """
        if not noun.singular:
            return ()
        lemma = noun.singular[0]
        word = lemma.rpartition("-")[2]
        splits = load_morphology("de").iterate_compound_splits(word)
        head = next((head for _, head in splits), word).lower()
        compounds = (
            compound
            for compound in self._lexicon.target_words
            if compound.endswith(head) and len(compound) >= len(head) + _MIN_MODIFIER_CHARACTERS
        )
        for words in ([word.lower()], [head], islice(compounds, _MAX_COMPOUNDS)):
            counts = Counter[Gender]()
            for word in words:
                counts += self._count_determiners(word, may_be_plural=lemma in noun.plural)
            for gender, count in counts.most_common(1):
                is_possible = gender in noun.genders or count >= _MIN_OVERRIDING_COUNT
                if is_possible and count >= _MIN_COUNT_RATIO * (counts.total() - count):
                    return (gender,)
        return noun.genders

    def _count_determiners(self, word: str, may_be_plural: bool) -> Counter[Gender]:
        count_phrase = self._lexicon.count_target_phrase
        return Counter(
            {
                gender: sum(count_phrase([item, word]) for item in determiners[may_be_plural:])
                for gender, determiners in _DETERMINERS.items()
            }
        )
