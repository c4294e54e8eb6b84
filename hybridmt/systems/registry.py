"""The table of translation systems. All other code asks it for a system's properties."""

from collections.abc import Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from hybridmt.errors import InputError

BASE_SYSTEM_NAME = "base"
ADAPTED_SYSTEM_NAME = "pretrained"


@dataclass(frozen=True)
class SystemSpec:
    """The properties of one translation system."""

    name: str
    loader: str = ""
    """The import path of a function: an `EncodingLoader` if `is_neural`, else a `SystemLoader`.

    A pretrained system has none, since it works on text.
    """
    is_neural: bool = False
    is_pretrained: bool = False
    """Whether its network is a public model's, and not trained from the corpus alone."""
    supports_glossary: bool = False
    """Whether the system can be made to write a term."""
    uses_pretranslation: bool = False
    """Whether the decoder receives translations of OOV words as markup."""
    uses_subwords: bool = False
    uses_drafts: bool = False
    """Whether the network receives a phrase-based draft as a second input."""
    training_cost: float = 0.0
    """The relative time that a given number of updates takes."""

    def import_loader(self) -> Any:
        """Import and return the function that `loader` names."""
        return resolve_name(f"hybridmt.systems.{self.loader}")


_SPECS = (
    SystemSpec("smt", "phrase_based:load_smt", supports_glossary=True),
    SystemSpec(
        "smt-markup",
        "phrase_based:load_smt_markup",
        supports_glossary=True,
        uses_pretranslation=True,
    ),
    SystemSpec("nmt", "encodings.word:load_encoding", is_neural=True, training_cost=1.4),
    SystemSpec("posunk", "encodings.posunk:load_encoding", is_neural=True, training_cost=1.0),
    SystemSpec(
        "placeholder",
        "encodings.placeholder:load_encoding",
        is_neural=True,
        supports_glossary=True,
        training_cost=1.0,
    ),
    SystemSpec(
        "bpe", "encodings.bpe:load_encoding", is_neural=True, uses_subwords=True, training_cost=1.2
    ),
    SystemSpec(
        "hybrid",
        "encodings.hybrid:load_encoding",
        is_neural=True,
        supports_glossary=True,
        uses_subwords=True,
        uses_drafts=True,
        training_cost=1.6,
    ),
    SystemSpec(BASE_SYSTEM_NAME, is_neural=True, is_pretrained=True),
    SystemSpec(
        ADAPTED_SYSTEM_NAME,
        is_neural=True,
        is_pretrained=True,
        supports_glossary=True,
        training_cost=2.0,
    ),
)

SYSTEMS = {spec.name: spec for spec in _SPECS}
SYSTEM_NAMES = tuple(SYSTEMS)
NEURAL_SYSTEM_NAMES = tuple(
    spec.name for spec in reversed(_SPECS) if spec.is_neural and not spec.is_pretrained
)
"""The networks that learn from the corpus alone, in the order of training.

The first sets the size and the updates of the others.
"""
PRETRAINED_SYSTEM_NAMES = tuple(spec.name for spec in _SPECS if spec.is_pretrained)
GLOSSARY_SYSTEM_NAMES = tuple(spec.name for spec in _SPECS if spec.supports_glossary)


def require_system_names(names: Iterable[str]) -> None:
    """Raise `InputError` if one of `names` is not the name of a system."""
    for name in names:
        if name not in SYSTEMS:
            raise InputError(f"there is no system {name!r}; use {', '.join(SYSTEMS)}")
