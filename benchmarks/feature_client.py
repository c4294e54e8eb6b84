"""The requests that features.py sends to a server on loopback."""

import xmlrpc.client

import httpx2

from hybridmt.storage.files import read_lines


class ServerClient:
    """Sends the files in `directory`, which are in `languages`, to the server on `port`.

    A method that names no file sends text.txt. Each raises an exception if a request fails.
    """

    def __init__(self, port, languages, directory):
        self._languages = dict(zip(("source", "target"), languages, strict=True))
        self._directory = directory
        self._client = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}",
            timeout=None,
            trust_env=False,
            event_hooks={"response": [httpx2.Response.raise_for_status]},
        )

    def translate_text(self, text, **parameters):
        """Send one LibreTranslate request for `text`, with further `parameters`."""
        self._client.post("/translate", json={"q": text, **self._languages, **parameters})

    def translate_array(self, **parameters):
        """Send all lines in one request, with further `parameters`."""
        self.translate_text(self._read_lines(), **parameters)

    def translate_by_libretranslate(self):
        """Send a LibreTranslate request for each line."""
        for line in self._read_lines():
            self.translate_text(line)

    def translate_by_apertium(self):
        """Send an Apertium request for each line."""
        language_pair = "|".join(self._languages.values())
        for line in self._read_lines():
            self._client.get("/translate", params={"q": line, "langpair": language_pair})

    def translate_by_xml_rpc(self):
        """Send a mosesserver request for each line."""
        for line in self._read_lines():
            body = xmlrpc.client.dumps(({"text": line},), "translate")
            xmlrpc.client.loads(self._client.post("/RPC2", content=body).content)

    def translate_html_lines(self):
        """Send a request for each line of markup.txt, as HTML."""
        for line in self._read_lines("markup.txt"):
            self.translate_text(line, format="html")

    def translate_file(self, file_name):
        """Upload the file `file_name`, and download its translation."""
        files = {"file": (file_name, (self._directory / file_name).read_bytes())}
        response = self._client.post("/translate_file", data=self._languages, files=files)
        self._client.get(response.json()["translatedFileUrl"])

    def send_suggestions(self, source_name, target_name):
        """Send a suggestion for each pair of lines of the files `source_name` and `target_name`."""
        pairs = zip(self._read_lines(source_name), self._read_lines(target_name), strict=True)
        for source, target in pairs:
            self._client.post("/suggest", json={"q": source, "s": target, **self._languages})

    def _read_lines(self, file_name="text.txt"):
        return read_lines(self._directory / file_name)
