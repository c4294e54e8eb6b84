"""Completes training settings from a preset, or from the run that trained the existing networks."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from hybridmt.errors import InputError
from hybridmt.nmt.settings import NetworkSettings
from hybridmt.pipeline.settings import DEFAULT_SYSTEMS, TrainSettings
from hybridmt.systems.base_names import resolve_base_name
from hybridmt.systems.registry import BASE_SYSTEM_NAME, PRETRAINED_SYSTEM_NAMES, SYSTEMS
from hybridmt.terms.settings import TermSettings

_Settings = TypeVar("_Settings", TrainSettings, TermSettings, NetworkSettings)

# The settings of Long et al. (2017).
_PAPER_EPOCHS = 10
_PAPER_TERMS = TermSettings(
    selection="paper", vocabulary_size=40_000, stop_words=200, entropy_bound=5.0, max_term_length=7
)
_PAPER_TERMS_WITH_ENGLISH = replace(_PAPER_TERMS, stop_words=100, entropy_bound=8.0)
_PAPER_NETWORK = NetworkSettings(
    arch="lstm",
    encoder_layers=3,
    decoder_layers=3,
    width=512,
    batch_sentences=128,
    optimizer="sgd",
    learning_rate=1.0,
    halve_after=7,
    clip_norm=5.0,
    init_range=0.06,
    dropout=0.0,
    label_smoothing=0.0,
    samples=0,
)


def apply_preset(settings: TrainSettings, languages: tuple[str, str]) -> TrainSettings:
    """Give the settings that are None the values of `settings.preset`, if it names one.

    The paper has term settings for Japanese with English and with Chinese. A pair of `languages`
    without English gets the latter.
    """
    if settings.preset is None:
        return settings
    has_english = any(code.startswith("en") for code in languages)
    terms = _PAPER_TERMS_WITH_ENGLISH if has_english else _PAPER_TERMS
    preset = TrainSettings(epochs=_PAPER_EPOCHS, terms=terms, network=_PAPER_NETWORK)
    return _fill_defaults(settings, preset)


def add_pretrained_systems(settings: TrainSettings) -> TrainSettings:
    """Return `settings` with the systems that its `base` implies, if it has one.

    Raises `InputError` if such a system is requested without a base, or for tokenized text.
    """
    systems = settings.systems
    is_requested = not set(PRETRAINED_SYSTEM_NAMES).isdisjoint(systems)
    if settings.base is None:
        if is_requested:
            raise InputError("a pretrained system needs --base, such as --base auto")
        return settings
    if settings.is_pretokenized:
        raise InputError(
            "--base needs raw text, so it goes with neither --tokenized nor --alignment"
        )
    if systems is DEFAULT_SYSTEMS:  # Another network would take half of the time.
        systems = tuple(name for name in systems if not SYSTEMS[name].is_neural)
    added_systems = (BASE_SYSTEM_NAME,) if is_requested else PRETRAINED_SYSTEM_NAMES
    base = resolve_base_name(settings.base, settings.languages or ())
    return replace(settings, systems=tuple(dict.fromkeys(systems + added_systems)), base=base)


def inherit_settings(settings: TrainSettings, previous: TrainSettings) -> TrainSettings:
    """Give the settings that are None the values of the `previous` run.

    A run that adds a system thus matches the networks that stay. The time limit, and the files
    that replace a stage, apply only to the run that names them.
    """
    if previous.dictionaries and not settings.dictionaries:
        is_same_encoding = previous.dictionary_encoding == settings.encoding
        settings = replace(
            settings,
            dictionaries=previous.dictionaries,
            glossary_encoding=None if is_same_encoding else previous.dictionary_encoding,
        )
    has_network_settings = settings.network.get_explicit_values() or settings.preset
    defaults = replace(
        previous,
        minutes=None,
        epochs=None if settings.minutes else previous.epochs,
        merges=None if settings.bpe_codes else previous.merges,
        bpe_codes=None if settings.merges else previous.bpe_codes,
        preset=None,
        base=None,
        alignment=None,
        moses_ini=None,
        glossary_encoding=None,
        network=settings.network if has_network_settings else previous.network,
    )
    return _fill_defaults(settings, defaults)


def _fill_defaults(settings: _Settings, defaults: _Settings) -> _Settings:
    """Replace each field of `settings` that is None, at any depth, by that of `defaults`."""
    changes = {}
    for field in fields(settings):
        value: Any = getattr(settings, field.name)
        if value is None:
            changes[field.name] = getattr(defaults, field.name)
        elif is_dataclass(type(value)):
            changes[field.name] = _fill_defaults(value, getattr(defaults, field.name))
    return replace(settings, **changes)
