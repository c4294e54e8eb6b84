"""Marks terms for an external NMT engine, and restores them in its output."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from hybridmt.errors import InputError
from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.lm.model import LanguageModel
from hybridmt.nmt.dataset import RaggedArray
from hybridmt.nmt.vocabulary import JointVocabulary
from hybridmt.storage.json_files import TERM_FILE_FORMAT_VERSION
from hybridmt.systems.encodings.placeholder_marker import PlaceholderMarker
from hybridmt.terms.finder import TermFinder
from hybridmt.terms.placeholders import PLACEHOLDER_NAMES, format_placeholder
from hybridmt.terms.repair import repair_placeholders
from hybridmt.terms.restoration import restore_terms
from hybridmt.terms.settings import RestorationWeights
from hybridmt.terms.types import Term
from hybridmt.text.characters import normalize_text
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.translation.detokenization import build_translation
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.results import Translation
from hybridmt.translation.segmentation import Segmenter


@dataclass(frozen=True)
class Marked:
    """A source line that is marked for an external engine. `str()` gives the engine's input."""

    source: str
    text: str
    """The tokens of `source`, with `<T1>`, `<T2>` and so on in place of `terms`."""
    terms: list[Term]

    def __str__(self) -> str:
        return self.text

    def to_json(self) -> str:
        """Return this record as a line of the term file."""
        record = {
            "format": TERM_FILE_FORMAT_VERSION,
            "source": self.source,
            "text": self.text,
            "terms": [term.to_json() for term in self.terms],
        }
        return json.dumps(record)

    @classmethod
    def from_json(cls, line: str | bytes) -> "Marked":
        """Parse `line` of a term file. Raises `InputError` if it is malformed or too new."""
        try:
            record = json.loads(line)
            if record["format"] != TERM_FILE_FORMAT_VERSION:
                raise InputError(f"its format version is {record['format']}; upgrade hybridmt")
            terms = [Term.from_json(term) for term in record["terms"]]
            if all(map(_has_usable_candidates, terms)):
                return cls(record["source"], record["text"], terms)
        except (ValueError, KeyError, TypeError):
            pass
        raise InputError("this is not a line that 'hybridmt mark' wrote")


def mark_segments(
    segments: Sequence[SourceSegment], segmenter: Segmenter, term_finder: TermFinder
) -> list[Marked]:
    """Tokenize `segments` with `segmenter`, and mark their constraints and other terms."""
    sentences = []
    constraints = []
    for segment in segments:
        tokenized, required_terms = segmenter.tokenize_segment(segment)
        sentences.append(tokenized.tokens)
        constraints.append(required_terms)
    sentence_terms = term_finder.find_terms(sentences, constraints)
    marked_lines = []
    for segment, tokens, terms in zip(segments, sentences, sentence_terms, strict=True):
        for index, term in reversed(list(enumerate(terms))):
            tokens[term.span.start : term.span.stop] = [format_placeholder(index)]
        marked_lines.append(Marked(segment.text, " ".join(tokens), terms))
    return marked_lines


def mark_corpus(corpus: AlignedCorpus, term_finder: TermFinder) -> Iterator[tuple[str, str]]:
    """Return the pairs of `corpus` as text, with placeholders for the terms of `term_finder`."""
    joint_vocabulary = JointVocabulary.from_tokens(
        PLACEHOLDER_NAMES, corpus.target.vocabulary.words[1:], corpus.source.vocabulary.words[1:]
    )
    pairs = PlaceholderMarker(joint_vocabulary).encode_corpus(corpus, term_finder)

    def format_lines(rows: RaggedArray) -> Iterator[str]:
        for start, stop in pairwise(rows.offsets.tolist()):
            token_ids = rows.values[start : stop - 1].tolist()  # without the end-of-sentence token
            yield " ".join(joint_vocabulary.vocabulary.decode_ids(token_ids))

    return zip(format_lines(pairs.source.token_ids), format_lines(pairs.target), strict=True)


def restore_line(
    line: str,
    marked: Marked,
    processor: TextProcessor,
    language_model: LanguageModel,
    weights: RestorationWeights,
) -> Translation:
    """Repair and fill the placeholders in `line`, an engine's translation of `marked`.

    `language_model` and `weights` choose each term's candidate, and `processor` detokenizes.
    """
    source = processor.tokenize_source(marked.source)
    if any(term.span.stop > len(source.tokens) for term in marked.terms):
        raise InputError("the terms were marked with another model; give the same --model")
    repair = repair_placeholders(normalize_text(line), source.tokens, marked.terms, language_model)
    hypothesis = restore_terms(repair.template, language_model, weights)
    hypothesis = hypothesis.flag_repaired_terms(repair.repaired_terms)
    hypotheses = [(Span(0, len(source.tokens)), hypothesis)]
    translation = build_translation(processor, SourceSegment(marked.source), source, hypotheses)
    return replace(translation, repairs=repair.repairs)


def _has_usable_candidates(term: Term) -> bool:
    """Return whether `term` has candidates, each with tokens and a positive probability."""
    are_usable = all(option.target and option.probability > 0 for option in term.candidates)
    return bool(term.candidates) and are_usable
