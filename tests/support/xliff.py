"""Model-written XLIFF files with the namespaces of CAT tools, for the scripted translator."""

import io
import re

from hybridmt.formats.bilingual_files import read_sentence_pairs
from support.documents import create_scripted_translator, translate_by_rule

_TOOL_NAMESPACES = {
    "sdl": "http://sdl.com/FileTypes/SdlXliff/1.0",
    "mq": "MQXliff",
    "m": "http://www.memsource.com/mxlf/2.0",
}


def create_xliff(body):
    """Return a German-English file for `body`, whose elements and prefixes select the dialect."""
    if body.startswith("<unit"):
        return (
            '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="de"'
            f' trgLang="en"><file id="f">{body}</file></xliff>'
        )
    declarations = "".join(
        f' xmlns:{prefix}="{namespace}"'
        for prefix, namespace in _TOOL_NAMESPACES.items()
        if re.search(f"[< ]{prefix}:", body)
    )
    return (
        f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"{declarations} version="1.2">'
        f'<file source-language="de" target-language="en"><body>{body}</body></file></xliff>'
    )


def translate_body(body, translate_line=translate_by_rule, **settings):
    """Return the units of `body` after translation with `translate_line` and `settings`."""
    output = io.BytesIO()
    translator = create_scripted_translator(translate_line, format="xliff", **settings)
    translator.translate_document(io.BytesIO(create_xliff(body).encode()), output)
    return re.search(
        '(?:<body>|<file id="f">)(.*?)</(?:body|file)>', output.getvalue().decode(), re.S
    )[1]


def read_pairs(directory, body):
    """Return the sentence pairs of a file with `body`, which is written to `directory`."""
    path = directory / "pairs.xlf"
    path.write_text(create_xliff(body), "utf-8")
    return list(read_sentence_pairs(path, ("de", "en")))
