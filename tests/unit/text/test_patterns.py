import re

import pytest

from hybridmt.text.patterns import compile_lazily, compile_regex_lazily


def test_lazy_patterns_match_with_their_flags():
    assert compile_lazily("a+", re.IGNORECASE).findall("bAab a") == ["Aa", "a"]
    assert compile_regex_lazily(r"\p{Han}+").sub("-", "a阀门b") == "a-b"


def test_pattern_is_compiled_on_first_use():
    pattern = compile_lazily("(")
    with pytest.raises(re.error):
        pattern.search("text")
