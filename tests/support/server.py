"""Runs the server on a loopback port within the test process, and sends it requests."""

import json
import threading
import time
from collections import namedtuple
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode
from xmlrpc.client import ServerProxy

from hybridmt.server.runner import create_server, open_listener

TIMEOUT_SECONDS = 20
MULTIPART_BOUNDARY = "test-boundary"

HttpResponse = namedtuple("HttpResponse", "status body headers")


class Client:
    """A client of the server on the loopback `port`."""

    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)

    def send_request(self, method, path, body=None, headers=None):
        """Return the `HttpResponse`, whose body is decoded if it is JSON."""
        with closing(self.connect()) as connection:
            connection.request(method, path, body, headers or {})
            return read_response(connection)

    def get(self, path, headers=None):
        return self.send_request("GET", path, headers=headers)

    def post_json(self, path, values, headers=None):
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.send_request("POST", path, json.dumps(values), headers)

    def post_form(self, path, values):
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send_request("POST", path, urlencode(values), headers)

    def post_file(self, name, content, **values):
        """Upload `content` to /translate_file, under the file `name` and with the form `values`."""
        parts = [(f'name="{key}"', value.encode()) for key, value in values.items()]
        parts.append((f'name="file"; filename="{name}"', content))
        body = b"".join(
            f"--{MULTIPART_BOUNDARY}\r\nContent-Disposition: form-data; {label}\r\n\r\n".encode()
            + data
            + b"\r\n"
            for label, data in parts
        )
        body += f"--{MULTIPART_BOUNDARY}--\r\n".encode()
        headers = {"Content-Type": f"multipart/form-data; boundary={MULTIPART_BOUNDARY}"}
        return self.send_request("POST", "/translate_file", body, headers)

    def call_method(self, name, *arguments):
        """Return the result of the XML-RPC method `name`."""
        with ServerProxy(f"{self.url}/RPC2") as proxy:
            return getattr(proxy, name)(*arguments)


def read_response(connection):
    """Return the next `HttpResponse` of `connection`."""
    response = connection.getresponse()
    body = response.read()
    if response.headers.get("Content-Type") == "application/json":
        body = json.loads(body)
    return HttpResponse(response.status, body, response.headers)


@contextmanager
def start_server(application_context, settings):
    """Yield a `Client` of the application of `application_context`, served with `settings`."""
    with open_listener(settings) as listener, application_context as application:
        listener.listen()
        server = create_server(application, settings)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


def wait_until(predicate):
    """Poll `predicate` until it is true."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.005)
