import pytest

from hybridmt.errors import InputError
from hybridmt.server.language_pair import require_language_pair


@pytest.mark.parametrize(
    ("source", "target", "languages", "is_supported"),
    [
        ("en_US", "DE-at", ["en", "de"], True),
        ("eng", "deu", ["en-GB", "de"], True),
        ("auto", "zh-Hans", ["en", "zh-CN"], True),
        ("en", "zt", ["en", "zh-TW"], True),
        ("fr", "it", ["und", "und"], True),
        ("de", "en", ["en", "de"], False),
        ("en", "auto", ["en", "de"], False),
        ("en", "zh_TW", ["en", "zh-CN"], False),
        ("", "de-", ["en", "de"], False),
    ],
)
def test_language_codes(source, target, languages, is_supported):
    if is_supported:
        assert require_language_pair(source, target, languages) is None
    else:
        with pytest.raises(InputError, match="this server translates"):
            require_language_pair(source, target, languages)
