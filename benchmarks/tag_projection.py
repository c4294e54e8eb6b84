"""Measures how well inline tags survive translation, on lines of XLIFF 1.2 content.

    python benchmarks/tag_projection.py MODEL SOURCE REFERENCE [--system smt] [--terms FILE]

SOURCE and REFERENCE have one segment on each line, with tags such as `<g id="1">`. A pair of tags
is comparable if the reference has it and the output contains the words that it encloses there. A
partial pair is one that encloses only a part of its source segment.

With `--terms`, both files are plain text, and the tags are put around the term pairs that FILE
lists for each line, as JSON. With `--langs`, MODEL is a base model, which has no phrase table.
"""

import argparse
import io
import json
from collections import Counter
from xml.sax.saxutils import escape

import regex
import sacrebleu
from lxml import etree
from sample_documents import create_xliff

import hybridmt
from hybridmt.storage.files import read_lines

WORD_PATTERN = regex.compile(r"\p{L}+|\p{N}+")


def get_text(element):
    """Return the text of `element` without its tags."""
    return "".join(element.itertext())


def list_words(element):
    """Return the words and numbers of `element` in lower case, each between spaces."""
    return "".join(f" {word} " for word in WORD_PATTERN.findall(get_text(element).lower()))


def list_tags(element):
    """Return the name, the ID and the parent's ID of each tag under `element`, sorted."""
    return sorted(
        (tag.tag, tag.get("id"), tag.getparent().get("id", "")) for tag in element.iterdescendants()
    )


def add_term_tags(source, reference, terms):
    """Return the plain `source` and `reference` as XML, with a pair of tags for each of `terms`.

    A term that does not occur exactly once in both, as whole words, gets none.
    """
    contents = [escape(source), escape(reference)]
    for tag_id, term_pair in enumerate(terms):
        patterns = [
            regex.compile(rf'(?<![\w>"-]){regex.escape(term)}(?![\w<"=-])') for term in term_pair
        ]
        pairs = list(zip(patterns, contents, strict=True))
        if all(len(pattern.findall(content)) == 1 for pattern, content in pairs):
            contents = [
                pattern.sub(rf'<g id="{tag_id}">\g<0></g>', text) for pattern, text in pairs
            ]
    return contents


def count_pairs(source, target, reference, is_verbose):
    """Count the tag pairs of `source` by their outcome in `target`, given `reference`."""
    counts = Counter()
    for source_tag in source.iter("{*}g"):
        if not get_text(source_tag).strip():
            continue
        path = f".//{{*}}g[@id='{source_tag.get('id')}']"
        target_tag, reference_tag = target.find(path), reference.find(path)
        outcomes = ["pairs"]
        if not get_text(target_tag).strip():
            outcomes.append("empty")
        expected_words = "" if reference_tag is None else list_words(reference_tag)
        if expected_words and expected_words in list_words(target):
            outcomes.append("comparable")
            if expected_words in list_words(target_tag):
                outcomes.append("enclosing")
            if expected_words == list_words(target_tag):
                outcomes.append("exact")
        is_partial = list_words(source_tag) != list_words(source)
        counts.update((outcome, scope) for outcome in outcomes for scope in {False, is_partial})
        if is_verbose and ("empty" in outcomes or outcomes[-1] not in ("pairs", "exact")):
            print(outcomes[-1], *map(get_text, (source_tag, target_tag, target)), sep=" | ")
    return counts


def main():
    """Print the tag statistics, and BLEU with and without tags in the input."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("model", "source", "reference"):
        parser.add_argument(name)
    parser.add_argument("--system")
    parser.add_argument("--terms")
    parser.add_argument("--langs", nargs=2)
    parser.add_argument("--verbose", action="store_true", help="list the wrong pairs")
    arguments = parser.parse_args()
    runtime = hybridmt.Runtime(threads=1)
    if arguments.langs:
        model = hybridmt.load_base(arguments.model, arguments.langs, runtime)
    else:
        model = hybridmt.load(arguments.model, runtime)
    settings = hybridmt.FileSettings(arguments.system, format="xliff", use_model_memory=False)
    contents = read_lines(arguments.source), read_lines(arguments.reference)
    if arguments.terms:
        terms = map(json.loads, read_lines(arguments.terms))
        contents = zip(*map(add_term_tags, *contents, terms), strict=True)
    source_xliff, reference_xliff = (create_xliff(lines, model.languages) for lines in contents)
    output_file = io.BytesIO()
    hybridmt.translate_files(model, io.BytesIO(source_xliff), output_file, settings)
    output = etree.XML(output_file.getvalue())
    sources, targets = (list(output.iter(f"{{*}}{name}")) for name in ("source", "target"))
    references = list(etree.XML(reference_xliff).iter("{*}source"))
    counts = Counter()
    for segment in zip(sources, targets, references, strict=True):
        counts += count_pairs(*segment, arguments.verbose)
    equal_count = sum(map(lambda a, b: list_tags(a) == list_tags(b), sources, targets))
    print(f"{equal_count} of {len(sources)} segments have the source's tags and nesting")
    for is_partial in (False, True):
        outcomes = ("pairs", "empty", "comparable", "enclosing", "exact")
        description = ", ".join(f"{counts[outcome, is_partial]} {outcome}" for outcome in outcomes)
        print(f"{'partial' if is_partial else 'all'}: {description}")
    untagged_results = model.translate_lines(
        list(map(get_text, sources)), settings.to_translation_options()
    )
    for name, hypotheses in (
        ("tagged", map(get_text, targets)),
        ("untagged", map(str, untagged_results)),
    ):
        bleu = sacrebleu.corpus_bleu(list(hypotheses), [list(map(get_text, references))])
        print(f"BLEU of {name} input: {bleu.score:.2f}")


if __name__ == "__main__":
    main()
