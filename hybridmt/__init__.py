"""Machine translation for technical text: neural sentences, phrase-table terms.

The public names load on first use, so importing the package is quick and brings in no PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hybridmt.errors import HybridMTError, InputError, MissingExtraError, ModelError
from hybridmt.progress import Progress

if TYPE_CHECKING:
    from hybridmt.api.base_model import load_base
    from hybridmt.api.comparison import compare
    from hybridmt.api.files import translate_files
    from hybridmt.api.filters import open_filter
    from hybridmt.api.model import Model, load
    from hybridmt.api.terms import list_terms
    from hybridmt.api.training import train
    from hybridmt.documents.markup import MarkupTranslation
    from hybridmt.documents.settings import FileSettings
    from hybridmt.evaluation.human import tally, write_sheet
    from hybridmt.filters.moses import MosesFilter
    from hybridmt.filters.oov_analysis import Analysis, analyze
    from hybridmt.memory.updates import Update
    from hybridmt.nmt.settings import NetworkSettings
    from hybridmt.pipeline.distributed import assist
    from hybridmt.pipeline.settings import TrainSettings
    from hybridmt.pipeline.settings_file import read_settings
    from hybridmt.runtime.dask import on_cluster
    from hybridmt.runtime.settings import Runtime
    from hybridmt.terms.glossary import Glossary
    from hybridmt.terms.settings import TermSettings
    from hybridmt.translation.external_engine import Marked
    from hybridmt.translation.results import MemoryMatch, TermReport, Translation

_EXPORT_MODULES = {
    "Analysis": "filters.oov_analysis",
    "FileSettings": "documents.settings",
    "Glossary": "terms.glossary",
    "Marked": "translation.external_engine",
    "MarkupTranslation": "documents.markup",
    "MemoryMatch": "translation.results",
    "Model": "api.model",
    "MosesFilter": "filters.moses",
    "NetworkSettings": "nmt.settings",
    "Runtime": "runtime.settings",
    "TermReport": "translation.results",
    "TermSettings": "terms.settings",
    "TrainSettings": "pipeline.settings",
    "Translation": "translation.results",
    "Update": "memory.updates",
    "analyze": "filters.oov_analysis",
    "assist": "pipeline.distributed",
    "compare": "api.comparison",
    "list_terms": "api.terms",
    "load": "api.model",
    "load_base": "api.base_model",
    "on_cluster": "runtime.dask",
    "open_filter": "api.filters",
    "read_settings": "pipeline.settings_file",
    "tally": "evaluation.human",
    "train": "api.training",
    "translate_files": "api.files",
    "write_sheet": "evaluation.human",
}

__all__ = [
    "Analysis",
    "FileSettings",
    "Glossary",
    "HybridMTError",
    "InputError",
    "Marked",
    "MarkupTranslation",
    "MemoryMatch",
    "MissingExtraError",
    "Model",
    "ModelError",
    "MosesFilter",
    "NetworkSettings",
    "Progress",
    "Runtime",
    "TermReport",
    "TermSettings",
    "TrainSettings",
    "Translation",
    "Update",
    "analyze",
    "assist",
    "compare",
    "list_terms",
    "load",
    "load_base",
    "on_cluster",
    "open_filter",
    "read_settings",
    "tally",
    "train",
    "translate_files",
    "write_sheet",
]


def __getattr__(name: str) -> Any:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'hybridmt' has no attribute {name!r}")
    return getattr(import_module(f"hybridmt.{_EXPORT_MODULES[name]}"), name)
