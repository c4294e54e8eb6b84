"""The public function that extracts a term list from a text, or a glossary from parallel text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hybridmt.errors import InputError
from hybridmt.formats.glossary_entries import FORCE, SUGGEST
from hybridmt.formats.registry import is_bilingual, require_plain_text
from hybridmt.pipeline.stages.text import tokenize_file
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.align import align_corpus
from hybridmt.smt.symmetrize import symmetrize_alignments
from hybridmt.storage.files import PathLike, require_equal_line_counts
from hybridmt.storage.temporary import create_temporary_directory
from hybridmt.terms.citation_forms import CitationForm, CitationFormFinder
from hybridmt.terms.lemmatized_corpus import LemmatizedCorpus
from hybridmt.terms.mining import MinedTerm, mine_terms
from hybridmt.terms.settings import DEFAULT_MIN_COUNT, DEFAULT_TERM_LIMIT
from hybridmt.terms.term_pairs import TermPair, measure_consistencies, select_term_pairs
from hybridmt.terms.term_translation import TermTranslator
from hybridmt.text.corpus import Corpus
from hybridmt.text.languages import infer_language_from_path
from hybridmt.text.tokenizer import SPACE_MARKER, join_surface_tokens

_MIN_FORCED_CONSISTENCY = 0.9
_IDEAL_EXAMPLE_TOKENS = 15


@dataclass(frozen=True)
class ListedTerm:
    """A term of a corpus. The field names are the column headings of the command `terms`."""

    source: str
    """The base form of the term."""
    target: str | None
    """The translation, or None for a monolingual corpus, as are `confidence` and `use`."""
    count: int
    """The number of occurrences, in any inflected form."""
    left_entropy: float
    """The branching entropy in bits, as is `right_entropy`."""
    right_entropy: float
    confidence: float | None
    """The fraction of aligned occurrences that have this translation, discounted for rare terms."""
    example: str
    """A source sentence that contains the term."""
    use: str | None = None
    """As a glossary entry: "force" if the corpus translates the term consistently, or "suggest"."""


def resolve_term_languages(
    source: PathLike,
    target: PathLike | None,
    languages: Sequence[str] | None,
    tokenized: bool,
    encoding: str,
) -> list[str]:
    """Return one language code for a monolingual input, and two for a bilingual one.

    The parameters are those of `list_terms`. Raises InputError for an unsupported file type.
    """
    if target is None and is_bilingual(source, languages):
        from hybridmt.formats.bilingual_files import detect_languages

        language_count = 2
        languages = languages or detect_languages(source, encoding)
    else:
        paths = [source] if target is None else [source, target]
        for path in paths:
            require_plain_text(path, "terms", languages)
        language_count = len(paths)
        languages = languages or [infer_language_from_path(path, tokenized) for path in paths]
    if len(languages) < language_count:
        raise InputError(
            f"--langs is {' '.join(languages)}, but the input is bilingual;"
            " specify the source and the target language"
        )
    return list(languages[:language_count])


def _read_surface_corpora(
    paths: Sequence[PathLike], languages: list[str], tokenized: bool, encoding: str, threads: int
) -> list[Corpus]:
    """Return a corpus of surface tokens for each of `languages`.

    `paths` holds a text file for each language, or one bilingual file, which is cleaned as it is
    for training.
    """
    if len(paths) < len(languages):
        from hybridmt.pipeline.cleaning import get_merged_corpus_paths, merge_corpora

        with create_temporary_directory() as directory:
            merge_corpora(directory, [paths], languages, encoding)
            merged_paths = get_merged_corpus_paths(directory)
            return _read_surface_corpora(merged_paths, languages, tokenized, "utf-8", threads)
    if tokenized:
        corpora = (tokenize_file(path, None, encoding, threads) for path in paths)
        return [corpus.map_words(lambda word: SPACE_MARKER + word) for corpus in corpora]
    return [
        tokenize_file(path, language, encoding, threads)
        for path, language in zip(paths, languages, strict=True)
    ]


def _describe_term(term: MinedTerm, form: CitationForm, surface_corpus: Corpus) -> ListedTerm:
    """Return `term` in its citation `form`, with an example from `surface_corpus`."""
    sentence_indices = surface_corpus.get_sentence_indices(form.positions)
    starts = surface_corpus.boundaries[sentence_indices] + 1
    stops = surface_corpus.boundaries[sentence_indices + 1]
    index = abs(stops - starts - _IDEAL_EXAMPLE_TOKENS).argmin()
    return ListedTerm(
        source=form.text,
        target=None,
        count=len(term.positions),
        left_entropy=term.left_entropy,
        right_entropy=term.right_entropy,
        confidence=None,
        example=join_surface_tokens(surface_corpus.get_words(starts[index], stops[index])),
    )


def _describe_pair(pair: TermPair, consistency: float, surface_corpus: Corpus) -> ListedTerm:
    """Return `pair` with an example from `surface_corpus`, and the use for its `consistency`."""
    return replace(
        _describe_term(pair.translation.term, pair.source, surface_corpus),
        target=pair.target.text,
        confidence=pair.translation.confidence,
        use=FORCE if consistency >= _MIN_FORCED_CONSISTENCY else SUGGEST,
    )


def list_terms(
    source: PathLike,
    target: PathLike | None = None,
    *,
    languages: Sequence[str] | None = None,
    tokenized: bool = False,
    limit: int = DEFAULT_TERM_LIMIT,
    min_count: int = DEFAULT_MIN_COUNT,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> list[ListedTerm]:
    """Return up to `limit` terms that occur at least `min_count` times in `source`, best first.

    If `target` is the line-by-line translation of `source`, or if `source` is a bilingual file
    (TMX, XLIFF, PO, MO, TSV, CSV or XLSX), each term has a translation, and terms without a
    consistent one are omitted. `languages` are by default inferred from the files. `tokenized`
    means that the text is already tokenized, `encoding` is that of the text files, and `threads` is
    the number of CPU cores to use (by default all).
    """
    if limit < 1:
        raise InputError(f"--limit is {limit}; expected 1 or more")
    runtime = Runtime() if threads is None else Runtime(threads=threads)
    languages = resolve_term_languages(source, target, languages, tokenized, encoding)
    paths = [source] if target is None else [source, target]
    surface_corpora = _read_surface_corpora(paths, languages, tokenized, encoding, runtime.threads)
    if not surface_corpora[0].word_counts.any():
        raise InputError(f"{source} contains no text; specify a non-empty file")
    require_equal_line_counts(source, len(surface_corpora[0]), paths[-1], len(surface_corpora[-1]))
    source_corpus = LemmatizedCorpus.from_surface_corpus(surface_corpora[0], languages[0])
    terms = mine_terms(source_corpus, min_count)
    if len(languages) == 1:
        find_form = CitationFormFinder(source_corpus).find_form
        return [
            _describe_term(term, find_form(term.positions, term.length), source_corpus.surface)
            for term in terms[:limit]
        ]

    target_corpus = LemmatizedCorpus.from_surface_corpus(surface_corpora[1], languages[1])
    alignments = align_corpus(source_corpus.lemmas, target_corpus.lemmas, threads=runtime.threads)
    translator = TermTranslator(source_corpus, target_corpus, symmetrize_alignments(*alignments))
    pairs = select_term_pairs(terms, translator, limit)
    consistencies = measure_consistencies(pairs, len(source_corpus.classes))
    return [
        _describe_pair(pair, consistency, source_corpus.surface)
        for pair, consistency in zip(pairs, consistencies, strict=True)
    ]
