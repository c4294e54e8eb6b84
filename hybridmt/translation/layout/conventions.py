"""The punctuation conventions of languages, as far as a line's layout depends on them."""

from hybridmt.text.languages import get_primary_language, is_unspaced_language
from hybridmt.text.paired_marks import QUOTES

_DEFAULT_QUOTES = ("“", "”")
_LOCALES_BY_QUOTES = {
    ("„", "“"): "bg cs de et is lt sk sl",
    ("„", "”"): "hr hu pl ro",
    ("«", "»"): "ar be ca de-ch de-li el es fa it nb nn no pt-pt ru uk",
    ("«\u00a0", "\u00a0»"): "fr",
    ("”", "”"): "fi sv",
    ("「", "」"): "ja zh-hant zh-hk zh-tw",
}
_QUOTES_BY_LOCALE = {
    locale: quotes for quotes, locales in _LOCALES_BY_QUOTES.items() for locale in locales.split()
}
_HALF_WIDTH_TABLE = str.maketrans("（）【】。．！？，、：；", "()[]..!?,,:;")
_FULL_WIDTH_TABLE = str.maketrans("().!?", "（）。！？")


def get_quotes(language: str) -> tuple[str, str]:
    """Return the opening and the closing quote of `language`, with any space inside them."""
    locale = "-".join(language.lower().replace("_", "-").split("-")[:2])
    language_quotes = _QUOTES_BY_LOCALE.get(get_primary_language(language), _DEFAULT_QUOTES)
    return _QUOTES_BY_LOCALE.get(locale, language_quotes)


class PunctuationConverter:
    """Converts layout punctuation from `source_language` to `target_language`."""

    def __init__(self, source_language: str, target_language: str) -> None:
        is_source_unspaced = is_unspaced_language(source_language)
        is_target_unspaced = is_unspaced_language(target_language)
        self.separator = " " if is_source_unspaced and not is_target_unspaced else ""
        """The text between two parts that are adjacent in the source."""
        self._width_table: dict[int, int] = {}
        if is_source_unspaced != is_target_unspaced:
            self._width_table = _HALF_WIDTH_TABLE if is_source_unspaced else _FULL_WIDTH_TABLE
        self._target_quotes = get_quotes(target_language)
        self._converts_quotes = self._target_quotes != get_quotes(source_language)

    def convert_width(self, punctuation: str) -> str:
        """Return `punctuation` in the target's width. An ellipsis of periods is unchanged."""
        return punctuation if ".." in punctuation else punctuation.translate(self._width_table)

    def convert_pair(self, opener: str, closer: str) -> tuple[str, str]:
        """Return the target's form of `opener` and `closer`, which may include inner spaces.

        Straight quotes and tags are unchanged.
        """
        mark = opener[0]
        if mark in "\"'<":
            return opener, closer
        if mark == "《" and self.separator:
            return self._target_quotes
        if mark in QUOTES:
            return self._target_quotes if self._converts_quotes else (opener, closer)
        return self.convert_width(opener), self.convert_width(closer)
