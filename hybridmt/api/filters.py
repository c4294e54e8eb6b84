"""Opens the filters for a user's Moses model. What they need is built once and cached."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.filters.moses import MosesFilter
from hybridmt.formats.moses_encoding import detect_encoding, encode_text
from hybridmt.formats.moses_ini import (
    LANGUAGE_MODEL_KINDS,
    TABLE_FILE_KINDS,
    TABLE_KINDS,
    FeatureLine,
    MosesIni,
)
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.lm.model import LanguageModel
from hybridmt.oov.ensemble import OovWeights
from hybridmt.oov.index import OovIndex, build_oov_index, read_dictionaries
from hybridmt.oov.pretranslation import PreTranslator
from hybridmt.oov.table_coverage import TableCoverage
from hybridmt.progress import SILENT_PROGRESS, Progress
from hybridmt.runtime.process_pool import ReplicaPool
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.feature_files import FeatureFiles, locate_feature_files
from hybridmt.storage.build_cache import build_cached_directory
from hybridmt.storage.files import ParallelPaths, PathLike
from hybridmt.terms.scoring import TableLookup


def open_filter(
    moses_ini: PathLike,
    *,
    text_tables: Sequence[PathLike] = (),
    dictionaries: Sequence[PathLike] = (),
    corpus: ParallelPaths | None = None,
    dev: ParallelPaths | None = None,
    encoding: str = "utf-8",
    glossary_encoding: str | None = None,
    threads: int | None = None,
    progress: Progress = SILENT_PROGRESS,
) -> MosesFilter:
    """Return the filters that stand before and after a decoder that runs `moses_ini`.

    Only the ini's phrase tables and first language model are read. For a binarized table, that is
    the text table beside it or the one in `text_tables`, whose items are "FILE" or "NAME=FILE".
    `dictionaries` add translations for OOV words. With the tokenized training `corpus`, phrases and
    singletons are marked too if that raises BLEU on `dev`. Text files, and model files that are not
    in UTF-8, are read in `encoding`; dictionaries in `glossary_encoding` if that is given.
    `threads` defaults to all cores, and `progress` is told about any indexing.
    """
    runtime = Runtime() if threads is None else Runtime(threads=threads)
    dictionary_paths = [Path(path).absolute() for path in dictionaries]
    glossary_encoding = glossary_encoding or encoding
    ini = MosesIni.read(moses_ini).with_text_tables(text_tables)
    tables, language_model = _select_features(ini)
    files = FeatureFiles(ini, encoding)
    # This also reports any missing text table before the others are indexed.
    table_paths = [path for line in tables for path in files.list_table_sources(line)]
    if bool(corpus) != bool(dev):
        raise InputError(
            "--corpus and --dev go together, since the dev set decides what the corpus adds"
        )
    create_replica = partial(
        open_filter,
        moses_ini,
        text_tables=text_tables,
        dictionaries=dictionary_paths,
        corpus=corpus,
        dev=dev,
        encoding=encoding,
        glossary_encoding=glossary_encoding,
        threads=1,
    )
    pool = ReplicaPool(create_replica, runtime.threads)
    if corpus and dev:
        # Imported on use: training is slow to import, and seldom needed here.
        from hybridmt.api.model import load
        from hybridmt.api.training import train
        from hybridmt.pipeline.settings import TrainSettings

        feature_paths = locate_feature_files(ini)
        ini_path = _build_resolved_ini(ini, feature_paths) if text_tables else ini.path
        settings = TrainSettings(
            systems=("smt-markup",),
            tokenized=True,
            moses_ini=ini_path,
            dictionaries=tuple(dictionary_paths),
            encoding=encoding,
            glossary_encoding=glossary_encoding,
        )
        text_paths = map(Path, (ini_path, *corpus, *dev))
        model_directory = build_cached_directory(
            "filter",
            [*text_paths, *feature_paths.values(), *dictionary_paths],
            partial(train, *corpus, dev=dev, settings=settings, runtime=runtime, progress=progress),
            settings=(encoding, glossary_encoding),
        )
        moses_filter = load(model_directory, runtime).filter("smt-markup")
    else:
        language_model_path = files.build_language_model(language_model)
        phrase_tables = [PhraseTable(files.build_table(line)) for line in tables]

        def build_index(directory: Path) -> None:
            with progress.task("Indexing the parts of words"):
                entries = read_dictionaries(dictionary_paths, glossary_encoding)
                build_oov_index(directory, phrase_tables[0], entries, threads=runtime.threads)

        index_directory = build_cached_directory(
            "guesses",
            [*files.list_table_sources(tables[0]), *dictionary_paths],
            build_index,
            settings=(
                *files.get_table_settings(tables[0]),
                *([glossary_encoding] if dictionary_paths else []),
            ),
        )
        oov_index = OovIndex(
            index_directory,
            TableLookup(phrase_tables[0]),
            LanguageModel(language_model_path),
            OovWeights(),
        )
        coverage = TableCoverage(phrase_tables)
        pretranslator = PreTranslator(coverage, oov_index.create_candidate_finder())
        moses_filter = MosesFilter(pretranslator, oov_index, pretranslator.find_terms, pool)
    return replace(
        moses_filter,
        replica_pool=pool,
        input_format=ini.parse_factors("input-factors"),
        output_format=ini.parse_factors("output-factors"),
        table_encoding=detect_encoding(table_paths[0], encoding),
    )


def _select_features(ini: MosesIni) -> tuple[list[FeatureLine], FeatureLine]:
    """Return the phrase tables and the first language model of `ini` that have surface forms."""
    component_names = ini.list_component_names()
    lines = [line for line in ini.parse_features() if line.has_surface_factor]
    tables = [
        line for line in lines if line.kind in TABLE_KINDS and line.name not in component_names
    ]
    language_models = [line for line in lines if line.kind in LANGUAGE_MODEL_KINDS]
    if not tables or not language_models:
        kinds = LANGUAGE_MODEL_KINDS if tables else TABLE_FILE_KINDS
        raise InputError(
            f"{ini.path} names no {'language model' if tables else 'phrase table'} of surface forms"
            f" (factor 0); the supported features are {', '.join(kinds)}"
        )
    return tables, language_models[0]


def _build_resolved_ini(ini: MosesIni, feature_paths: Mapping[str, Path]) -> Path:
    """Return a cached copy of `ini` that names the text files `feature_paths`."""
    text = ini.format_with_files(feature_paths)

    def write_ini(directory: Path) -> None:
        (directory / "moses.ini").write_bytes(encode_text(text))

    return build_cached_directory("ini", [ini.path], write_ini, settings=(text,)) / "moses.ini"
