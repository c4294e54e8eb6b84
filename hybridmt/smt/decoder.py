"""The phrase-based stack decoder (Koehn, Och and Marcu 2003), with Moses's features."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.chart import SentenceChart
from hybridmt._native.derivations import DerivationList, extract_derivations, find_best_derivations
from hybridmt._native.options import OptionCache
from hybridmt._native.stacks import StackDecoder
from hybridmt.errors import InputError
from hybridmt.formats.moses_xml import (
    MarkedSentence,
    MarkupTranslation,
    TranslationAlternatives,
    split_words,
)
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.lm.model import open_oov_scorer, open_scorer
from hybridmt.runtime.forking import limit_thread_count
from hybridmt.smt.model import LANGUAGE_MODEL, PHRASE_TABLE, SmtModel
from hybridmt.smt.settings import DecoderSettings
from hybridmt.text.spans import Span

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

MAX_DISTORTION = 63
"""The longest jump, and the longest marked span, in source words."""

_MAX_SENTENCE_WORDS = 20_000
_MAX_CACHE_ENTRIES = 1_000_000  # translation options and language model states, per thread
_BATCHES_PER_THREAD = 4
_NO_ZONE = -1
_WALL_PUNCTUATION = frozenset(',.!?:;"')  # as in Moses

# The tables' pages are released after this many sentences. A search with `table_limit` set is so
# fast that the shorter interval would slow it down, and it keeps the pages of a small table.
_RELEASE_INTERVAL_SENTENCES = 8
_LIMITED_RELEASE_INTERVAL_SENTENCES = 256


class PhraseAlignment(NamedTuple):
    """The `source` and `target` token spans of a phrase, and whether it is an `unknown` word."""

    source: Span
    target: Span
    unknown: bool


@dataclass(frozen=True)
class Derivation:
    """One translation of a sentence, with its phrase segmentation and word alignment."""

    words: list[str]
    phrase_rows: Sequence[tuple[tuple[int, int], tuple[int, int], bool]]
    """The fields of each `PhraseAlignment`, in target order."""
    links: list[tuple[int, int]]
    """Pairs of source position and target position."""

    @cached_property
    def phrases(self) -> list[PhraseAlignment]:
        """The phrases, in target order."""
        return [
            PhraseAlignment(Span(*source), Span(*target), is_unknown)
            for source, target, is_unknown in self.phrase_rows
        ]


def _create_derivation(derivations: DerivationList, index: int, line: str) -> Derivation:
    """Return the item of `derivations` at `index`, whose words are on `line`."""
    return Derivation(line.split(" ") if line else [], *derivations.get_alignment(index))


@dataclass(frozen=True)
class NBestList:
    """The best derivations of a sentence, best first. Indexing by rank builds a `Derivation`."""

    text: str
    """One line of space-separated target words per derivation."""
    features: NDArray[np.float64]
    """Shape (derivations, weights), with columns in the order of `SmtModel.weight_vector`."""
    scores: NDArray[np.float64]
    """The weighted sum of each row of `features`."""
    _derivations: DerivationList
    minimum_risk_derivation: Derivation | None = None
    """The derivation that minimum Bayes risk selected, if `DecoderSettings.mbr_size` is set."""

    @property
    def selected_derivation(self) -> Derivation:
        """The decoder's output: the derivation of minimum risk, or else the best one."""
        return self.minimum_risk_derivation or self[0]

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    def __getitem__(self, rank: int) -> Derivation:
        return _create_derivation(self._derivations, rank, self._lines[rank])


SpanConstraints = Mapping[Span, TranslationAlternatives]
"""Maps disjoint source spans to their only permitted translations, each with a probability."""


class PhraseTranslator(Protocol):
    """A phrase-based decoder: the embedded `Decoder` or an external `MosesProcess`."""

    def translate_sentences(
        self, sentences: Sequence[Sequence[str]], constraints: Sequence[SpanConstraints] = ()
    ) -> list[Derivation]:
        """Return the best derivation of each of the tokenized `sentences`.

        `constraints` is empty or has an entry for each sentence.
        """


class Decoder:
    """Translates tokenized sentences with `model` and `settings`, on `threads` threads.

    `open_table`, if given, opens the phrase table in a directory. An instance is thread-safe, and a
    result never depends on what was decoded before.
    """

    def __init__(
        self,
        model: SmtModel,
        settings: DecoderSettings | None = None,
        threads: int = 1,
        open_table: Callable[[str], PhraseTable] | None = None,
    ) -> None:
        self.model = model
        self.settings = settings or DecoderSettings()
        self._max_threads = threads
        table_features = model.get_features(PHRASE_TABLE)
        self._tables = [(open_table or PhraseTable)(feature.path) for feature in table_features]
        self._table_specs = []
        for path_index, table_index in model.mapping:
            table_limit = self.settings.table_limit or table_features[table_index].table_limit
            self._table_specs.append((self._tables[table_index].kernel, path_index, table_limit))
        self._scorers = []
        for feature in model.get_features(LANGUAGE_MODEL):
            self._scorers.append(open_scorer(feature.path))
            if feature.counts_oov_words:
                self._scorers.append(open_oov_scorer(feature.path))
        self._projection = model.build_projection()
        self._weights = model.weight_vector
        max_source_length = max(table.max_source_length for table in self._tables)
        self._max_phrase_length = min(self.settings.max_phrase_length, max_source_length)
        distortion_limit = self.settings.distortion_limit
        if distortion_limit is None:
            distortion_limit = model.distortion_limit
        if not 0 <= distortion_limit <= MAX_DISTORTION:
            distortion_limit = MAX_DISTORTION
        self._distortion_limit = distortion_limit
        self._release_interval = _RELEASE_INTERVAL_SENTENCES
        if self.settings.table_limit:
            self._release_interval = _LIMITED_RELEASE_INTERVAL_SENTENCES
        self._thread_state = threading.local()

    def replace_settings(self, settings: DecoderSettings) -> "Decoder":
        """Return a decoder with `settings` that shares the open tables."""
        paths = (feature.path for feature in self.model.get_features(PHRASE_TABLE))
        tables = dict(zip(paths, self._tables, strict=True))
        return Decoder(self.model, settings, self._threads, tables.__getitem__)

    def has_word(self, word: str) -> bool:
        """Return whether any phrase table has `word` as a source phrase."""
        return any(table.has_source(word) for table in self._tables)

    def decode_sentence(self, sentence: MarkedSentence) -> NBestList:
        """Return the n-best list of `sentence`, decoded on the calling thread."""
        settings = self.settings
        chart, stack_decoder = self._prepare_search([sentence])
        stack_decoder.build_search_graph(chart, max(settings.n_best, settings.mbr_size) > 1)
        nbest_list = self._extract_nbest_list(stack_decoder, settings.n_best, settings.distinct)
        if not settings.mbr_size:
            return nbest_list
        from hybridmt.smt.mbr import select_minimum_risk

        candidates = self._extract_nbest_list(stack_decoder, settings.mbr_size, distinct=True)
        hypotheses = [split_words(line) for line in candidates.text.split("\n")[:-1]]
        rank = select_minimum_risk(hypotheses, settings.mbr_scale * candidates.scores)
        return replace(nbest_list, minimum_risk_derivation=candidates[rank])

    def _extract_nbest_list(
        self, stack_decoder: StackDecoder, size: int, distinct: bool
    ) -> NBestList:
        """Return the `size` best derivations, optionally `distinct`, of the last search graph."""
        max_candidates = size * (self.settings.n_best_factor if distinct else 1)
        derivations, kernel_features = extract_derivations(
            stack_decoder, size, max_candidates, distinct
        )
        features = kernel_features @ self._projection
        return NBestList(derivations.get_text(), features, features @ self._weights, derivations)

    def decode_sentences(self, sentences: Iterable[MarkedSentence]) -> Iterator[NBestList]:
        """Decode `sentences` on the decoder's threads, and yield their n-best lists in order."""
        if self._threads == 1:
            return map(self.decode_sentence, sentences)
        return self._thread_pool.map(self.decode_sentence, sentences)

    def decode_nbest_lists(
        self, sentences: Sequence[Sequence[str]], constraints: Sequence[SpanConstraints] = ()
    ) -> list[NBestList]:
        """Return the n-best list of each of the tokenized `sentences`.

        `constraints` is empty or has an entry for each sentence. Constraints are treated as input
        markup, so `settings.xml_input` determines their effect.
        """
        return list(self.decode_sentences(_mark_sentences(sentences, constraints)))

    def translate_sentences(
        self, sentences: Sequence[Sequence[str]], constraints: Sequence[SpanConstraints] = ()
    ) -> list[Derivation]:
        """Return the best derivation of each of `sentences` under `constraints`.

        The parameters are those of `decode_nbest_lists`.
        """
        return self.find_derivations(_mark_sentences(sentences, constraints))

    def find_derivations(self, sentences: Sequence[MarkedSentence]) -> list[Derivation]:
        """Return the selected derivation of each of `sentences`, decoded on all threads."""
        if self.settings.mbr_size:
            return [item.selected_derivation for item in self.decode_sentences(sentences)]
        size = self._release_interval
        if self._threads > 1:
            size = min(size, len(sentences) // (_BATCHES_PER_THREAD * self._threads) + 1)
        batches = [sentences[start : start + size] for start in range(0, len(sentences), size)]
        if self._threads == 1 or len(batches) == 1:
            return list(chain.from_iterable(map(self._decode_batch, batches)))
        return list(chain.from_iterable(self._thread_pool.map(self._decode_batch, batches)))

    def _decode_batch(self, sentences: Sequence[MarkedSentence]) -> list[Derivation]:
        """Return the best derivation of each of `sentences`, decoded on the calling thread."""
        chart, stack_decoder = self._prepare_search(sentences)
        derivations = find_best_derivations(stack_decoder, chart)
        lines = derivations.get_text().split("\n")[:-1]
        return [_create_derivation(derivations, index, line) for index, line in enumerate(lines)]

    @property
    def _threads(self) -> int:
        return limit_thread_count(self._max_threads)

    @cached_property
    def _thread_pool(self) -> "ThreadPoolExecutor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(self._threads)

    def _prepare_search(
        self, sentences: Sequence[MarkedSentence]
    ) -> tuple[SentenceChart, StackDecoder]:
        """Return a chart of `sentences`, and the calling thread's kernel for decoding it."""
        settings = self.settings
        option_cache, stack_decoder = self._prepare_thread_state(len(sentences))
        chart = SentenceChart(
            option_cache,
            self._max_phrase_length,
            self._distortion_limit,
            settings.drop_unknown,
            settings.xml_input == "exclusive",
            settings.xml_input == "constraint",
        )
        for sentence in sentences:
            _add_sentence(chart, sentence, settings)
        return chart, stack_decoder

    def _prepare_thread_state(self, sentence_count: int) -> tuple[OptionCache, StackDecoder]:
        """Return the calling thread's kernel objects for its next `sentence_count` sentences.

        To bound memory use, this replaces a full cache and periodically releases the tables' pages.
        """
        state = self._thread_state
        if not hasattr(state, "option_cache") or len(state.option_cache) > _MAX_CACHE_ENTRIES:
            settings = self.settings
            threshold = settings.beam_threshold
            log_threshold = math.log(threshold) if threshold else -math.inf
            kernel_weights = (self._projection @ self._weights).tolist()
            state.stack_decoder = StackDecoder(
                settings.stack_size, settings.pop_limit, log_threshold, settings.early_distortion
            )
            state.option_cache = OptionCache(
                self._table_specs, self._scorers, kernel_weights, self.model.reordering_columns
            )
            state.sentence_count = 0
        if state.sentence_count >= self._release_interval:
            state.sentence_count = 0
            for table in self._tables:
                if table.is_large or not self.settings.table_limit:
                    table.release_pages()
        state.sentence_count += sentence_count
        return state.option_cache, state.stack_decoder


def _mark_sentences(
    sentences: Sequence[Sequence[str]], constraints: Sequence[SpanConstraints]
) -> list[MarkedSentence]:
    """Return `sentences` with `constraints`, which are empty or one for each, as their markup."""
    marked_sentences = [MarkedSentence(list(words)) for words in sentences]
    for sentence, span_constraints in zip(marked_sentences, constraints, strict=False):
        for span, alternatives in span_constraints.items():
            sentence.alternatives += [
                MarkupTranslation(span, " ".join(target), math.log(probability))
                for target, probability in alternatives
            ]
    return marked_sentences


def _add_sentence(
    chart: SentenceChart, sentence: MarkedSentence, settings: DecoderSettings
) -> None:
    """Add `sentence` to `chart`, with those of its constraints that `settings` enables."""
    if len(sentence.words) > _MAX_SENTENCE_WORDS:
        raise InputError(
            f"a line has over {_MAX_SENTENCE_WORDS:,} words;"
            " split the input into one sentence per line"
        )
    markup = []
    if settings.xml_input not in ("ignore", "pass-through"):
        for span, target, log_probability in sentence.alternatives:
            if span.stop - span.start > MAX_DISTORTION:
                raise InputError(
                    f"a tag spans more than {MAX_DISTORTION} words; mark shorter spans"
                )
            markup.append((span.start, span.stop, target, log_probability))
    walls = sentence.walls
    if settings.monotone_at_punctuation:
        walls = walls | _find_punctuation_walls(sentence.words)
    chart.add_sentence(
        sentence.words,
        markup,
        _assign_walls_to_zones(walls, sentence.zones) if walls else (),
        sentence.zones,
        list(sentence.entities) if settings.placeholders else (),
    )


def _find_punctuation_walls(words: Sequence[str]) -> set[int]:
    """Return the walls around the punctuation in `words`, except next to the first word."""
    return {
        wall
        for index, word in enumerate(words)
        if word in _WALL_PUNCTUATION
        for wall in (index - 1, index)
        if 0 < wall < len(words) - 1
    }


def _assign_walls_to_zones(walls: set[int], zones: Sequence[Span]) -> list[tuple[int, int]]:
    """Pair each of `walls` with the index of the innermost of `zones` around it, or -1."""
    zone_by_wall = dict.fromkeys(walls, _NO_ZONE)
    longest_first = sorted(enumerate(zones), key=lambda item: item[1].start - item[1].stop)
    for zone_index, zone in longest_first:
        for wall in range(zone.start, zone.stop - 1):
            if wall in zone_by_wall:
                zone_by_wall[wall] = zone_index
    return list(zone_by_wall.items())
