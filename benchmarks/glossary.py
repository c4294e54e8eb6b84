"""Measures how many glossary terms a system uses, and how many have the reference's form.

    python benchmarks/glossary.py MODEL SOURCE REFERENCE [--terms FILE] [--system NAME]

Each line gets an oracle glossary of lemmas. Its pairs are those of the line in `--terms`, which
has a JSON list of [source, target] for each line, or else the content words that the phrase table
links to a word of the reference. With `--suggest`, the entries are suggestions.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

import sacrebleu
from fact_preservation import read_lines

import hybridmt
from hybridmt.terms.morphology import load_morphology
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.glossary import create_segment
from hybridmt.translation.options import TranslationOptions

WORD = re.compile(r"(?<![\w./\\-])[^\W\d_]{4,}(?![\w/-]|\.\w)")
MIN_LINK_PROBABILITY = 0.03
MAX_TERMS_PER_LINE = 3


def link_words(source, reference, lexicon):
    """Return pairs of a content word of `source` and its translation in `reference`."""
    source_words = WORD.findall(source)
    reference_words = {word.lower(): word for word in WORD.findall(reference)}
    pairs = []
    for word in source_words:
        if source_words.count(word) == 1 and lexicon.is_source_content_word(word.lower()):
            for tokens, probability, _ in lexicon.list_translations([word.lower()]):
                target = " ".join(tokens)
                is_linked = probability >= MIN_LINK_PROBABILITY and target in reference_words
                if is_linked and target != word.lower() and not lexicon.is_target_stop_word(target):
                    pairs.append((word, reference_words.pop(target)))
                    break
    return pairs[:MAX_TERMS_PER_LINE]


def create_oracle(pairs, source, reference, languages):
    """Return (source lemma, target lemma, form) for the `pairs` that `reference` has as words."""
    source_morphology, target_morphology = map(load_morphology, languages)
    terms = []
    for source_term, target_term in pairs:
        lemma = target_term if " " in target_term else target_morphology.get_lemma(target_term)
        forms = [
            word for word in WORD.findall(reference) if target_morphology.get_lemma(word) == lemma
        ]
        form = target_term if contains_words(reference, target_term) else next(iter(forms), None)
        if form and contains_words(source, source_term):
            # Like a terminologist, keep "setting" as a noun, but reduce "settings" and "printed".
            is_reduced = " " not in source_term and (source_term[-1] == "s" or lemma[0].islower())
            source_lemma = source_morphology.get_lemma(source_term) if is_reduced else source_term
            terms.append((source_lemma, lemma, form))
    return terms


def contains_words(text, words):
    """Return whether `text` has `words` between word boundaries, in any case."""
    return bool(re.search(rf"(?i)\b{re.escape(words)}\b", text))


def main():
    """Translate each line with its oracle glossary and without one, and print the rates."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("model", "source", "reference"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--terms", type=Path)
    parser.add_argument("--system", default="smt")
    parser.add_argument("--lines", type=int, help="use only this many lines with terms")
    parser.add_argument("--suggest", action="store_true")
    parser.add_argument("--list", action="store_true", help="print the terms in another form")
    arguments = parser.parse_args()
    model = hybridmt.load(arguments.model, hybridmt.Runtime(threads=1))
    lexicon = Lexicon(model.resources.phrase_table, model.resources.corpus_statistics)
    term_lines = read_lines(arguments.terms) if arguments.terms else None
    use = "suggest" if arguments.suggest else "force"

    counts = Counter()
    rows = []
    processor = model.resources.text_processor
    lines = zip(read_lines(arguments.source), read_lines(arguments.reference), strict=True)
    for index, (source, reference) in enumerate(lines):
        pairs = (
            json.loads(term_lines[index]) if term_lines else link_words(source, reference, lexicon)
        )
        terms = create_oracle(pairs, source, reference, model.languages)
        if not terms or len(rows) == arguments.lines:
            continue
        glossary = hybridmt.Glossary((term, lemma, use) for term, lemma, _ in terms)
        rows.append((create_segment(source, glossary, processor), reference, terms))
    segments, references, oracles = zip(*rows, strict=True)
    sources = [segment.text for segment in segments]
    options = TranslationOptions(arguments.system, use_model_memory=False)
    results = list(model.translate_lines(segments, options))
    baselines = list(map(str, model.translate_lines(sources, options)))
    for source, terms, result, baseline in zip(sources, oracles, results, baselines, strict=True):
        reported = [term.source_span for term in result.terms if term.origin == "glossary"]
        for term, lemma, form in terms:
            matches = hybridmt.Glossary([(term, lemma)]).match_text(source, model.languages)
            is_used = any(match.span.overlaps(span) for match in matches for span in reported)
            has_form = contains_words(str(result), form)
            counts.update(terms=1, used=is_used, form=has_form, lemma=form.lower() == lemma.lower())
            is_noun = lemma[0].isupper()
            counts.update(nouns=is_noun, noun_form=is_noun and has_form)
            counts.update(baseline=contains_words(baseline, form))
            if arguments.list and not (has_form and is_used):
                print(f"{term} | {lemma} | {form} | used={is_used}\n  {source}\n  {result}")
    outputs = list(map(str, results))
    print(f"{len(rows)} lines, {counts['terms']} terms")
    for key, label in [
        ("used", "used"),
        ("form", "in the reference's form"),
        ("lemma", "whose reference form is the lemma"),
        ("baseline", "in the reference's form without a glossary"),
    ]:
        print(f"{counts[key] / counts['terms']:7.1%} {label}")
    print(f"{counts['noun_form'] / max(counts['nouns'], 1):7.1%} of capitalized terms in that form")
    scores = [sacrebleu.corpus_bleu(texts, [references]).score for texts in (outputs, baselines)]
    print("BLEU {:.1f}; without a glossary {:.1f}".format(*scores))


if __name__ == "__main__":
    main()
