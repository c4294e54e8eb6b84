"""Reads Chinese and Japanese numerals, such as 四百五十六, 二〇二〇 and 1億5000万."""

from decimal import Decimal

from hybridmt.text.patterns import compile_lazily

HAN_DIGITS = "〇零一二两兩三四五六七八九"
EXCESS_MARKS = "多余餘"
"""Before a multiplier, these mean "more than": 50 多万."""
_ASCII_DIGIT_TABLE = str.maketrans(HAN_DIGITS + "点點", "0012223456789..", ", " + EXCESS_MARKS)
_MULTIPLIERS = {
    "十": 10,
    "百": 100,
    "千": 1000,
    "万": 10**4,
    "萬": 10**4,
    "亿": 10**8,
    "億": 10**8,
    "兆": 10**12,
}
_MYRIAD = 10**4
_MAX_NUMERAL_LENGTH = 24

# The look-aheads exclude words and unit prefixes: 百分点, 千克 (kilogram), 万能. In Chinese, 兆 is
# usually the prefix "mega".
_MULTIPLIER = (
    "(?:十|百(?![分度科帕])|千(?![克米瓦卡赫伏焦字帕兆葉代])|[万萬](?![能维維圣聖葉])|[亿億]"
    "|兆(?=[円個件回人ド\\d]|[^\\w]|$))"
)
_EXCESS = f"(?:[{EXCESS_MARKS}](?=[万萬亿億]))"
_COEFFICIENT = r"\d{1,9}+(?:,\d{3}){0,3}+(?:[.．]\d{1,9}+)?+"
HAN_NUMERAL_PATTERN = (
    rf"(?<![\d.,．]){_COEFFICIENT}[ ]?{_EXCESS}?(?!十){_MULTIPLIER}++"
    rf"(?:[ ]?{_COEFFICIENT}[ ]?{_MULTIPLIER}++){{0,4}}(?:\d{{1,4}}+(?![.,]\d|\d))?"
    rf"|(?:[{HAN_DIGITS}]|{_MULTIPLIER}|(?<=[十百千]){_EXCESS})++"
    rf"(?:[点點][{HAN_DIGITS}]++(?![十刻]){_MULTIPLIER}*+)?"
)
"""Matches digits with Han multipliers, or a run of Han numeral characters."""

_TERM = compile_lazily(r"([\d.]*)(\D?)")
_DECIMAL_NUMERAL = compile_lazily(r"(.*[十百千].*)(\.\d+)(\D*)")
_COUNTER = (
    "[个個件条條列行次人名位例种種项項页頁张張台臺家所份本只隻倍岁歲歳元円天日年月周週秒米克吨噸升度章节節层層点點枚回冊"
    "多余餘亩畝字]|分[钟鐘間]|小[时時]|時間|公[里斤分]|[千毫厘]|[美欧歐]元|英[里尺寸]|平方|立方|以[上下内內]|左右|[ヶかカ]月"
)
_NUMERAL_END = compile_lazily(rf"{_COUNTER}|[^\u3400-\u9fff々]|$")
_IDIOM = compile_lazily(
    "八百万の神|十八番|四十九日|五十歩百歩|三百六十行|二十四[节節]|一[点點]一[点點]"
)
_APPROXIMATION_PREFIXES = frozenset("数數几幾何上")
_MIN_UNAMBIGUOUS_LENGTH = 4


def parse_han_numeral(numeral: str, language: str) -> Decimal | None:
    """Return the value of `numeral`, a match of `HAN_NUMERAL_PATTERN` in `language`.

    Returns None if it is malformed (万一), approximate (三四十) or ambiguous (Chinese 三万五).
    """
    if len(numeral) > _MAX_NUMERAL_LENGTH:
        return None
    text = numeral.replace("．", ".").translate(_ASCII_DIGIT_TABLE)
    is_spelled_out = not numeral[0].isdigit()
    if text.replace(".", "", 1).isdigit():
        # 二〇二〇 and 一九九八 are positional, but 三四 means "three or four".
        is_positional = len(text) in (1, 4) or "0" in text or text.find(".") == 1
        return Decimal(text) if is_positional else None
    if is_spelled_out and (match := _DECIMAL_NUMERAL.fullmatch(text)):
        integer_part = _sum_terms(match[1], language, is_spelled_out)
        if integer_part is None:
            return None
        text = f"{integer_part}{match[2]}{match[3]}"
        is_spelled_out = False
    return _sum_terms(text, language, is_spelled_out)


def _sum_terms(text: str, language: str, is_spelled_out: bool) -> Decimal | None:
    """Return the value of `text`, which has ASCII coefficients and Han multipliers, or None."""
    total = section = Decimal(0)  # `section` is the part that the next 万 or 亿 multiplies.
    previous_multiplier = largest_multiplier = 0
    for digits, character in _TERM.findall(text)[:-1]:
        coefficient = Decimal(digits or 0)
        multiplier = _MULTIPLIERS.get(character, 1)
        if is_spelled_out and coefficient > 9:
            return None
        if multiplier >= _MYRIAD:
            section += coefficient
            if multiplier > largest_multiplier and total + section:
                total = (total + section) * multiplier
                largest_multiplier = multiplier
            elif multiplier < largest_multiplier and section:
                total += section * multiplier
            else:
                return None
            section = Decimal(0)
        else:
            # In Chinese, a last digit without 零 before it is a colloquial short form.
            is_short_form = multiplier == 1 and previous_multiplier > 10 and len(digits) == 1
            if (is_short_form and language != "ja") or 0 < previous_multiplier <= multiplier:
                return None
            section += (coefficient if digits else 1) * multiplier
        previous_multiplier = multiplier
    return total + section


def is_exact_count(text: str, start: int, stop: int, language: str) -> bool:
    """Return whether the spelled-out numeral `text[start:stop]` is to be written in digits.

    That excludes a single character, an approximation (数十万), and a part of a name or an idiom
    (四十雀, 千万不要), which is recognized by the lack of a counter word after it.
    """
    numeral = text[start:stop]
    if len(numeral) == 1 or _IDIOM.match(text, start):
        return False
    if numeral[0] in _MULTIPLIERS:
        if text[start - 1 : start] in _APPROXIMATION_PREFIXES:
            return False
        if numeral[0] != "十" and (language != "ja" or numeral[1] in _MULTIPLIERS):
            return False
    has_multiplier = any(character in _MULTIPLIERS for character in numeral)
    if has_multiplier and len(numeral) >= _MIN_UNAMBIGUOUS_LENGTH:
        return True
    if not has_multiplier and set(numeral).isdisjoint("〇零点點"):
        return text.startswith("年", stop)
    return _NUMERAL_END.match(text, stop) is not None
