"""Transliterates Japanese loanwords and names into the Latin alphabet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hybridmt.oov.character_model import MIN_TRAINING_PAIRS, CharacterDecoder, train_letter_model
from hybridmt.oov.lexicon import LexiconEntry
from hybridmt.terms.candidates import WeightedTranslations
from hybridmt.terms.corpus_statistics import estimate_smoothed_rates
from hybridmt.terms.scoring import ScoredPhrases, add_concatenations
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.text.variants import get_katakana_reading, is_katakana, romanize_katakana

_WORD_SEPARATOR = "_"  # represents a space in a sequence of letters
_PHONETIC_FOLDING = str.maketrans("lvcqxwfd", "rbkkkuht")  # letters that katakana conflates
_MIN_PHONETIC_SIMILARITY = 0.5
_MIN_PRIMARY_PROBABILITY = 0.4  # only a word's main translations count toward the rates
_MAX_CLASS_CHARACTERS = 4  # longer words are in the class of this length
_DEFAULT_RATE = 0.5
_NO_READING_COST = 1.0  # for transliterating a word's characters instead of its reading


def _is_transliteration(reading: str, target: Sequence[str]) -> bool:
    """Return whether `target` is ASCII and phonetically similar to the katakana `reading`."""
    from difflib import SequenceMatcher

    spelling = "".join(target)
    if not spelling.isascii():
        return False
    folded_spelling = spelling.translate(_PHONETIC_FOLDING)
    folded_reading = romanize_katakana(reading).translate(_PHONETIC_FOLDING)
    similarity = SequenceMatcher(None, folded_spelling, folded_reading, autojunk=False).ratio()
    return similarity >= _MIN_PHONETIC_SIMILARITY


def _get_word_class(word: str) -> str:
    """Return the key of `word` in the transliteration rates: katakana, or else its length."""
    return "katakana" if is_katakana(word) else f"other{min(len(word), _MAX_CLASS_CHARACTERS)}"


def train_transliteration(
    entries: Sequence[LexiconEntry], directory: Path, threads: int | None
) -> tuple[dict[str, float], set[LexiconEntry]]:
    """Train a model in `directory` on those Japanese `entries` that are transliterations.

    Return the fraction of transliterations in each word class, and the entries trained on. If
    there are too few, both are empty and `directory` is not created. Training uses at most
    `threads` cores, or all for None.
    """
    examples: dict[tuple[str, tuple[str, ...]], None] = {}  # an ordered set
    trials = []
    transliterated_entries = set()
    for entry in entries:
        reading = get_katakana_reading(entry.word)
        if not reading:
            continue
        is_transliteration = _is_transliteration(reading, entry.target)
        if entry.probability > _MIN_PRIMARY_PROBABILITY:
            trials.append((_get_word_class(entry.word), is_transliteration))
        if is_transliteration:
            transliterated_entries.add(entry)
            letters = tuple(_WORD_SEPARATOR.join(entry.target))
            examples[reading, letters] = None
            examples[entry.word, letters] = None
    if len(examples) < MIN_TRAINING_PAIRS:
        return {}, set()
    train_letter_model(list(examples), directory, threads)
    return estimate_smoothed_rates(trials), transliterated_entries


class Transliterator:
    """Applies the model in `directory`, with the `rates` that `train_transliteration` returned."""

    def __init__(self, directory: Path, rates: Mapping[str, float]) -> None:
        self._decoder = CharacterDecoder(directory)
        self._rates = rates

    def transliterate_word(self, word: str) -> WeightedTranslations:
        """Return the transliterations of `word`, and the transliteration rate of its class.

        Both the word's katakana reading and, at a cost, its characters are decoded.
        """
        scores: ScoredPhrases = {}
        if classify_token(word) is TokenType.UNSPACED:
            reading = get_katakana_reading(word)
            if reading:
                scores = self._decode_phrases(reading)
            if reading != word:
                add_concatenations(scores, {(): 0.0}, self._decode_phrases(word), _NO_READING_COST)
        return scores, self._rates.get(_get_word_class(word), _DEFAULT_RATE)

    def _decode_phrases(self, characters: str) -> ScoredPhrases:
        """Decode `characters` into phrases, with scores relative to the best one."""
        letter_scores = self._decoder.decode_word(characters)
        max_score = max(letter_scores.values(), default=0.0)
        scores = {}
        # In reverse n-best order, so that a duplicate phrase keeps its best score.
        for letters, score in reversed(letter_scores.items()):
            if phrase := tuple("".join(letters).replace(_WORD_SEPARATOR, " ").split()):
                scores[phrase] = score - max_score
        return scores
