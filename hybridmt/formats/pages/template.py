"""Assembles a self-contained HTML page around JSON data, which a script renders in the browser.

A package with a page has the files page.html and page.js. The data is embedded as inert text, and
the content security policy permits only the page's own script to run.
"""

import base64
import hashlib
from importlib.resources import files
from typing import NamedTuple

_SHARED_PACKAGE = "hybridmt.formats.pages"
_DATA_FIELD = "{data}"


class PageTemplate(NamedTuple):
    """The HTML before and after the data of a page."""

    prefix: str
    suffix: str


def _read_resource(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text("utf-8")


def load_page_template(package: str, title: str) -> PageTemplate:
    """Return the page called `title` whose body and script are the resources of `package`."""
    script = "\n".join(_read_resource(name, "page.js") for name in (_SHARED_PACKAGE, package))
    fields = {
        "title": title,
        "style": _read_resource(_SHARED_PACKAGE, "page.css"),
        "body": _read_resource(package, "page.html"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    prefix, suffix = _read_resource(_SHARED_PACKAGE, "page.html").split(_DATA_FIELD)
    return PageTemplate(prefix.format_map(fields), suffix.format_map(fields))


def escape_embedded_json(json_text: str) -> str:
    """Return JSON that equals `json_text`, and cannot end the script element that contains it."""
    return json_text.replace("<", "\\u003c")
