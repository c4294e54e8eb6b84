"""The unit symbols that follow numbers, and their names in other languages."""

import re
from functools import cache

from hybridmt.text.patterns import compile_lazily
from hybridmt.translation.protection.locales import LocaleConventions
from hybridmt.translation.protection.number_reader import WORD_CHARACTER

_SI_PREFIXES = ("", "da", *"PTGMkhdcmµμunpf")
_SI_UNITS = (
    "m g s A K mol cd Hz N Pa J W C V F Ω \u2126 S Wb T H lm lx Bq Gy Sv kat L l eV Wh Ah VA"
    " bar rad Da M cal Nm Ohm"
).split()
_DATA_PREFIXES = ("k", "K", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti")
_DATA_UNITS = ("B", "b", "bit", "bps")
_OTHER_UNITS = (
    "% ‰ ％ ° °C °F °K ºC ℃ ℉ Å B h min sec t kt Mt ha cc dB dBA dBm dBi ppm ppb rpm psi atm Torr"
    " mmHg ft yd mi lb lbs oz gal hp mph kph dpi ppi px pt fps bps bp kb IU U cP kgf sr KHz KW"
).split()
# Prefixed symbols that are far more often words or other abbreviations.
_WORDS = frozenset("Grad das dam dal dag um pm PM Ms ds hm Pl Gl Ts Ps cs TV PC PS GS MM".split())

_UNIT_SYMBOLS = {prefix + unit for prefix in _SI_PREFIXES for unit in _SI_UNITS} - _WORDS
_UNIT_SYMBOLS |= {prefix + unit for prefix in _DATA_PREFIXES for unit in _DATA_UNITS}
_UNIT_SYMBOLS.update(_OTHER_UNITS)
_DENOMINATOR_SYMBOLS = _UNIT_SYMBOLS | {"d", "a", "hr", "in"}

_FACTOR = compile_lazily(
    rf"""
    ( [%‰％℃℉] | [°º][ ]?[CFK](?!{WORD_CHARACTER}) | °
    | [A-Za-zµμΩ\u2126Å]{{1,5}}+ (?!['’]\w) )
    (?: (?<![%‰％°]) (?: ⁻?[¹²³⁴] | \^-?\d | (?<=[mst])-?[123](?![\d.,]\d|\d) )?
        (?!{WORD_CHARACTER})
      | (?<=[%‰％°]) )
    """,
    re.VERBOSE,
)
_GAP_CHARACTERS = frozenset(" \xa0\u2009\u202f-")
_OPERATORS = ("/", "·", "⋅", "*")


def match_unit(text: str, position: int) -> tuple[int, int] | None:
    """Return the start and stop of the unit symbol after a number that ends at `position`.

    The symbol may be compound, as is mg/m², and may follow a space or a hyphen.
    """
    start = position + (text[position : position + 1] in _GAP_CHARACTERS)
    factor = _FACTOR.match(text, start)
    if factor is None or factor[1].replace(" ", "") not in _UNIT_SYMBOLS:
        return None
    stop = factor.end()
    while text.startswith(_OPERATORS, stop):
        factor = _FACTOR.match(text, stop + 1)
        if factor is None or factor[1] not in _DENOMINATOR_SYMBOLS:
            break
        stop = factor.end()
    return start, stop


@cache
def _get_unit_identifiers() -> dict[str, list[str]]:
    """Return the CLDR identifiers of the units that each English symbol stands for."""
    from babel import Locale
    from babel.units import format_unit

    identifiers: dict[str, list[str]] = {}
    for identifier in map(str, Locale("en").unit_display_names):
        for length in ("short", "narrow"):
            symbol = format_unit(1, identifier, length, locale="en").removeprefix("1").strip()
            identifiers.setdefault(symbol, []).append(identifier)
    return identifiers


@cache
def get_unit_names(symbol: str, conventions: LocaleConventions) -> tuple[str, ...]:
    """Return the full names of the unit `symbol` in the language of `conventions`."""
    from babel.units import format_unit

    if conventions.locale is None:
        return ()
    return tuple(
        format_unit(count, identifier, "long", locale=conventions.locale)
        .replace(str(count), "")
        .strip()
        for identifier in _get_unit_identifiers().get(symbol, ())
        for count in (1, 5)
    )
