"""The languages and the plural forms in the header of a gettext catalog."""

import gettext
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from hybridmt.errors import InputError
from hybridmt.text.languages import find_language_code, get_primary_language

_PLURAL_FORMS_PATTERN = re.compile(r"nplurals\s*=\s*([1-9]\d?)\s*;\s*plural\s*=\s*([^;]+)")
_SCRIPTS_BY_MODIFIER = {"cyrillic": "Cyrl", "devanagari": "Deva", "latin": "Latn"}
_MAX_TESTED_COUNT = 1000
# msgfmt requires every format directive in a form that serves at least this many counts.
_MIN_COUNTS_FOR_DIRECTIVES = 5
# In all languages, this count takes the general plural, as opposed to a dual, paucal or zero form.
_GENERAL_PLURAL_COUNT = 100


class PluralForms(NamedTuple):
    """What the field `Plural-Forms` says about the indices of `msgstr`."""

    form_count: int
    singular_index: int
    """The form for a count of 1."""
    plural_index: int
    """The form for large counts."""
    is_singular_shared: bool
    """Whether the singular form also serves many other counts, such as 21 and 31 in Russian."""


def has_plural_forms(metadata: Mapping[str, str]) -> bool:
    """Return whether the header `metadata` has `Plural-Forms` with more than a template's text."""
    value = metadata.get("Plural-Forms", "")
    return bool(value) and "INTEGER" not in value


def get_default_plural_forms(language: str) -> str:
    """Return the customary value of `Plural-Forms` for the code `language`."""
    for code in (language.replace("-", "_"), get_primary_language(language)):
        try:
            return str(get_plural(code).plural_forms)
        except (UnknownLocaleError, ValueError):
            continue
    return "nplurals=2; plural=(n != 1);"


def parse_plural_forms(value: str, source_name: str) -> PluralForms:
    """Evaluate the `Plural-Forms` `value`; if it is invalid, the error names `source_name`."""
    counts_by_index = defaultdict(list)
    try:
        match = _PLURAL_FORMS_PATTERN.search(value)
        if match is None:
            raise ValueError("expected nplurals=N; plural=EXPRESSION;")
        # The function accepts only C's operators, integers and the variable n.
        select_form = gettext.c2py(match[2])
        for count in range(_MAX_TESTED_COUNT + 1):
            counts_by_index[select_form(count)].append(count)
        if not counts_by_index.keys() <= set(range(int(match[1]))):
            raise ValueError("an index is not below nplurals")
    except (ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"{source_name}: the header's Plural-Forms {value!r} is invalid ({error}); correct it"
        ) from None
    singular_index = select_form(1)
    is_shared = len(counts_by_index[singular_index]) >= _MIN_COUNTS_FOR_DIRECTIVES
    return PluralForms(int(match[1]), singular_index, select_form(_GENERAL_PLURAL_COUNT), is_shared)


def convert_locale_name(locale_name: str) -> str:
    """Return the language code for a POSIX `locale_name` such as "de_DE.UTF-8" or "sr@latin".

    The result is empty for a template's placeholder.
    """
    name, _, modifier = locale_name.strip().partition("@")
    code = name.partition(".")[0]
    if code in ("C", "POSIX"):
        return "en"
    if not re.fullmatch(r"[A-Za-z]{2,3}(?:[-_]\w+)*", code):
        return find_language_code(code) or ""
    if script := _SCRIPTS_BY_MODIFIER.get(modifier.lower()):
        return "-".join([get_primary_language(code), script, *re.split("[-_]", code)[1:]])
    return code
