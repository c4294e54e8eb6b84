"""Finds the facts that a translation loses, with no code of the product's own checks.

Each `find_*` function returns a description of each fault in one line, so an empty list passes.
The word lists cover en, de, fr, es, zh and ja.
"""

import re
import unicodedata
from collections import Counter
from decimal import Decimal

DECIMAL_COMMA_LANGUAGES = {"de", "fr", "es"}

MAGNITUDE_EXPONENTS = {
    **dict.fromkeys(["百"], 2),
    **dict.fromkeys(["千", "thousand", "tausend"], 3),
    **dict.fromkeys(["万", "萬"], 4),
    **dict.fromkeys(["百万", "million", "millions", "millionen", "mio", "millones"], 6),
    **dict.fromkeys(["千万"], 7),
    **dict.fromkeys(["亿", "億"], 8),
    **dict.fromkeys(["billion", "milliarde", "milliarden", "mrd", "milliard", "milliards"], 9),
    **dict.fromkeys(["万亿", "trillion"], 12),
}
CJK_DIGITS = dict(
    zip("零〇一二两三四五六七八九", [0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9], strict=True)
)
CJK_MULTIPLIERS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8, "億": 10**8}
# A smaller CJK numeral is often a part of a word, and is no fact.
MIN_CJK_NUMERAL_VALUE = 11
# The words of each sequence stand for 1, 2, 3 and so on.
NUMBER_WORD_SEQUENCES = [
    "one two three four five six seven eight nine ten eleven twelve",
    "first second third fourth fifth sixth seventh eighth ninth tenth",
    "erste zweite dritte vierte fünfte sechste siebte achte neunte zehnte",
    "eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "january february march april may june july august september october november december",
    "jan feb mar apr may jun jul aug sep oct nov dec",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
]
NUMBER_WORDS = {"zero": 0, "null": 0} | {
    word: value
    for sequence in NUMBER_WORD_SEQUENCES
    for value, word in enumerate(sequence.split(), 1)
}

UNIT_SYMBOLS = (
    "nm μm mm cm dm km m ng μg mg kg g t μl μL ml mL l L ns μs ms s min h Hz kHz MHz GHz mV V kV "
    "mA A mAh mW W kW MW kWh N kN Nm Pa hPa kPa MPa GPa bar J kJ eV K °C °F Ω kΩ pF nF μF mol "
    "mmol mM μM nM dB ppm rpm lm lx cd Gy Sv Bq kB KB MB GB TB Kb Mb Gb KiB MiB GiB px pt dpi %"
).split()
NEGATION_PATTERNS = {
    "en": r"\b(?:not|no(?!\.\s*\d)|never|none|nothing|nobody|neither|cannot|without|unable)\b"
    r"|n['’]t\b",
    "de": r"\b(?:nicht\w*|kein\w*|nie|niemals|niemand\w*|nirgend\w*|weder|ohne|nein)\b",
    "fr": r"\b(?:ne|non|sans|aucune?|pas(?<!ne pas))\b|\bn['’]",
    "es": r"\b(?:no|nunca|jamás|sin|ning[uú]n\w*|nada|nadie|tampoco)\b",
    "zh": r"不(?!同|过|断|仅|久|少|管|论)|没|无(?!论|线)|未(?!来)|勿|(?<![除南])非(?!常|洲)|禁止",
    "ja": r"ない|なく|なかっ|ません|ず[、に]|不|無|未|非(?!常)|禁止",
}
# Words that carry a negation in an output, although they are too ambiguous to require one.
IMPLICIT_NEGATION_PATTERNS = {
    "en": r"\b(?:un(?!der|it|i[vqfocx]|til)\w{4,}|non-?\w+|in(?:valid|correct|compatible|complete"
    r"|sufficient|active)\w*|impossible|nor|fail\w*|lack\w*|\w{3,}less|asymptomatic"
    r"|rather than|instead of)\b",
    "de": r"\b(?:un(?!ter|d\b|ser|i)\w{4,}|\w{3,}(?:los|frei)(?:e[mnrs]?)?|fehl(?:t|en\w*))\b",
}

MIN_CLAUSE_WORD_COUNT = 3
MIN_MISSING_WORD_SHARE = 0.75
# An output must be shorter than expected by this share of a clause to have dropped that clause,
MIN_CLAUSE_DEFICIT_SHARE = 0.75
# and by more than wording explains: by this share of the line, or by this many characters.
MIN_LINE_DEFICIT_SHARE = 0.22
MIN_DEFICIT_CHARACTERS = 120
# Where words recur, as in a patent claim, only the length shows a loss.
MAX_TRUNCATED_LENGTH_SHARE = 0.65
MIN_TRUNCATED_WORD_COUNT = 5
STEM_LENGTH = 5

_MAGNITUDES = "|".join(sorted(MAGNITUDE_EXPONENTS, key=len, reverse=True))
_NUMERAL = re.compile(
    r"(?P<digits>\d{1,3}(?:[\u00a0\u202f\u2009]\d{3})+(?:[.,]\d+)?(?!\d)"
    r"|\d+(?:[.,]\d+)*|(?<![^\s(])[.,]\d+)"
    rf"(?:\s?(?P<magnitude>{_MAGNITUDES})(?![a-z米克分字瓦]))?",
    re.IGNORECASE,
)
_SPACE_GROUPED_NUMERAL = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?!\d)")
_ZERO_PADDED_GROUP = re.compile(r"(?<=\d) (?=0\d\d(?!\d))")
_SHARED_MAGNITUDE = re.compile(
    r"(?<![\d.,])(?P<first>\d{1,3}(?:\.\d+)?)(?P<rest>\s?(?:[-–~到至]|to|bis)\s?\d{1,3}(?:\.\d+)?\s?"
    r"(?P<magnitude>[万亿]|[mb]illion))"
)
_CJK_NUMERAL = re.compile(f"[{''.join(CJK_DIGITS)}十][{''.join([*CJK_DIGITS, *CJK_MULTIPLIERS])}]*")
_QUANTITY = re.compile(
    rf"\d[\s-]?({'|'.join(sorted(UNIT_SYMBOLS, key=len, reverse=True))})(?![A-Za-zÀ-ÿ\d])"
)
_PLACEHOLDER = re.compile(
    r"%[A-Z_]{2,}%|%(?:\d+\$|\(\w+\))?[-+#0]?\d*(?:\.\d+)?l{0,2}[a-zA-Z](?![a-zA-Z])|(?<!\d)%\d+"
    r"|\{\{[^{}]*\}\}|\{%[^{}]*%\}|\$?\{[\w.:!]*\}|\$[A-Za-z_]\w*|</?[A-Za-z][^<>]*>|`[^`]+`",
    re.ASCII,
)
_CLAUSE_BOUNDARY = re.compile(r"[,;:.!?](?:\s|$)|[，；：。()]|\s(?:and|or|but|und|oder|et|ou)\s")
_CJK_CHARACTER = re.compile(r"[\u3040-\u9fff]")
_CONTENT_WORD = re.compile(r"[\u3400-\u9fff]{2}|[^\W\d_\u3040-\u9fff]{4,}")


def normalize_text(text):
    """Fold full-width forms and other compatibility characters, but keep the kinds of space."""
    return "".join(
        character if character.isspace() else unicodedata.normalize("NFKC", character)
        for character in text.replace("½", " ½").replace("，", ", ")
    )


def parse_numeral(digits, decimal_mark):
    """Return the value of `digits` under `decimal_mark`, or None if it is not valid there."""
    group_mark = "," if decimal_mark == "." else "."
    digits = re.sub(r"\s", "", digits)
    pattern = rf"(?:[1-9]\d{{0,2}}(?:\{group_mark}\d{{3}})+|\d*)(?:\{decimal_mark}\d+)?"
    if not re.fullmatch(pattern, digits):
        return None
    return Decimal(digits.replace(group_mark, "").replace(decimal_mark, "."))


def parse_cjk_numeral(numeral):
    """Return the value of a numeral such as 四百五十六 or 二〇二〇."""
    total = section = digits = 0
    for character in numeral:
        if character in CJK_DIGITS:
            digits = digits * 10 + CJK_DIGITS[character]
        elif CJK_MULTIPLIERS[character] < 10**4:
            section += (digits or 1) * CJK_MULTIPLIERS[character]
            digits = 0
        else:
            total += (section + digits) * CJK_MULTIPLIERS[character]
            section = digits = 0
    return total + section + digits


def extract_numerals(text, decimal_marks):
    """Return (text, set of values) for each numeral in digits, read with each of `decimal_marks`.

    What is a number in no convention, such as 1.2.3 or 4,5,6, gives a numeral for each group.
    """
    numerals = []
    for match in _NUMERAL.finditer(text):
        digits = match["digits"]
        values = {parse_numeral(digits, mark) for mark in decimal_marks} - {None}
        values = values or {parse_numeral(digits, mark) for mark in ".,"} - {None}
        scale = 10 ** MAGNITUDE_EXPONENTS.get((match["magnitude"] or "").lower(), 0)
        if values:
            numerals.append((match[0], {value * scale for value in values}))
        else:
            numerals += [(group, {Decimal(group)}) for group in re.findall(r"\d+", digits)]
    return numerals


def expand_numerals(text):
    """Rewrite "50 多万", "20 世纪 30 年代", "10 000" and "2.6 to 3.2 million" as plain numerals."""
    text = re.sub("[多余](?=[万亿])", "", text)
    text = re.sub(
        r"(\d\d) ?世纪 ?(\d0)(?= ?年代)", lambda match: f"{int(match[1]) - 1}{match[2]}", text
    )
    text = _ZERO_PADDED_GROUP.sub("\u00a0", text)
    return _SHARED_MAGNITUDE.sub(r"\g<first> \g<magnitude>\g<rest>", text)


def extract_spelled_values(text):
    """Return the values of the number words, month names and CJK numerals in `text`."""
    words = re.findall(r"[a-zà-ÿ]+", text.lower())
    values = [NUMBER_WORDS[word] for word in words if word in NUMBER_WORDS]
    return values + [parse_cjk_numeral(numeral) for numeral in _CJK_NUMERAL.findall(text)]


def extract_all_values(text):
    """Return every value that `text` can be read to contain."""
    values = set(extract_spelled_values(text))
    values.update(int(match.replace(" ", "")) for match in _SPACE_GROUPED_NUMERAL.findall(text))
    return values.union(*(values for _, values in extract_numerals(text, ".,")))


def find_number_faults(source, reference, output, source_language):
    """Find the numbers of `source` that `output` lacks, and those that it invents or repeats.

    A numeral in CJK characters is required only if `reference` has its value. A number that
    `reference` adds too is not invented.
    """
    decimal_mark = "," if source_language in DECIMAL_COMMA_LANGUAGES else "."
    reference_values = extract_all_values(reference)
    required = extract_numerals(expand_numerals(source), decimal_mark)
    for numeral in _CJK_NUMERAL.findall(source):
        value = parse_cjk_numeral(numeral)
        if value >= MIN_CJK_NUMERAL_VALUE and value in reference_values:
            required.append((numeral, {value}))

    unmatched = extract_numerals(expand_numerals(output), ".,")
    spelled_values = extract_spelled_values(output)
    faults = []
    # A numeral that the output has verbatim is paired first, so that 3 does not take "3,000".
    output_numerals = {numeral for numeral, _ in unmatched}
    for numeral, values in sorted(required, key=lambda item: item[0] not in output_numerals):
        match = next((other for other in unmatched if other[1] & values), None)
        if match:
            unmatched.remove(match)
        elif spelled := values.intersection(spelled_values):
            spelled_values.remove(spelled.pop())
        else:
            faults.append(f"lost {numeral}")

    required_values = set().union(*(values for _, values in required))
    allowed_values = set(extract_spelled_values(source)) | (reference_values - required_values)
    faults += [f"added {numeral}" for numeral, values in unmatched if not values & allowed_values]
    return faults


def find_lost_matches(pattern, source, reference, output):
    """Find the matches of `pattern` that `source` and `reference` share and `output` lacks."""
    required = Counter(pattern.findall(source)) & Counter(pattern.findall(reference))
    return [f"lost {text}" for text in required - Counter(pattern.findall(output))]


def find_unit_faults(source, reference, output):
    """Find the unit symbols that no longer follow a number, in their exact case."""
    return find_lost_matches(_QUANTITY, source, reference, output)


def find_placeholder_faults(source, reference, output):
    """Find the lost format specifiers, template fields, variables, HTML tags and code spans."""
    return find_lost_matches(_PLACEHOLDER, source, reference, output)


def count_negations(text, *patterns):
    """Count the matches of any of `patterns` in `text`. A pattern may be None."""
    pattern = "|".join(filter(None, patterns))
    return len(re.findall(pattern, text, re.IGNORECASE)) if pattern else 0


def find_negation_faults(source, reference, output, source_language, target_language):
    """Report an `output` that has fewer negations than both `source` and `reference`."""
    target_pattern = NEGATION_PATTERNS.get(target_language)
    expected_count = min(
        count_negations(source, NEGATION_PATTERNS.get(source_language)),
        count_negations(reference, target_pattern),
    )
    count = count_negations(output, target_pattern, IMPLICIT_NEGATION_PATTERNS.get(target_language))
    return [f"{count} of {expected_count} negations"] if count < expected_count else []


def extract_stems(text):
    """Return the first letters of each content word of `text`, in lower case."""
    return [word[:STEM_LENGTH] for word in _CONTENT_WORD.findall(text.lower())]


def find_dropped_clauses(source, reference, output, length_ratio):
    """Find the clauses of `reference` whose content words are nearly all missing from `output`.

    A clause counts only if `output` is correspondingly shorter than both `reference` and
    `length_ratio` times `source`, since otherwise it was probably translated in other words.
    """
    expected_length = min(len(reference), length_ratio * len(source))
    output_length = len(output)
    if not _CJK_CHARACTER.search(reference):
        # A character that was left untranslated stands for its share of the reference.
        output_length += len(_CJK_CHARACTER.findall(output)) * max(length_ratio - 1, 0)
    deficit = expected_length - output_length
    if deficit < min(MIN_LINE_DEFICIT_SHARE * expected_length, MIN_DEFICIT_CHARACTERS):
        return []
    lowercase_output = output.lower()
    faults = []
    for clause in _CLAUSE_BOUNDARY.split(reference):
        stems = extract_stems(clause)
        missing_count = sum(stem not in lowercase_output for stem in stems)
        if (
            len(stems) >= MIN_CLAUSE_WORD_COUNT
            and missing_count >= MIN_MISSING_WORD_SHARE * len(stems)
            and deficit >= MIN_CLAUSE_DEFICIT_SHARE * len(clause)
        ):
            faults.append(f"dropped “{clause.strip()}”")
    missing_word_count = len(extract_stems(reference)) - len(extract_stems(output))
    if (
        not faults
        and output_length < MAX_TRUNCATED_LENGTH_SHARE * expected_length
        and missing_word_count >= MIN_TRUNCATED_WORD_COUNT
    ):
        faults.append(f"{output_length:.0f} of about {expected_length:.0f} characters")
    return faults


def find_faults(source, reference, output, languages, length_ratio):
    """Return the faults of `output` by kind.

    `languages` is the source and the target language. `length_ratio` is the corpus's number of
    reference characters for each source character.
    """
    texts = [normalize_text(text) for text in (source, reference, output)]
    return {
        "number": find_number_faults(*texts, languages[0]),
        "unit": find_unit_faults(*texts),
        "placeholder": find_placeholder_faults(*texts),
        "negation": find_negation_faults(*texts, *languages),
        "clause": find_dropped_clauses(*texts, length_ratio),
    }
