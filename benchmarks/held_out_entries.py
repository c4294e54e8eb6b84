"""Counts the held-out headwords whose best candidate has a content word of their English gloss.

    python benchmarks/held_out_entries.py MODEL DICTIONARY dev|test

1,000 headwords of DICTIONARY that do not occur in the model's training text are held out, and the
model receives the remaining entries. The samples `dev` and `test` are disjoint.
"""

import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import write_lines

import hybridmt
from hybridmt.formats.glossaries import read_glossary_entries
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.text.tokenizer import Tokenizer, to_model_token

SAMPLE_SIZE = 1000
MAX_EXAMINED_HEADWORDS = 4 * SAMPLE_SIZE
FUNCTION_WORDS = set(
    "a an the of to in on at for with by from as and or not no be is are was one sb sth it its up"
    " out off over into that this do have has".split()
)


def collect_gloss_words(entries):
    """Map each headword of the dictionary `entries` to the content words of all its glosses."""
    tokenize_line = Tokenizer("en").tokenize_line
    gloss_words = defaultdict(set)
    for entry in entries:
        tokens = map(to_model_token, tokenize_line(entry.target))
        words = {token for token in tokens if classify_token(token) is TokenType.WORD}
        gloss_words[entry.source] |= words - FUNCTION_WORDS
    return gloss_words


def sample_headwords(gloss_words, source_corpus, split_name):
    """Return the sample `split_name` of the headwords in `gloss_words` not in `source_corpus`."""
    text = "\n".join("".join(sentence) for sentence in source_corpus)
    headwords = [word for word in gloss_words if gloss_words[word] and len(word) > 1]
    random.Random(1).shuffle(headwords)
    unseen_headwords = [word for word in headwords[:MAX_EXAMINED_HEADWORDS] if word not in text]
    offset = 1 if split_name == "test" else 0
    return set(unseen_headwords[offset::2][:SAMPLE_SIZE])


def main(model_directory, dictionary_path, split_name):
    """Print the match counts without and with the remaining entries of `dictionary_path`."""
    model = hybridmt.load(model_directory)
    entries = list(read_glossary_entries(dictionary_path))
    gloss_words = collect_gloss_words(entries)
    source_corpus, _ = model.resources.corpus.load_corpora()
    held_out = sample_headwords(gloss_words, source_corpus, split_name)
    remaining_entries = [entry for entry in entries if entry.source not in held_out]
    with tempfile.TemporaryDirectory() as temporary_directory:
        remaining_path = Path(temporary_directory, "remaining.tsv")
        write_lines(
            remaining_path, (f"{entry.source}\t{entry.target}" for entry in remaining_entries)
        )
        conditions = {"the corpus alone": [], "with the other entries": [remaining_path]}
        for label, dictionaries in conditions.items():
            finder = model.filter(dictionaries=dictionaries).pretranslator.candidate_finder
            match_count = 0
            for headword in held_out:
                best_candidate = finder.find_candidates((headword,))[0]
                if gloss_words[headword].intersection(best_candidate.target):
                    match_count += 1
            print(f"{label}: {match_count} of {len(held_out)}")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
