"""Builders for the tests of terms, OOV translation and the Moses filters.

The sample languages are model-written.
"""

import itertools
import random

from hybridmt.formats.arpa import write_arpa
from hybridmt.formats.kenlm_binary import write_probing_model
from hybridmt.lm.estimation import estimate_language_model
from hybridmt.lm.model import LanguageModel
from hybridmt.storage.atomic import open_atomic_output
from hybridmt.terms.boundaries import BoundaryFinder
from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.terms.selection import BoundarySelector
from hybridmt.terms.settings import TermSettings
from hybridmt.terms.types import Candidate, Origin, Term
from hybridmt.text.corpus import Corpus
from hybridmt.text.spans import Span
from support.samples import build_aligned_corpus

MOSES_INI = """[feature]
UnknownWordPenalty
Distortion
PhraseDictionaryMemory name=TM num-features=1 path=table
KENLM name=LM path=lm
[weight]
Distortion0= 1
TM= 1
LM= 0.1
"""


def create_term(start, stop, probabilities):
    """Return a term with a table candidate for each target text in the dict `probabilities`."""
    candidates = tuple(
        Candidate(tuple(target.split()), probability, Origin.TABLE)
        for target, probability in probabilities.items()
    )
    return Term(Span(start, stop), candidates)


def build_uppercase_corpus(sources):
    """Return a corpus that translates each word of `sources`, in order, by its uppercase form."""
    targets = [[word.upper() for word in words] for words in sources]
    links = [[(index, index) for index in range(len(words))] for words in sources]
    return build_aligned_corpus(sources, targets, links)


def build_compound_corpus():
    """Return 400 sentence pairs in which "valve" ends compounds and "opens" takes any object."""
    rng = random.Random(1)
    nouns = ["".join(letters) for letters in itertools.product("bcdfgh", "aeiou", "lmn")]
    rare_words = ("".join(letters) for letters in itertools.product("qrstvwxz", repeat=3))
    lines = [
        f"the {rng.choice(['gate', 'ball'])} valve of the {next(rare_words)} ,"
        f" it opens {rng.choice(nouns)} ."
        for _ in range(400)
    ]
    return build_uppercase_corpus([line.split() for line in lines])


def build_boundary_selector(corpus):
    """Return a selector for `corpus`, with a vocabulary of 80 words and one stop word."""
    settings = TermSettings(vocabulary_size=80, stop_words=1)
    statistics = CorpusStatistics.from_corpus(corpus, settings)
    return BoundarySelector(statistics, BoundaryFinder.from_corpus(corpus, statistics.source, 0.5))


def build_language_model(directory, sentences):
    """Return a trigram language model of `sentences`, stored in `directory`."""
    path = directory / "lm.bin"
    write_probing_model(estimate_language_model(Corpus.from_sentences(sentences), 3), path)
    return LanguageModel(path)


def write_moses_model(directory, translations):
    """Write a Moses model for the dict `translations` to `directory`, and return its ini path."""
    rows = []
    for source, target in translations.items():
        links = "0-0 1-1" if " " in source else ""
        rows.append(f"{source} ||| {target} ||| 1 ||| {links}\n")
    (directory / "table").write_text("".join(rows), encoding="utf-8")
    targets = Corpus.from_sentences(map(str.split, translations.values()))
    with open_atomic_output(directory / "lm") as stream:
        write_arpa(estimate_language_model(targets, 3), stream)
    (directory / "moses.ini").write_text(MOSES_INI)
    return directory / "moses.ini"
