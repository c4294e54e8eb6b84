"""Copying XML through the streaming reader. The samples are model-written."""

import io

import pytest

from hybridmt import InputError
from hybridmt.formats.documents.xml_stream import XmlStreamReader, rewrite_units

DOCTYPE = '<!DOCTYPE a SYSTEM "a.dtd">\n'


def copy_document(text):
    reader = XmlStreamReader(io.BytesIO(text.encode()), keep_entities=True)
    assert reader.read_root().tag == "a"
    output = io.BytesIO()
    rewrite_units(reader, lambda root: [], lambda units: None, output)
    return output.getvalue().decode().partition("\n")[2].strip()


@pytest.mark.parametrize(
    "text", ["<a/>", DOCTYPE + '<a b="5&deg;C &agr;">&deg;&other;</a>'], ids=["minimal", "entities"]
)
def test_document_is_copied_as_typed(text):
    assert copy_document(text) == text


def test_text_of_over_10_megabytes_is_read():
    text = f"<a>{'x' * 10_500_000}</a>"
    assert copy_document(text) == text


def test_external_parameter_entity_adds_no_declaration():
    output = copy_document('<!DOCTYPE a [<!ENTITY % p SYSTEM "p.ent">%p;]><a/>')
    assert output.count("<!ENTITY") == 1


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (DOCTYPE + '<a b="&other;"/>', "undeclared entity &other;"),
        ("<a>&ouml;</a>", "Entity 'ouml' not defined"),
        ("<a>" * 300 + "</a>" * 300, "depth of 256"),
    ],
    ids=["attribute", "no DTD", "depth"],
)
def test_document_that_cannot_be_copied_whole_is_refused(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        copy_document(text)
