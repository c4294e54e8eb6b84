"""Stores and loads the vocabularies of the neural systems."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from hybridmt.nmt.subword_encoder import SubwordEncoder
from hybridmt.nmt.vocabulary import JointVocabulary
from hybridmt.resources.loader import ModelResources
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.text.corpus import Vocabulary


def build_frequent_word_vocabulary(
    control_tokens: Sequence[str], statistics: CorpusStatistics
) -> JointVocabulary:
    """Return a vocabulary of `control_tokens` and the in-vocabulary words of `statistics`."""
    return JointVocabulary.from_tokens(
        control_tokens, statistics.target.vocabulary_words, statistics.source.vocabulary_words
    )


def save_word_vocabulary(
    directory: Path, joint_vocabulary: JointVocabulary, dictionary: Mapping[str, str] | None = None
) -> None:
    """Write `joint_vocabulary`, and any word `dictionary`, to a network's `directory`."""
    store = ArrayStoreWriter(directory)
    store.write_words("symbols", joint_vocabulary.vocabulary.words)
    if dictionary is not None:
        store.write_words("dictionary", list(chain.from_iterable(dictionary.items())))
    store.write_header(outputs=joint_vocabulary.output_size)


def load_word_vocabulary(directory: Path) -> JointVocabulary:
    """Read the vocabulary that `save_word_vocabulary` wrote to `directory`."""
    store = ArrayStore(directory)
    return JointVocabulary(Vocabulary(store.read_words("symbols")), store.metadata["outputs"])


def load_word_dictionary(directory: Path) -> dict[str, str]:
    """Read the dictionary that `save_word_vocabulary` wrote to `directory`."""
    words = ArrayStore(directory).read_words("dictionary")
    return dict(zip(words[::2], words[1::2], strict=True))


def load_subword_encoder(
    resources: ModelResources, control_tokens: Sequence[str] = ()
) -> SubwordEncoder:
    """Return an encoder for the subwords in `resources`, with ids for `control_tokens`."""
    store = ArrayStore(resources.get_stage_path("subwords"))
    joint_vocabulary = JointVocabulary.from_tokens(
        control_tokens, store.read_words("target"), store.read_words("source")
    )
    return SubwordEncoder(resources.bpe_codes, joint_vocabulary)
