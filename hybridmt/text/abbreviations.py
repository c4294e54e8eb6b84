"""Common abbreviations, whose period does not end a sentence.

One table serves all languages, so it omits abbreviations that are ordinary words in another one.
"""

_UNIT_ABBREVIATIONS = frozenset("ft hr hrs lb lbs min mins oz sec secs sek std".split())
_ABBREVIATIONS_BY_LANGUAGE = {
    "de": "abb abk abs abschn allg anm aufl bd bspw bsp bzgl bzw ca dgl ebd einschl engl entspr"
    " evtl exkl gem gew ggf ggfs hrsg inkl insb insbes kap lfd mio mrd nr od sog str tel usw vgl"
    " ziff zzgl",
    "en": "al appl approx assy avg cf ch chap co corp dept diam dr eq eqs esp etc excl fig figs inc"
    " incl jr ltd max misc mr mrs ms pp prof qty ref refs resp sect seq ser sq st temp viz vol vols"
    " vs wt",
    "es": "aprox dra ej núm pág págs sr sra srta ud uds",
    "fr": "env ex mlle mme réf éd",
    "it": "ecc pag sig",
    "nl": "bijv blz enz",
    "ru": "др рис см стр табл",
}
_ABBREVIATIONS = _UNIT_ABBREVIATIONS.union(*map(str.split, _ABBREVIATIONS_BY_LANGUAGE.values()))
_NUMBER_LABELS = frozenset("art col no nos par para pat pos rev tab ver".split())
"""Ordinary words that are abbreviations before a number."""


def is_abbreviation(word: str, next_word: str = "") -> bool:
    """Return whether `word`, in any case, is an abbreviation before a period and `next_word`."""
    word = word.lower()
    if word in _NUMBER_LABELS:
        return any(map(str.isdigit, next_word)) or next_word.lower() in _NUMBER_LABELS
    return word in _ABBREVIATIONS


def is_unit_abbreviation(word: str) -> bool:
    """Return whether `word` abbreviates a unit, so that it can be the last word of a sentence."""
    return word.lower() in _UNIT_ABBREVIATIONS
