"""Classifies the words of a language by the role that they can have in a term."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import regex

from hybridmt.errors import require_extra
from hybridmt.text.languages import get_primary_language
from hybridmt.text.letter_case import to_lower_case
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.text.tokenizer import load_mecab_parser

_MIN_FUNCTION_WORD_FREQUENCY = 1e-3
_FREQUENCY_LIST_CODES = {"bs": "sh", "hr": "sh", "no": "nb", "sr": "sh", "tl": "fil"}
_HIRAGANA_WORD = regex.compile(r"\p{Hiragana}+")


class WordClass(IntEnum):
    """The role of a word. The classes from `CONTENT` on are the content words."""

    OTHER = 0  # a function word, number, identifier or symbol
    DETERMINER = 1
    LINK = 2  # joins two nouns in a term, as in "arbre de transmission"
    CONTENT = 3  # of unknown part of speech
    MODIFIER = 4  # not a noun
    NOUN = 5
    SUFFIX = 6  # ends a noun, as 器 does in 迭代器


@dataclass(frozen=True)
class _ClosedClasses:
    """The lower-case words of a language's closed classes, separated by spaces."""

    determiners: str = ""
    links: str = ""
    others: str = ""
    """Function words that are too rare to be recognized by their general frequency."""


_CLOSED_CLASSES = {
    "de": _ClosedClasses(
        "der die das den dem des ein eine einen einem einer eines im am zum zur vom beim diese"
        " dieser dieses diesen diesem jede jeder jedes jeden jedem kein keine keinen alle aller",
        others="erste ersten erster erstes zweite zweiten zweiter zweites dritte dritten dritter"
        " drittes zwei drei vier andere anderen anderer anderes mehrere mehreren beide beiden"
        " einige einigen zwischen ohne unter gegen sowie wobei bzw ihre ihrer ihren ihrem seine"
        " deren dessen",
    ),
    "en": _ClosedClasses(
        "the a an each every any another its their your said",
        others="about above across after against all along also although among around because"
        " been before being below between beyond both cannot could does down during either first"
        " four further had here how however inside instead into itself least less many may might"
        " more most much must neither no nor off once only onto other otherwise out outside over"
        " per same second several shall should since some such than them then there thereby"
        " therefore therein thereof these third those three through thus too toward towards two"
        " under unless until up upon using very via were what when where whereby wherein whether"
        " which while whose within without would",
    ),
    "es": _ClosedClasses("el la los las un una unos unas del al cada este esta dicho dicha", "de"),
    "fr": _ClosedClasses(
        "le la les l' un une du des au aux ce cet cette ces chaque son sa ses leur leurs votre"
        " vos ledit ladite lesdits lesdites dudit desdits desdites audit",
        "de d' à",
        "autre autres premier premiers première premières second seconde"
        " deuxième troisième deux trois plusieurs"
        " entre sans sous selon vers dont lequel laquelle lorsque moins tous toutes étant",
    ),
    "it": _ClosedClasses("il lo la i gli le l' un uno una un' del della dei delle ogni", "di a da"),
    # These case particles follow their noun.
    "ja": _ClosedClasses("を が は の", others="的 内 上 中 用 時 後 前 間 等 側 外 下 毎"),
    "nl": _ClosedClasses("de het een deze dit elke elk"),
    "pt": _ClosedClasses("o a os as um uma do da dos das no na cada este esta", "de"),
    "zh": _ClosedClasses("的 个 一个 这个 每个 该 此 这些 所有"),
}


def get_head_index(language: str) -> int:
    """Return the index of the head among the words of a noun phrase in `language`: 0 or -1."""
    return 0 if _CLOSED_CLASSES.get(get_primary_language(language), _ClosedClasses()).links else -1


def get_general_frequency(word: str, language: str) -> float:
    """Return the relative frequency of `word` in general text of the primary code `language`.

    The result is 0 for a rare word, and for every word of a language that wordfreq lacks.
    """
    key = _simplify_chinese(word) if language == "zh" else to_lower_case(word, language)
    return _load_general_frequencies(language).get(key.casefold(), 0.0)


@cache
def _load_chinese_simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def _simplify_chinese(word: str) -> str:
    """Return `word` in simplified characters, which wordfreq and Jieba expect."""
    return _load_chinese_simplifier()(word)


@cache
def _load_general_frequencies(language: str) -> dict[str, float]:
    import wordfreq  # slow to import

    code = _FREQUENCY_LIST_CODES.get(language, language)
    if code not in wordfreq.available_languages("small"):
        return {}
    return wordfreq.get_frequency_dict(code, "small")


def create_word_classifier(language: str, *, is_cased: bool) -> Callable[[str], WordClass]:
    """Return a function that classifies a word of `language`, spelled as inside a sentence.

    `is_cased` is false for lower-cased text, in which capitals cannot identify German nouns.
    """
    code = get_primary_language(language)
    closed_classes = _CLOSED_CLASSES.get(code, _ClosedClasses())
    classes_by_word = {
        **dict.fromkeys(closed_classes.others.split(), WordClass.OTHER),
        **dict.fromkeys(closed_classes.determiners.split(), WordClass.DETERMINER),
        **dict.fromkeys(closed_classes.links.split(), WordClass.LINK),
    }

    def classify_word(word: str) -> WordClass:
        word = _simplify_chinese(word) if code == "zh" else word
        key = word.lower().replace("’", "'")
        if key in classes_by_word:
            return classes_by_word[key]
        token_type = classify_token(word)
        if token_type is TokenType.UNSPACED:
            return _UNSPACED_CLASSIFIERS.get(code, lambda _: WordClass.CONTENT)(word)
        is_frequent = get_general_frequency(word, code) >= _MIN_FUNCTION_WORD_FREQUENCY
        if token_type is not TokenType.WORD or is_frequent or len(word) == 1:
            return WordClass.OTHER
        if code == "de" and is_cased:
            return WordClass.MODIFIER if word.islower() else WordClass.NOUN
        return WordClass.CONTENT

    return classify_word


def _classify_chinese_word(word: str) -> WordClass:
    """Return the class of `word` from its part of speech in Jieba's dictionary."""
    with require_extra("zh"):
        import rjieba
    tag = rjieba.tag(word, hmm=False)[-1][1]
    if tag.startswith(("n", "vn", "j", "l", "s")):
        return WordClass.NOUN
    if tag.startswith(("a", "b")):
        return WordClass.MODIFIER
    return WordClass.CONTENT if tag.startswith(("v", "q", "x", "z", "g", "k")) else WordClass.OTHER


@cache
def _load_japanese_tagger() -> Callable[[str], str]:
    return load_mecab_parser("")


def _classify_japanese_word(word: str) -> WordClass:
    """Return the class of `word` from its part of speech in IPADIC."""
    tag, subtag = _load_japanese_tagger()(word).split("\t")[1].split(",")[:2]
    if _HIRAGANA_WORD.fullmatch(word) or subtag in ("代名詞", "非自立", "副詞可能", "数"):
        return WordClass.OTHER
    if tag == "接頭詞" or subtag == "形容動詞語幹":
        return WordClass.MODIFIER
    if tag == "名詞":
        return WordClass.SUFFIX if subtag == "接尾" else WordClass.NOUN
    return WordClass.OTHER


_UNSPACED_CLASSIFIERS = {"ja": _classify_japanese_word, "zh": _classify_chinese_word}
