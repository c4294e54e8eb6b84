"""Prints a sample of a model's terms in a text, and how many of its OOV tokens the terms cover.

python benchmarks/terms.py MODEL RAW_TEXT
"""

import random
import sys

import hybridmt
from hybridmt.storage.files import read_lines
from hybridmt.systems.components import create_term_finder

SAMPLE_SIZE = 100


def main(model_directory, text_path):
    """Print the sample and the coverage for the model in `model_directory` on `text_path`."""
    model = hybridmt.load(model_directory)
    resources = model.resources
    tokenize_source = resources.text_processor.tokenize_source
    sentences = [tokenize_source(line).tokens for line in read_lines(text_path)]
    terms_by_sentence = create_term_finder(resources).find_terms(sentences)
    terms = [
        (words[slice(*term.span)], term.candidates[0])
        for words, sentence_terms in zip(sentences, terms_by_sentence, strict=True)
        for term in sentence_terms
    ]
    for words, candidate in random.Random(1).sample(terms, min(len(terms), SAMPLE_SIZE)):
        print(" ".join(words), " ".join(candidate.target), candidate.origin, sep="\t")
    vocabulary = set(resources.corpus_statistics.source.vocabulary_words)
    oov_count = sum(word not in vocabulary for words in sentences for word in words)
    covered_count = sum(word not in vocabulary for words, _ in terms for word in words)
    multiword_count = sum(len(words) > 1 for words, _ in terms)
    print(
        f"{len(terms)} terms, {multiword_count} of several words;"
        f" {covered_count} of {oov_count} unknown tokens"
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
