"""`hybridmt serve` through its three protocols, on loopback and with the stored toy model."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import quote_plus, urlsplit
from xmlrpc.client import Fault, ProtocolError, ServerProxy

import pytest
from libretranslatepy import LibreTranslateAPI
from support.paths import STORED_MODEL_DIRECTORY
from support.server import TIMEOUT_SECONDS, Client, read_response, start_server, wait_until
from support.toy import generate_toy_pairs

import hybridmt
from hybridmt.server.serving import open_model_application
from hybridmt.server.settings import ServerSettings

SOURCE = "Das Ventil hier das X17 prüft."
TARGET = "The valve here checks the X17."
LANGUAGES = {"source": "de", "target": "en"}
REQUEST = {"q": SOURCE, **LANGUAGES}
API_KEY = "k3y+/="


@contextmanager
def serve_model(directory, system="smt", glossary_path=None, **values):
    def open_model():
        glossary = glossary_path and hybridmt.Glossary.read(glossary_path)
        model = hybridmt.load(directory, hybridmt.Runtime(threads=1))
        return model, hybridmt.FileSettings(system, glossary)

    settings = ServerSettings(port=0, **values)
    watched_paths = [directory / "model.json", *filter(None, [glossary_path])]
    context = open_model_application(open_model, watched_paths, settings)
    with start_server(context, settings) as client:
        yield client


@pytest.fixture(scope="module")
def client():
    with serve_model(STORED_MODEL_DIRECTORY, max_characters=10_000, max_file_megabytes=1) as client:
        yield client


@pytest.fixture(scope="module")
def protected_client():
    with serve_model(STORED_MODEL_DIRECTORY, api_key=API_KEY, max_queue_length=1) as client:
        yield client


@pytest.fixture
def model_copy(tmp_path):
    return shutil.copytree(STORED_MODEL_DIRECTORY, tmp_path / "model")


def translate_text(client, text, **values):
    return client.post_json("/translate", REQUEST | {"q": text, **values}).body["translatedText"]


def start_request(client, body):
    """Send all of a /translate request but its last byte, and wait until the server has it."""
    connection = client.connect()
    connection.putrequest("POST", "/translate")
    connection.putheader("Content-Length", len(body))
    connection.endheaders(body[:-1])
    wait_until(lambda: client.get("/health").body["queue_length"] == 1)
    return closing(connection)


def test_libretranslate_client_library(protected_client):
    library = LibreTranslateAPI(protected_client.url, API_KEY)
    assert library.translate(SOURCE, "de", "en") == TARGET
    assert library.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": []},
    ]


def test_concurrent_requests_match_the_command(client, run_cli):
    lines = [source for source, _ in generate_toy_pairs(20, 5)] + ["pH < 7 & T > 5", " a | b ", ""]
    arguments = ["--model", STORED_MODEL_DIRECTORY, "--system", "smt", "--jsonl"]
    output = run_cli("translate", *arguments, stdin="\n".join(lines) + "\n").stdout
    expected = [json.loads(line) for line in output.splitlines()]
    with ThreadPoolExecutor(8) as executor:
        requests = [REQUEST | {"q": line} for line in lines]
        responses = list(executor.map(client.post_json, ["/translate"] * len(lines), requests))
    assert [response.body["segments"][0] for response in responses] == expected
    assert translate_text(client, lines) == [record["translation"] for record in expected]


def test_line_breaks_are_kept(client):
    assert translate_text(client, f"{SOURCE}\r\n\n{SOURCE}\n") == f"{TARGET}\r\n\n{TARGET}\n"


def test_form_request_with_glossary_and_automatic_source(client):
    values = REQUEST | {"source": "auto", "glossary": '{"Ventil": "gate"}'}
    body = client.post_form("/translate", values).body
    assert body["translatedText"] == TARGET.replace("valve", "gate")
    assert body["segments"][0]["terms"][0]["origin"] == "glossary"
    assert body["detectedLanguage"]["language"] == "de"


def test_alternatives_are_distinct_and_keep_identifiers(client):
    alternatives = client.post_json("/translate", REQUEST | {"alternatives": 2}).body[
        "alternatives"
    ]
    assert len({TARGET, *alternatives}) == 3
    assert all("X17" in alternative for alternative in alternatives)


@pytest.mark.parametrize("paragraph_count", [1, 100])
def test_html_keeps_its_tags(client, paragraph_count):
    text = "<p>Das <b>Ventil</b> hier das X17 prüft.</p>" * paragraph_count
    body = client.post_json("/translate", REQUEST | {"q": text, "format": "html"}).body
    expected = "<p>The <b>valve</b> here checks the X17.</p>" * paragraph_count
    assert body["translatedText"] == expected
    assert len(body["segments"]) == paragraph_count


def test_file_is_translated_and_downloaded(client):
    content = f"{SOURCE}\n".encode("cp1252")
    body = client.post_file("../a b.txt", content, encoding="cp1252", **LANGUAGES).body
    download = client.get(urlsplit(body["translatedFileUrl"]).path)
    assert download.body == f"{TARGET}\n".encode()
    assert download.headers["Content-Disposition"].endswith("a%20b.txt")
    assert client.get("/download_file/unknown").status == 404


@pytest.mark.parametrize(
    ("name", "content", "status", "message"),
    [
        ("a.txt.gz", b"", 400, "the file's format is not supported"),
        ("a.txt", b"\xff", 400, "a.txt, line 1: not valid utf-8"),
        ("a.xlf", b"<xliff", 400, "a.xlf"),
        pytest.param("a.txt", bytes(2**20 + 1), 413, "the file exceeds", id="large"),
    ],
)
def test_invalid_file_is_refused(client, name, content, status, message):
    response = client.post_file(name, content, **LANGUAGES)
    assert response.status == status
    assert response.body["error"].startswith(message)


@pytest.mark.parametrize("encoding", ["hex", "punycode", "unknown"])
def test_file_encoding_must_be_a_character_encoding(client, encoding):
    response = client.post_file("a.txt", b"a", encoding=encoding, **LANGUAGES)
    assert "encoding is invalid" in response.body["error"]


def test_apertium_request_as_omegat_sends_it(protected_client):
    query = f"q={quote_plus(SOURCE)}&markUnknown=no&langpair=de_DE|en_US&key={API_KEY}"
    for response in (
        protected_client.get(f"/translate?{query}"),
        protected_client.send_request("POST", "/translate", query),
    ):
        assert response.body["responseStatus"] == 200
        assert response.body["responseData"] == {"translatedText": TARGET}


def test_apertium_error_names_the_language_pair(client):
    response = client.get("/translate?q=a&langpair=eng|deu")
    assert response.status == response.body["responseStatus"] == 400
    assert "translates de to en" in response.body["responseDetails"]


def test_moses_translation_with_alignments_and_nbest(client):
    assert client.call_method("translate", {"text": SOURCE}) == {"text": TARGET}
    request = {"text": SOURCE, "align": "true", "word-align": True, "nbest": 3}
    result = client.call_method("translate", request)
    assert "checks |5-5|" in result["text"]
    assert {"source-word": 5, "target-word": 3} in result["word-align"]
    assert {"src-start": 1, "src-end": 1, "tgt-start": 1, "tgt-end": 1} in result["align"]
    assert result["nbest"][0]["hyp"] == result["text"]
    scores = [entry["totalScore"] for entry in result["nbest"]]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)


def test_moses_markup_applies_to_its_own_span(client):
    text = 'Das <n translation="tap">Ventil</n> hier das Ventil prüft.'
    assert client.call_method("translate", {"text": text}) == {
        "text": "The tap here checks the valve."
    }


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (json.dumps(LANGUAGES), 400, "q is missing"),
        (json.dumps(REQUEST | {"q": [1]}), 400, "q is invalid"),
        (json.dumps(REQUEST | {"q": "\ud800"}), 400, "q is invalid"),
        (json.dumps(REQUEST | {"target": "fr"}), 400, "de to fr is not supported"),
        (json.dumps(REQUEST | {"format": "pdf"}), 400, "format is invalid"),
        ('{"q": ', 400, "not valid JSON"),
        ("q=pr%FCft&source=de&target=en", 400, "not valid UTF-8"),
        ("q=a&q=b&source=de&target=en", 400, "is repeated"),
        pytest.param(json.dumps(REQUEST | {"q": [""] * 10_002}), 413, "10,000", id="many texts"),
        pytest.param(json.dumps(REQUEST | {"q": "a" * 10_001}), 413, "10,000", id="long text"),
        pytest.param([bytes(200_000)], 413, "10,000", id="chunked body"),
    ],
)
def test_invalid_request_is_refused(client, body, status, message):
    response = client.send_request("POST", "/translate", body)
    assert response.status == status
    assert message in response.body["error"]


def test_large_body_is_refused_before_it_arrives(client):
    assert client.send_request("POST", "/RPC2", headers={"Content-Length": 10**9}).status == 413


def test_full_queue_refuses_at_once_and_recovers(protected_client):
    body = json.dumps(REQUEST | {"api_key": API_KEY}).encode()
    with start_request(protected_client, body) as connection:
        refusal = protected_client.send_request("POST", "/translate", body)
        connection.send(body[-1:])
        assert read_response(connection).status == 200
    assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")
    assert protected_client.send_request("POST", "/translate", body).status == 200


def test_request_of_a_disconnected_client_leaves_the_queue(client, monkeypatch):
    is_released = threading.Event()
    monkeypatch.setattr(hybridmt.Model, "translate_lines", lambda *_: is_released.wait() and [])
    body = json.dumps(REQUEST).encode()
    try:
        with start_request(client, body) as connection:
            connection.send(body[-1:])
            assert client.get("/health").body["queue_length"] == 1
        wait_until(lambda: client.get("/health").body["queue_length"] == 0)
    finally:
        is_released.set()


def test_stalled_body_times_out(client, monkeypatch):
    monkeypatch.setattr("hybridmt.server.endpoints.RECEIVE_TIMEOUT_SECONDS", 0.01)
    assert client.send_request("POST", "/translate", headers={"Content-Length": 5}).status == 408


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://pages.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Referer": "https://pages.example/a"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "pages.example", "Origin": "http://pages.example"},
    ],
)
def test_web_page_of_another_origin_is_refused(client, headers):
    assert client.post_json("/translate", REQUEST, headers).status == 403
    assert client.get("/translate?q=a&langpair=de|en", headers).status == 403
    assert client.send_request("POST", "/RPC2", "", headers).status == 403


@pytest.mark.parametrize("values", [{}, {"api_key": "wrong"}, {"api_key": ["ü"]}])
@pytest.mark.parametrize("path", ["/translate", "/translate_file", "/suggest"])
def test_request_without_the_key_is_refused(protected_client, path, values):
    assert protected_client.post_json(path, REQUEST | values).status == 403


def test_key_is_accepted_in_the_authorization_header(protected_client):
    headers = {"Authorization": f"Bearer {API_KEY}", "Host": "mt.example"}
    assert protected_client.post_json("/translate", REQUEST, headers).status == 200
    with pytest.raises(ProtocolError, match="403"):
        protected_client.call_method("translate", {"text": SOURCE})
    url = f"http://user:{quote_plus(API_KEY)}@127.0.0.1:{protected_client.port}/RPC2"
    with ServerProxy(url) as proxy:
        assert proxy.translate({"text": SOURCE})["text"] == TARGET


def test_internal_error_is_logged_without_text(client, monkeypatch, caplog):
    def raise_error(model, lines, options):
        raise KeyError(lines[0])

    monkeypatch.setattr(hybridmt.Model, "translate_lines", raise_error)
    assert client.post_json("/translate", REQUEST).status == 500
    with pytest.raises(Fault, match="KeyError"):
        client.call_method("translate", {"text": SOURCE})
    assert "KeyError" in caplog.text
    assert "Ventil" not in caplog.text


def test_health_check_and_openapi_need_no_key(protected_client):
    health = protected_client.get("/health").body
    assert (health["status"], health["limits"]["max_queue_length"]) == ("ok", 1)
    paths = protected_client.get("/openapi.json").body["paths"]
    assert {"/translate_file", "/languages", "/suggest", "/RPC2", "/health"} < paths.keys()
    schema = paths["/translate"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(schema["required"]) == set(REQUEST)


def test_updates_from_clients_and_other_processes_apply(model_copy):
    with serve_model(model_copy) as client:
        suggestion = {"q": f"Das Rohr\r\n{SOURCE}", "s": "The tube\r\nValve checks X17."}
        assert client.post_form("/suggest", LANGUAGES | suggestion).body["success"]
        (segment,) = client.post_json("/translate", REQUEST).body["segments"]
        assert (segment["translation"], segment["match"]["kind"]) == ("Valve checks X17.", "exact")
        client.call_method("updater", {"source": SOURCE, "target": "Valve tests X17."})
        assert translate_text(client, SOURCE) == "Valve tests X17."
        with hybridmt.load(model_copy) as model:
            model.undo_update()
        assert translate_text(client, SOURCE) == "Valve checks X17."


def test_changed_model_and_glossary_are_reloaded(model_copy, tmp_path):
    glossary_path = tmp_path / "glossary.tsv"
    glossary_path.write_text("Ventil\tgate\n")
    manifest_path = model_copy / "model.json"
    manifest = json.loads(manifest_path.read_text())
    with serve_model(model_copy, glossary_path=glossary_path) as client:
        first_version = client.get("/health").body["model_version"]
        manifest_path.write_text("{")
        assert "gate" in translate_text(client, SOURCE)
        assert client.get("/health").body["model_is_stale"]
        manifest_path.write_text(json.dumps(manifest | {"dev_lines": 7}))
        glossary_path.write_text("Ventil\tstopcock\n")
        assert "stopcock" in translate_text(client, SOURCE)
        health = client.get("/health").body
    assert health["model_version"] != first_version
    assert not health["model_is_stale"]


def test_command_finishes_its_request_on_sigterm_and_logs_no_text():
    command = [sys.executable, "-m", "hybridmt", "serve", "--port", "0", "--system", "smt"]
    command += ["--model", STORED_MODEL_DIRECTORY]
    environment = os.environ | {"HYBRIDMT_API_KEY": API_KEY}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            message = process.stderr.readline()
            assert "Listening on http://127.0.0.1:" in message
            client = Client(int(message.rpartition(":")[2]))
            assert client.get("/translate?q=Ventil&langpair=de|en").status == 403
            body = json.dumps(REQUEST | {"api_key": API_KEY}).encode()
            with start_request(client, body) as connection, closing(client.connect()) as idle:
                idle.connect()
                process.send_signal(signal.SIGTERM)
                assert idle.sock.recv(1) == b""  # The shutdown has begun.
                connection.send(body[-1:])
                assert read_response(connection).body["translatedText"] == TARGET
            log = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        finally:
            process.kill()
    assert process.returncode == 0
    assert "403" in log
    assert "Ventil" not in log
    assert API_KEY not in log


def test_command_reports_a_port_in_use(client, run_cli):
    result = run_cli("serve", "--model", STORED_MODEL_DIRECTORY, "--port", client.port)
    assert (result.status, "cannot listen" in result.stderr) == (1, True)
