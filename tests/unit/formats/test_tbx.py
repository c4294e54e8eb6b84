import pytest

from hybridmt.errors import InputError
from hybridmt.formats.tbx import read_tbx, write_tbx

LANGUAGES = ("de", "en")


def test_characters_forbidden_in_xml_are_removed(tmp_path):
    concept = (("Rohr\uffff\x00rund", "pi\ud800pe <&>"), "Das\x1b\ufffeRohr", "suggest")
    write_tbx(tmp_path / "terms.tbx", LANGUAGES, [concept])
    assert list(read_tbx(tmp_path / "terms.tbx", LANGUAGES)) == [
        ("Rohr rund", "pipe <&>", "suggest")
    ]
    assert ">Das Rohr<" in (tmp_path / "terms.tbx").read_text()


def test_user_file_is_replaced_only_with_overwrite(tmp_path):
    path = tmp_path / "terms.tbx"
    concepts = [(("Rohr", "pipe"), "Das Rohr", "force")]
    path.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write_tbx(path, LANGUAGES, concepts)
    assert path.read_text() == "mine"
    write_tbx(path, LANGUAGES, concepts, overwrite=True)
    assert list(read_tbx(path, ())) == [("Rohr", "pipe", "force")]
