"""Builds the algorithms that several systems share from a model's data."""

from collections.abc import Sequence
from dataclasses import replace

from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.oov.pretranslation import PreTranslator
from hybridmt.resources import layout
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.decoder import Decoder, PhraseTranslator
from hybridmt.smt.settings import DecoderSettings
from hybridmt.systems.settings import TunedParameters
from hybridmt.terms.boundaries import BoundaryFinder
from hybridmt.terms.finder import TermFinder
from hybridmt.terms.scoring import TableLookup
from hybridmt.terms.selection import (
    PAPER_ENTROPY_BOUND,
    BoundarySelector,
    PaperSelector,
    TermSelector,
)

_DEFAULT_DECODER_SETTINGS = DecoderSettings(xml_input="exclusive")


def create_term_finder(
    resources: ModelResources, parameters: TunedParameters | None = None
) -> TermFinder:
    """Return the model's term finder, with the term settings that `parameters` overrides."""
    parameters = parameters or TunedParameters()
    overrides = parameters.stop_words, parameters.max_term_length
    statistics = replace(
        resources.corpus_statistics,
        source=resources.corpus_statistics.source.override_settings(*overrides),
        target=resources.corpus_statistics.target.override_settings(*overrides),
    )
    entropy_bound = parameters.entropy_bound
    if entropy_bound is None:
        entropy_bound = resources.term_settings.entropy_bound
    selector: TermSelector
    if resources.term_settings.selection == "paper":
        paper_bound = PAPER_ENTROPY_BOUND if entropy_bound is None else entropy_bound
        selector = PaperSelector(statistics, paper_bound)
    else:
        directory = resources.get_stage_path("terms") / layout.BOUNDARY_MODEL_DIRECTORY
        boundary_finder = BoundaryFinder.load(directory, statistics.source)
        if entropy_bound is not None:
            boundary_finder = replace(boundary_finder, entropy_bound=entropy_bound)
        selector = BoundarySelector(statistics, boundary_finder)
    return TermFinder(statistics, selector, resources.phrase_table, resources.candidate_finder)


def create_pretranslator(
    resources: ModelResources, markup_categories: Sequence[str] = ()
) -> PreTranslator:
    """Return a pre-translator of OOV words, and of the "phrases" and "singletons" that
    `markup_categories` names.
    """
    boundary_finder = None
    if "phrases" in markup_categories:
        selector = create_term_finder(resources).selector
        if isinstance(selector, BoundarySelector):
            boundary_finder = selector.boundary_finder
    singleton_finder = None
    if "singletons" in markup_categories:
        from hybridmt.oov.singletons import SingletonFinder

        directory = resources.get_stage_path("smt-markup") / layout.SINGLETON_PATTERNS_DIRECTORY
        if directory.is_dir():
            singleton_finder = SingletonFinder(
                TableLookup(PhraseTable(directory)),
                resources.table_coverage,
                resources.candidate_finder,
            )
    return PreTranslator(
        resources.table_coverage, resources.candidate_finder, boundary_finder, singleton_finder
    )


def create_phrase_translator(
    resources: ModelResources,
    runtime: Runtime,
    settings: DecoderSettings = _DEFAULT_DECODER_SETTINGS,
) -> PhraseTranslator:
    """Return the embedded decoder with `settings`, or the real Moses that `runtime` names."""
    if runtime.moses_bin is None:
        return Decoder(resources.smt_model, settings, runtime.threads, resources.open_table)
    from hybridmt.smt.export import export_model
    from hybridmt.smt.moses_process import MosesProcess, find_program
    from hybridmt.storage.build_cache import build_cached_directory

    program = find_program(runtime.moses_bin)
    if resources.external_moses_paths:
        return MosesProcess(program, *resources.external_moses_paths, runtime.threads)
    export_directory = build_cached_directory(
        "export",
        [resources.get_stage_path("smt") / layout.SMT_MODEL_FILE],
        lambda directory: export_model(resources.smt_model, directory, relative=True),
        settings=(),
    ).absolute()
    return MosesProcess(program, export_directory / "moses.ini", export_directory, runtime.threads)
