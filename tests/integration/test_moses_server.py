"""The server of `hybridmt moses --server`, on loopback and with a model-written toy model."""

from xmlrpc.client import Fault, loads

import pytest
from support.server import start_server

from hybridmt.formats.moses_ini import MosesIni
from hybridmt.server.serving import open_decoder_application
from hybridmt.server.settings import ServerSettings
from hybridmt.smt.from_ini import load_ini
from hybridmt.smt.moses_text import OutputStyle
from hybridmt.smt.settings import DecoderSettings

TABLE = """das ||| the ||| 1 ||| 0-0
kleine rohr ||| tube ||| 0.25 ||| 1-0
kleine rohr ||| small pipe ||| 0.75 ||| 0-0 1-1
"""
INI = """[feature]
UnknownWordPenalty
Distortion
PhraseDictionaryMemory name=Table num-features=1 path=table
[weight]
Table= 1
Distortion0= 1
"""
SOURCE = "das kleine rohr"


@pytest.fixture(scope="module")
def ini_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("moses")
    (directory / "table").write_text(TABLE)
    (directory / "moses.ini").write_text(INI)
    return directory / "moses.ini"


@pytest.fixture(scope="module")
def client(ini_path):
    settings = ServerSettings(port=0)
    context = open_decoder_application(
        lambda: load_ini(MosesIni.read(ini_path)), DecoderSettings(), OutputStyle(), 1, settings
    )
    with start_server(context, settings) as client:
        yield client


def translate_text(client, text, **parameters):
    parameters = {name.replace("_", "-"): value for name, value in parameters.items()}
    return client.call_method("translate", {"text": text, **parameters})


@pytest.mark.parametrize("line", [SOURCE, "", "das <b> grüne"])
def test_text_matches_the_command(client, ini_path, run_cli, line):
    expected = run_cli("moses", "-f", ini_path, stdin=f"{line}\n").stdout
    assert translate_text(client, line) == {"text": expected.removesuffix("\n")}


def test_alignments(client):
    assert translate_text(client, SOURCE, align="true", word_align="true") == {
        "text": "the |0-0| small pipe |1-2| ",
        "align": [
            {"src-start": 0, "src-end": 0, "tgt-start": 0, "tgt-end": 0},
            {"src-start": 1, "src-end": 2, "tgt-start": 1, "tgt-end": 2},
        ],
        "word-align": [{"source-word": index, "target-word": index} for index in range(3)],
    }


def test_nbest_list_with_score_breakdown(client):
    entries = translate_text(client, SOURCE, nbest=2, add_score_breakdown=True)["nbest"]
    assert [entry["hyp"] for entry in entries] == ["the small pipe ", "the tube "]
    assert entries[1]["totalScore"] == pytest.approx(-1.386294)  # log(0.25)
    assert entries[1]["fvals"] == "Distortion0= 0 Table= -1.38629"
    assert entries[1]["scores"]["Distortion0"] == [[0.0], {}]


def test_xml_input_is_selected_per_request(client):
    text = '<n translation="that" prob="0.1">das</n>'
    assert translate_text(client, text, xml_input="exclusive")["text"] == "that "
    assert translate_text(client, text, xml_input="inclusive")["text"] == "the "


def test_update_applies_to_its_sentence_and_its_phrases(client):
    update = {"source": "das ventil", "target": "valve , that is", "alignment": "1-0"}
    assert client.call_method("updater", update) == "Phrase table updated"
    assert translate_text(client, "das ventil")["text"] == "valve , that is "
    assert translate_text(client, "ventil das")["text"] == "valve the "
    marked_text = '<n translation="a" prob="0.1">das</n> ventil'
    assert translate_text(client, marked_text, xml_input="exclusive")["text"] == "a valve "


def test_methods_are_listed(client):
    assert {"translate", "updater"} < set(client.call_method("system.listMethods"))


@pytest.mark.parametrize(
    ("method_name", "argument", "message"),
    [
        ("translate", {}, "text is missing"),
        ("translate", "das", "a struct"),
        ("translate", {"text": "das", "nbest": 1001}, "nbest is invalid"),
        ("translate", {"text": "das " * 101, "nbest": 1000}, "request fewer"),
        ("translate", {"text": "das", "sg": "true"}, "sg is not supported"),
        ("translate", {"text": "<n>das", "xml-input": "exclusive"}, "never closed"),
        ("updater", {"source": "a", "target": "b", "alignment": "0-1"}, "alignment point"),
        ("optimize", {}, "no method"),
    ],
)
def test_invalid_call_is_a_fault(client, method_name, argument, message):
    with pytest.raises(Fault, match=message):
        client.call_method(method_name, argument)


@pytest.mark.parametrize(
    "body", ["", "<methodCall>", "<!DOCTYPE a><methodCall/>", "<params><int>x</int></params>"]
)
def test_malformed_body_is_a_fault(client, body):
    with pytest.raises(Fault, match="not a well-formed"):
        loads(client.send_request("POST", "/RPC2", body).body)
