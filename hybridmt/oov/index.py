"""Builds and loads the OOV index: the tables and models that translate OOV words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hybridmt.formats.phrase_table import PhraseTable, index_rows
from hybridmt.lm.model import LanguageModel
from hybridmt.oov.character_model import (
    MIN_TRAINING_PAIRS,
    CharacterDecoder,
    train_translation_model,
)
from hybridmt.oov.ensemble import OovEnsemble, OovMethod, OovWeights
from hybridmt.oov.lexicon import (
    LexiconEntry,
    build_dictionary_lexicon,
    extract_table_lexicon,
    select_word_entries,
)
from hybridmt.oov.sublexical import QUERY_WEIGHTS, SublexicalTranslator, estimate_query_table
from hybridmt.oov.transliteration import Transliterator, train_transliteration
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.build_cache import build_cached_directory
from hybridmt.storage.files import PathLike
from hybridmt.terms.candidates import CandidateFinder, WeightedTranslations
from hybridmt.terms.scoring import Phrase, TableLookup
from hybridmt.terms.types import Origin
from hybridmt.text.escaping import escape_text
from hybridmt.text.languages import UNDETERMINED_LANGUAGE
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.text.tokenizer import Tokenizer, get_surface_form
from hybridmt.text.variants import has_kana

DictionaryEntries = list[tuple[str, str]]
"""Pairs of a source term and its translation, as untokenized text."""

RESOURCE_NAMES = ("table", "dictionary")
"""The lexicons that each have a query table."""

# The subdirectories of an index in format 1. Each is absent if there was no data for it.
_DICTIONARY_DIRECTORY = "dictionary"
_QUERY_DIRECTORY_SUFFIX = "-queries"
_TRANSLATION_MODEL_DIRECTORY = "meaning"
_TRANSLITERATION_MODEL_DIRECTORY = "spelling"

_ENTRIES_PER_PSEUDO_COUNT = 50_000
_MAX_CASED_WORD_FRACTION = 0.01  # for a table to count as lowercased
_MIN_KANA_WORD_FRACTION = 0.05  # of the unspaced words, for the source to count as Japanese


def read_dictionaries(
    paths: Sequence[PathLike], encoding: str, languages: Sequence[str] = ()
) -> DictionaryEntries:
    """Return the entries of the dictionary files at `paths`, which are in `encoding`.

    `languages`, the source and target language codes, select the columns of a file whose header
    names languages.
    """
    from hybridmt.formats.glossaries import read_glossary_entries

    return [
        (entry.source, entry.target)
        for path in paths
        for entry in read_glossary_entries(path, encoding, languages)
    ]


def _tokenize_dictionary(dictionary: DictionaryEntries, table: PhraseTable) -> list[LexiconEntry]:
    """Return the lexicon of `dictionary`, with translations lowercased if those of `table` are."""
    tokenizer = Tokenizer(UNDETERMINED_LANGUAGE)
    target_words = table.vocabulary.words
    cased_count = sum(word != word.lower() for word in target_words)
    is_lowercased = cased_count <= _MAX_CASED_WORD_FRACTION * len(target_words)

    def tokenize_target(text: str) -> Phrase:
        surface_tokens = tokenizer.tokenize_line(text.lower() if is_lowercased else text)
        return tuple(escape_text(get_surface_form(token)) for token in surface_tokens)

    return build_dictionary_lexicon(
        (source, tokenize_target(target)) for source, target in dictionary
    )


@pause_gc()
def build_oov_index(
    directory: Path,
    table: PhraseTable,
    dictionary: DictionaryEntries,
    *,
    threads: int | None = None,
) -> None:
    """Build the OOV index for the phrase `table` and the `dictionary` entries in `directory`.

    Character models are trained only for Chinese or Japanese source words. They use at most
    `threads` cores, or all for None; the result does not depend on that.
    """
    store = ArrayStoreWriter(directory)
    store.write_words("entries", [text for entry in dictionary for text in entry])
    table_lexicon, copy_rates = extract_table_lexicon(table)
    dictionary_lexicon = _tokenize_dictionary(dictionary, table)
    index_rows(
        ((word, target, (probability,)) for word, target, probability in dictionary_lexicon),
        directory / _DICTIONARY_DIRECTORY,
    )
    lexicons = (table_lexicon, select_word_entries(dictionary_lexicon))
    unspaced_entries = [
        entry
        for lexicon in lexicons
        for entry in lexicon
        if classify_token(entry.word) is TokenType.UNSPACED
    ]
    kana_count = sum(has_kana(entry.word) for entry in unspaced_entries)
    is_japanese = kana_count > _MIN_KANA_WORD_FRACTION * len(unspaced_entries)
    is_chinese = len(unspaced_entries) >= MIN_TRAINING_PAIRS and not is_japanese

    # Transliterations carry no information on the meaning of their characters, so the other
    # methods are trained without them.
    transliteration_rates: dict[str, float] = {}
    transliterations: set[LexiconEntry] = set()
    if is_japanese:
        transliteration_rates, transliterations = train_transliteration(
            unspaced_entries, directory / _TRANSLITERATION_MODEL_DIRECTORY, threads
        )

    # The larger the lexicons are, the less weight a single entry should have.
    smoothing = sum(map(len, lexicons)) / _ENTRIES_PER_PSEUDO_COUNT
    for name, lexicon in zip(RESOURCE_NAMES, lexicons, strict=True):
        entries = [
            entry
            for entry in lexicon
            if entry.target != (entry.word,) and entry not in transliterations
        ]
        query_directory = directory / f"{name}{_QUERY_DIRECTORY_SUFFIX}"
        index_rows(estimate_query_table(entries, smoothing), query_directory)

    pairs = [
        (entry.word, entry.target) for entry in unspaced_entries if entry not in transliterations
    ]
    if len(pairs) >= MIN_TRAINING_PAIRS:
        train_translation_model(pairs, directory / _TRANSLATION_MODEL_DIRECTORY, threads)
    store.write_header(copy_rates=copy_rates, sound_rates=transliteration_rates, chinese=is_chinese)


@dataclass(frozen=True)
class OovIndex:
    """The index that `build_oov_index` wrote to `directory`, loaded lazily.

    `table_lookup` reads the phrase table that it was built from. `lm`, the target language model,
    and `weights` rank the translations.
    """

    directory: Path
    table_lookup: TableLookup
    lm: LanguageModel
    weights: OovWeights

    def add_dictionaries(
        self,
        dictionaries: Sequence[PathLike],
        encoding: str,
        languages: Sequence[str] = (),
        *,
        threads: int | None = None,
    ) -> "OovIndex":
        """Return a new index that also has the entries of the files `dictionaries`.

        The new entries rank before the existing ones, and the new index has default weights. It is
        built once and kept in the build cache. `encoding` and `languages` are as for
        `read_dictionaries`, and `threads` is as for `build_oov_index`.
        """

        def build_index(directory: Path) -> None:
            texts = ArrayStore(self.directory).read_words("entries")
            entries = read_dictionaries(dictionaries, encoding, languages)
            entries += zip(texts[::2], texts[1::2], strict=True)
            build_oov_index(directory, self.table_lookup.table, entries, threads=threads)

        sources = [self.directory, *map(Path, dictionaries)]
        directory = build_cached_directory(
            "guesses", sources, build_index, settings=(encoding, tuple(languages))
        )
        return replace(self, directory=directory, weights=OovWeights())

    def _open_table(
        self, name: str, weights: tuple[float, ...] | None = None
    ) -> TableLookup | None:
        path = self.directory / name
        return TableLookup(PhraseTable(path), weights) if path.is_dir() else None

    @cached_property
    def dictionary_lookup(self) -> TableLookup | None:
        """The lookup of the dictionary entries, or None if there are none."""
        return self._open_table(_DICTIONARY_DIRECTORY)

    @cached_property
    def query_lookups(self) -> dict[str, TableLookup]:
        """The lookup of the query table for each of `RESOURCE_NAMES` that has one."""
        lookups = {}
        for name in RESOURCE_NAMES:
            if lookup := self._open_table(f"{name}{_QUERY_DIRECTORY_SUFFIX}", QUERY_WEIGHTS):
                lookups[name] = lookup
        return lookups

    @cached_property
    def ensemble(self) -> OovEnsemble:
        """The ensemble of sublexical translation and of the index's character models."""
        word_lookups = [lookup for lookup in (self.table_lookup, self.dictionary_lookup) if lookup]
        sublexical = SublexicalTranslator(word_lookups, list(self.query_lookups.values()))
        methods: dict[Origin, OovMethod] = {
            Origin.COMPOSED: lambda word: (sublexical.translate_word(word), 1.0)
        }
        translation_directory = self.directory / _TRANSLATION_MODEL_DIRECTORY
        if translation_directory.is_dir():
            decoder = CharacterDecoder(translation_directory)

            def decode_unspaced_word(word: str) -> WeightedTranslations:
                is_unspaced = classify_token(word) is TokenType.UNSPACED
                return decoder.decode_word(word) if is_unspaced else {}, 1.0

            methods[Origin.DECODED] = decode_unspaced_word
        transliteration_directory = self.directory / _TRANSLITERATION_MODEL_DIRECTORY
        if transliteration_directory.is_dir():
            rates = ArrayStore(self.directory).metadata["sound_rates"]
            transliterator = Transliterator(transliteration_directory, rates)
            methods[Origin.TRANSLITERATED] = transliterator.transliterate_word
        return OovEnsemble(methods, self.lm, self.weights)

    def create_candidate_finder(
        self, copy_rates: dict[str, float] | None = None
    ) -> CandidateFinder:
        """Return a candidate finder that uses this index.

        Pass the `copy_rates` of the training corpus if it is available. They are more accurate
        than the default, which is estimated from the phrase table.
        """
        metadata = ArrayStore(self.directory).metadata
        return CandidateFinder(
            self.table_lookup,
            metadata["copy_rates"] if copy_rates is None else copy_rates,
            self.dictionary_lookup,
            self.ensemble,
            is_chinese=metadata["chinese"],
        )
