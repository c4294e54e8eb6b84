"""Phrase-based models whose source tokens are the characters of one word.

With words as target tokens, this is the OOV decoder of Chang et al. (2011). With letters as target
tokens, it is a transliteration model.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.formats.moses_xml import MarkedSentence
from hybridmt.smt.decoder import Decoder
from hybridmt.smt.model import SmtModel
from hybridmt.smt.settings import DecoderSettings
from hybridmt.terms.scoring import ScoredPhrases
from hybridmt.text.corpus import Corpus

WordPairs = Sequence[tuple[str, Sequence[str]]]
"""Training examples: source words, each with its target tokens."""

MIN_TRAINING_PAIRS = 20
"""No character model is trained from fewer examples."""

_MODEL_FILE = "smt.json"
_TABLE_DIRECTORY = "table"
_LANGUAGE_MODEL_FILE = "lm.bin"

_DEV_PAIR_COUNT = 400
_MIN_PAIRS_FOR_TUNING = 10 * _DEV_PAIR_COUNT
_TUNING_ROUNDS = 3

_DECODER_SETTINGS = DecoderSettings(
    stack_size=10, pop_limit=30, n_best=8, distinct=True, n_best_factor=4
)
_MAX_WORD_CHARACTERS = 30
_SCORE_SCALE = 5.0  # the feature weights sum to 1, so raw scores are too flat as log probabilities


def _create_corpora(pairs: WordPairs) -> tuple[Corpus, Corpus]:
    words, targets = zip(*pairs, strict=True)
    return Corpus.from_sentences(words), Corpus.from_sentences(targets)


def _train_untuned_model(
    pairs: WordPairs,
    directory: Path,
    threads: int | None,
    *,
    max_phrase_length: int,
    language_model_order: int,
    distortion_limit: int,
) -> SmtModel:
    # Imported on use, so that translation does not load the training modules.
    from hybridmt.smt.align import align_corpus
    from hybridmt.smt.symmetrize import symmetrize_alignments
    from hybridmt.smt.training import train_phrase_model

    directory.mkdir(exist_ok=True)
    source, target = _create_corpora(pairs)
    alignment = symmetrize_alignments(*align_corpus(source, target, threads=threads))
    model = train_phrase_model(
        AlignedCorpus(source, target, alignment),
        directory / _TABLE_DIRECTORY,
        directory / _LANGUAGE_MODEL_FILE,
        max_phrase_length=max_phrase_length,
        language_model_order=language_model_order,
    )
    return replace(model, distortion_limit=distortion_limit)


def train_translation_model(pairs: WordPairs, directory: Path, threads: int | None) -> None:
    """Train a model from characters to target words on `pairs`, and save it in `directory`.

    Its feature weights are fixed. Alignment uses at most `threads` cores, or all for None.
    """
    model = _train_untuned_model(
        pairs, directory, threads, max_phrase_length=4, language_model_order=3, distortion_limit=4
    )
    model = model.with_weights({"WordPenalty0": [-0.2], "PhrasePenalty0": [0.0], "LM0": [0.05]})
    model.save(directory / _MODEL_FILE)


def train_letter_model(pairs: WordPairs, directory: Path, threads: int | None) -> None:
    """Train a monotone model from characters to letters on `pairs`, and save it in `directory`.

    If there are enough pairs, a sample is held out to tune the feature weights. Alignment uses at
    most `threads` cores, or all for None.
    """
    dev_pairs: WordPairs = []
    if len(pairs) >= _MIN_PAIRS_FOR_TUNING:
        dev_pairs = pairs[:: len(pairs) // _DEV_PAIR_COUNT]
    dev_words = {word for word, _ in dev_pairs}
    model = _train_untuned_model(
        [(word, letters) for word, letters in pairs if word not in dev_words],
        directory,
        threads,
        max_phrase_length=7,
        language_model_order=6,
        distortion_limit=0,
    )
    if dev_pairs:
        from hybridmt.smt.tuning import tune

        model = tune(model, *_create_corpora(dev_pairs), rounds=_TUNING_ROUNDS).model
    model.save(directory / _MODEL_FILE)


class CharacterDecoder:
    """Decodes words with the character model saved in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._decoder = Decoder(SmtModel.load(directory / _MODEL_FILE), _DECODER_SETTINGS)

    def decode_word(self, word: str) -> ScoredPhrases:
        """Return the n-best outputs for `word`, except those that copy an unknown character."""
        if len(word) > _MAX_WORD_CHARACTERS:
            return {}
        nbest = self._decoder.decode_sentence(MarkedSentence(list(word)))
        # The only feature that is not tunable is the unknown word penalty.
        penalties = nbest.features[:, ~self._decoder.model.tunable_mask].sum(axis=1).tolist()
        rows = zip(nbest.text.split("\n"), nbest.scores.tolist(), penalties, strict=False)
        return {
            tuple(line.split(" ")): _SCORE_SCALE * score
            for line, score, unknown_penalty in rows
            if line and not unknown_penalty
        }
