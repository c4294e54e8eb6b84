"""The filters that run before and after a Moses decoder."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hybridmt.errors import InputError
from hybridmt.formats.moses_encoding import UTF_8
from hybridmt.formats.moses_factors import UNFACTORED, FactorFormat
from hybridmt.formats.moses_xml import (
    MARKUP_CHARACTERS,
    MarkedSentence,
    normalize_line,
    parse_markup,
    replace_words,
    split_words,
)
from hybridmt.oov.index import OovIndex
from hybridmt.oov.pretranslation import PreTranslator
from hybridmt.runtime.process_pool import ReplicaPool, estimate_workload
from hybridmt.terms.glossary import Glossary
from hybridmt.terms.moses_markup import add_markup, require_dialect
from hybridmt.terms.restoration import restore_terms
from hybridmt.terms.settings import RestorationWeights
from hybridmt.terms.types import Term, remove_overlaps
from hybridmt.text.escaping import escape_markup_token
from hybridmt.text.lines import require_single_lines
from hybridmt.text.spans import Span

FindTermsFunction = Callable[[Sequence[Sequence[str]]], list[list[Term]]]
"""Returns the terms of each tokenized sentence."""

MIN_PARALLEL_BYTES = 2_000_000
"""The input size from which worker processes save more time than they take to start."""
_MIN_PARALLEL_FILL_BYTES = 4 * MIN_PARALLEL_BYTES


@dataclass(frozen=True)
class MosesFilter:
    """Adds term markup to a Moses decoder's input, and translates the OOV words in its output.

    All text is tokenized and escaped as for Moses. A factored token is looked up by its surface
    form, and keeps its factors. `Model.filter` and `open_filter` create a filter. Large inputs
    start worker processes, which `close` or a `with` block terminates.
    """

    pretranslator: PreTranslator
    oov_index: OovIndex
    find_terms: FindTermsFunction
    """Selects the terms that `markup` marks."""
    replica_pool: ReplicaPool
    normalize_token: Callable[[str], str] | None = None
    """Converts a token to the form that the phrase table uses, for example to lowercase."""
    input_format: FactorFormat = UNFACTORED
    """The format of the tokens that the decoder reads."""
    output_format: FactorFormat = UNFACTORED
    """The format of the tokens that the decoder writes."""
    table_encoding: str = UTF_8
    """The encoding of the model's phrase tables, which the decoder's input must have too."""

    def close(self) -> None:
        """Terminate the worker processes, if any were started."""
        self.replica_pool.close()

    def __enter__(self) -> "MosesFilter":
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def normalize_words(self, words: list[str]) -> list[str]:
        """Return `words` in the form that the phrase table uses."""
        return list(map(self.normalize_token, words)) if self.normalize_token else words

    def split_tokens(self, line: str) -> list[str]:
        """Return the normalized surface forms of a `line` that has no markup."""
        tokens = split_words(normalize_line(line, self._has_entry))
        factor_format = self.input_format.infer_from_tokens(tokens)
        if factor_format.is_factored:
            tokens = list(map(factor_format.get_surface, tokens))
        return self.normalize_words(tokens)

    def _has_entry(self, token: str) -> bool:
        """Return whether the surface form of the input `token` is a source phrase."""
        return self.pretranslator.coverage.has_entry(self.input_format.get_surface(token))

    def markup(
        self,
        lines: Iterable[str],
        dialect: str = "moses",
        *,
        glossary: Glossary | None = None,
        first_line_number: int = 1,
    ) -> list[str]:
        """Return `lines` with Moses XML markup around their terms.

        `dialect` names the decoder that will read the markup: "moses" or "moses2". Existing markup
        takes precedence over the matches of `glossary`, and those over the model's terms.

        Raises `InputError` for a line with a newline or with malformed markup. The message counts
        lines from `first_line_number`.
        """
        require_dialect(dialect)
        lines = require_single_lines(lines, first_line_number=first_line_number)
        numbered_lines = list(enumerate(lines, first_line_number))
        workload = estimate_workload(lines, MIN_PARALLEL_BYTES)
        return self.replica_pool.process_rows(
            MosesFilter._mark_lines, self, numbered_lines, dialect, glossary, workload=workload
        )

    def _mark_lines(
        self, numbered_lines: Sequence[tuple[int, str]], dialect: str, glossary: Glossary | None
    ) -> list[str]:
        lines = [normalize_line(line, self._has_entry) for _, line in numbered_lines]
        # Parsing is slow, so it is done only for lines that may have markup or that get some.
        parsed_lines: dict[int, MarkedSentence] = {}
        factored_lines: dict[int, tuple[FactorFormat, list[str]]] = {}
        sentences = []
        for index, line in enumerate(lines):
            if not (self.input_format.is_factored or MARKUP_CHARACTERS.search(line)):
                sentences.append(split_words(line))
                continue
            try:
                parsed_lines[index] = parse_markup(line)
            except InputError as error:
                line_number, _ = numbered_lines[index]
                raise InputError(f"line {line_number}: {error}") from None
            tokens = parsed_lines[index].words
            factor_format = self.input_format.infer_from_tokens(tokens)
            if factor_format.is_factored:
                factored_lines[index] = factor_format, tokens
                surfaces = [escape_markup_token(factor_format.get_surface(each)) for each in tokens]
                lines[index] = replace_words(line, parsed_lines[index], surfaces)
                parsed_lines[index] = parse_markup(lines[index])
            sentences.append(parsed_lines[index].words)

        terms_by_line = self.find_terms(list(map(self.normalize_words, sentences)))
        self.pretranslator.coverage.release_pages()
        for index, terms in enumerate(terms_by_line):
            if glossary:
                terms = remove_overlaps([*glossary.find_matches(sentences[index]), *terms])
            if terms or index in parsed_lines:
                parsed_line = parsed_lines.get(index) or parse_markup(lines[index])
                lines[index] = add_markup(lines[index], parsed_line, terms, dialect)
            if index in factored_lines:
                lines[index] = _restore_factors(lines[index], *factored_lines[index])
        return lines

    def fill(self, lines: Iterable[str], prefix: str = "") -> list[str]:
        """Return the decoder's output `lines` with their remaining source words translated.

        A source word is one that is not in the target vocabulary of any phrase table. `prefix` is
        removed from such words; it is the text that Moses adds with `-mark-unknown`.

        Raises `InputError` for a line with a newline.
        """
        lines = require_single_lines(lines)
        workload = estimate_workload(lines, _MIN_PARALLEL_FILL_BYTES)
        return self.replica_pool.process_rows(
            MosesFilter._fill_lines, self, lines, prefix, workload=workload
        )

    @cached_property
    def _target_words(self) -> set[str]:
        return self.pretranslator.coverage.collect_target_words()

    def _fill_lines(self, lines: Sequence[str], prefix: str) -> list[str]:
        filled_lines = [self._fill_line(line, prefix) for line in lines]
        self.pretranslator.coverage.release_pages()
        return filled_lines

    def _fill_line(self, line: str, prefix: str) -> str:
        target_words = self._target_words
        line = normalize_line(line, target_words.__contains__)
        tokens = split_words(line)
        factor_format = self.output_format.infer_from_tokens(tokens)
        words = (
            list(map(factor_format.get_surface, tokens)) if factor_format.is_factored else tokens
        )
        template: list[str | Term] = []
        for position, word in enumerate(words):
            if word in target_words:
                template.append(word)
                continue
            source_word = word.removeprefix(prefix) or word
            source = self.normalize_words([source_word])
            if term := self.pretranslator.translate_span(source, Span(0, 1)):
                template.append(Term(Span(position, position + 1), term.candidates))
            else:
                template.append(source_word)
        if template == words:
            return line
        hypothesis = restore_terms(template, self.oov_index.lm, RestorationWeights())
        targets = (aligned_term.candidate.target for aligned_term in hypothesis.terms)
        return " ".join(
            factor_format.replace_surface(token, word)
            for token, item in zip(tokens, template, strict=True)
            for word in (next(targets) if isinstance(item, Term) else [item])
        )


def _restore_factors(line: str, factor_format: FactorFormat, tokens: Sequence[str]) -> str:
    """Return the marked `line` of surface forms with the escaped factors of the input `tokens`."""
    sentence = parse_markup(line)
    words = [
        factor_format.replace_surface(token, surface, escape_markup_token)
        for token, surface in zip(tokens, sentence.words, strict=True)
    ]
    return replace_words(line, sentence, words)
