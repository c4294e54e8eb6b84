"""Moses's text interface to the decoder: input lines with XML markup, and its output formats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hybridmt.errors import InputError
from hybridmt.formats.moses_ini import format_weights
from hybridmt.formats.moses_xml import MarkedSentence, normalize_line, parse_markup, split_words
from hybridmt.smt.decoder import Decoder, Derivation, NBestList
from hybridmt.smt.model import DISTORTION, LANGUAGE_MODEL, LEXICAL_REORDERING, Feature
from hybridmt.text.spans import Span

_STATEFUL_KINDS = (LEXICAL_REORDERING, DISTORTION, LANGUAGE_MODEL)


@dataclass(frozen=True)
class OutputStyle:
    """The optional annotations in the output. Each corresponds to a flag of Moses."""

    segmentation: bool = False
    """Whether each phrase is followed by its source span, as in `|0-1|`."""
    alignment: bool = False
    """Whether the translation is followed by its word alignment."""
    unknown_prefix: str = ""
    """Text to write before each unknown word."""
    unknown_suffix: str = ""
    """Text to write after each unknown word."""
    n_best_segmentation: bool = False
    """Whether n-best entries have a field with the source and target span of each phrase."""
    n_best_alignment: bool = False
    """Whether n-best entries have a field with the word alignment."""
    n_best_labels: bool = True
    """Whether the feature values of n-best entries are preceded by the feature names."""
    line_index: bool = False
    """Whether the translation is preceded by its line index."""
    score: bool = False
    """Whether the translation is preceded by the best model score."""


@dataclass(frozen=True)
class DecodedLine:
    """The result for one input line. Each text is as Moses prints it, with its final newline."""

    line_index: int
    """Zero-based."""
    sentence: MarkedSentence
    best: NBestList
    decoder: Decoder
    style: OutputStyle

    @property
    def translation(self) -> str:
        """The best translation."""
        text = self.format_target(self._best_derivation)
        if self.style.line_index:
            text = f"{self.line_index} {text}"
        if self.style.score:
            text = f"{self.best.scores[0]:.6g} {text}"
        if self.style.alignment:
            text += f"||| {_format_links(self._best_derivation)}"
        return text + "\n"

    @property
    def alignment(self) -> str:
        """The word alignment of the best translation."""
        return _format_links(self._best_derivation) + "\n"

    @property
    def unknown_words(self) -> str:
        """The source words that the best translation copies or drops as unknown."""
        phrases = sorted(phrase for phrase in self._best_derivation.phrases if phrase.unknown)
        return "".join(f"{self.sentence.words[phrase.source.start]} " for phrase in phrases) + "\n"

    @property
    def log_entry(self) -> str:
        """The start of Moses's log line for the best derivation: words, coverage and score."""
        words = "".join(f"{word} " for word in self.best[0].words)
        coverage = "1" * len(self.sentence.words)
        return f"BEST TRANSLATION: {words}[{coverage}]  [total={self.best.scores[0]:.3f}]\n"

    @property
    def n_best(self) -> str:
        """The n-best list: a line per derivation, with tunable feature values and total score."""
        model = self.decoder.model
        feature_names = [
            feature.name for feature in sort_in_moses_order(model.features) if feature.is_tunable
        ]
        lines = []
        for rank, score in enumerate(self.best.scores.tolist()):
            derivation = self.best[rank]
            feature_values = model.split_vector(self.best.features[rank])
            feature_text = format_weights(
                {name: feature_values[name] for name in feature_names}, " "
            )
            if not self.style.n_best_labels:
                feature_text = " ".join(text for text in feature_text.split() if text[-1] != "=")
            fields = [
                str(self.line_index),
                self.format_target(derivation),
                feature_text,
                f"{score:.6g}",
            ]
            if self.style.n_best_segmentation:
                span_pairs = (
                    f"{_format_span(phrase.source)}={_format_span(phrase.target)}"
                    for phrase in derivation.phrases
                )
                fields.append(" ".join(span_pairs))
            if self.style.n_best_alignment:
                fields.append(_format_links(derivation))
            lines.append(" ||| ".join(fields) + "\n")
        return "".join(lines)

    @cached_property
    def _best_derivation(self) -> Derivation:
        return self.best.selected_derivation

    def format_target(self, derivation: Derivation) -> str:
        """Return the annotated target words of `derivation`, each followed by a space."""
        style = self.style
        words = derivation.words
        if self.sentence.entities and self.decoder.settings.placeholders:
            words = self._substitute_entities(derivation)
        tokens = []
        for source_span, target_span, is_unknown in derivation.phrases:
            for word in words[target_span.start : target_span.stop]:
                if is_unknown:
                    word = style.unknown_prefix + word + style.unknown_suffix
                tokens.append(word)
            if style.segmentation:
                tokens.append(f"|{source_span.start}-{source_span.stop - 1}|")
        return "".join(token + " " for token in tokens)

    def _substitute_entities(self, derivation: Derivation) -> list[str]:
        """Return the words of `derivation`, with each entity in place of its first aligned word."""
        remaining_entities = dict(self.sentence.entities)
        entities_by_target: dict[int, list[str]] = {}
        for source_position, target_position in derivation.links:
            if source_position in remaining_entities:
                entity = remaining_entities.pop(source_position)
                entities_by_target.setdefault(target_position, []).append(entity)
        words = list(derivation.words)
        for target_position, entities in entities_by_target.items():
            words[target_position] = " ".join(entities)
        return words


def parse_line(decoder: Decoder, line: str) -> MarkedSentence:
    """Normalize and parse the tokenized `line` as the input of `decoder`.

    Factored tokens are reduced to their surface forms. Raises InputError for invalid markup.
    """
    get_surface = decoder.model.input_format.get_surface
    text = normalize_line(line, lambda token: decoder.has_word(get_surface(token)))
    has_markup = decoder.settings.xml_input != "pass-through"
    sentence = parse_markup(text) if has_markup else MarkedSentence(split_words(text))
    if decoder.model.input_format.is_factored:
        sentence.words = list(map(get_surface, sentence.words))
    return sentence


def decode_lines(
    decoder: Decoder,
    lines: Sequence[str],
    style: OutputStyle | None = None,
    *,
    first_line_index: int = 0,
    input_name: str = "the input",
) -> Iterator[DecodedLine]:
    """Decode the tokenized `lines` with `decoder`, and yield their results in order.

    Markup is parsed unless the decoder's `xml_input` is "pass-through". `style` selects the output
    annotations, and results are numbered from `first_line_index`. An invalid line raises an
    InputError with `input_name` and its line number, after the lines before it have been yielded.
    """
    style = style or OutputStyle()
    sentences: list[MarkedSentence] = []
    markup_error: InputError | None = None
    try:
        for line in lines:
            sentences.append(parse_line(decoder, line))
    except InputError as error:
        markup_error = error
    line_index = first_line_index
    try:
        nbest_lists = decoder.decode_sentences(sentences)
        for sentence, nbest_list in zip(sentences, nbest_lists, strict=True):
            yield DecodedLine(line_index, sentence, nbest_list, decoder, style)
            line_index += 1
        if markup_error:
            raise markup_error
    except InputError as error:
        raise InputError(f"{input_name}, line {line_index + 1}: {error}") from None


def sort_in_moses_order(features: Sequence[Feature]) -> list[Feature]:
    """Return `features` in the order in which Moses prints them, with stateful features first."""
    return sorted(features, key=lambda feature: feature.kind not in _STATEFUL_KINDS)


def _format_span(span: Span) -> str:
    """Format `span` as its only position, or as its first and last position.

    For the empty target span of a dropped word, the last position is less than the first.
    """
    if span.stop - span.start == 1:
        return str(span.start)
    return f"{span.start}-{span.stop - 1}"


def _format_links(derivation: Derivation) -> str:
    """Format the links of `derivation`, sorted by phrase, source position and target position."""
    phrase_indices = {
        position: phrase_index
        for phrase_index, phrase in enumerate(derivation.phrases)
        for position in range(*phrase.source)
    }
    links = sorted(derivation.links, key=lambda link: (phrase_indices[link[0]], link))
    return "".join(f"{source}-{target} " for source, target in links)
