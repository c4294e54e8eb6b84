"""The rows of features.py: each feature as a command, as Python code and as server requests.

A case runs in a directory with the files that `feature_inputs` describes.
"""

import shlex
from collections.abc import Callable
from typing import NamedTuple

from commands import build_function_command
from feature_client import ServerClient
from measure import HYBRIDMT, build_python_command

SETUP_CODE = """
import hybridmt
from hybridmt.storage.files import read_lines
lines = read_lines("text.txt")
"""
DOCUMENT_SUFFIXES = {
    "docx": "docx",
    "patent": "xml",
    "html": "html",
    "markdown": "md",
    "po": "po",
    "xliff": "xlf",
}
USUAL_LINE_COUNT = 200
USUAL_PRETRAINED_LINE_COUNT = 10
USUAL_REQUEST_COUNT = 20
USUAL_PAIR_COUNT = 10_000


class Baseline(NamedTuple):
    """A peer that does the same job, or a floor: the same job without the feature."""

    name: str
    command: str


class FeatureCase(NamedTuple):
    """One job. Each way of running it is None if the feature lacks that interface."""

    cli_arguments: str | None
    python_code: str | None
    send_requests: Callable[[ServerClient], object] | None = None
    baseline: Baseline | None = None
    usual_size: int = USUAL_LINE_COUNT
    server_arguments: str = ""
    inputs: tuple[str, ...] = ()
    """The files that the case reads, besides text.txt."""
    setup_command: str = ""
    """Runs before each measurement, untimed."""


def define_text_cases(system):
    """Return the cases of the options of `translate`, and of the server's protocols."""
    model = f"--model ../model --system {system}"
    load = "hybridmt.load('../model')"
    floor = Baseline("plain lines", f"{HYBRIDMT} translate {model} -i text.txt")

    def define_case(options, keywords, send_requests, **fields):
        return FeatureCase(
            f"translate {model} {options} -i text.txt",
            f"model = {load}; model.translate(lines, '{system}', {keywords})",
            send_requests,
            **{"baseline": floor, "server_arguments": f"{model} {options}", **fields},
        )

    def define_file_case(options, keywords, source, target, send_requests=None, **fields):
        return FeatureCase(
            f"translate {model} {options} -i {source} -o output/{target}",
            f"hybridmt.translate_files({load}, '{source}', 'output/{target}',"
            f" hybridmt.FileSettings('{system}', {keywords}))",
            send_requests,
            floor,
            server_arguments=model,
            inputs=(source,),
            **fields,
        )

    def define_protocol_case(send_requests):
        return FeatureCase(
            None,
            f"model = {load}\nfor line in lines: model.translate([line], '{system}')",
            send_requests,
            usual_size=USUAL_REQUEST_COUNT,
            server_arguments=model,
        )

    def define_document_case(file_name):
        return define_file_case(
            "", "", file_name, file_name, lambda client: client.translate_file(file_name)
        )

    def define_glossary_case(file_name):
        keywords = f"glossary=model.read_glossary('{file_name}')"
        return define_case(f"--glossary {file_name}", keywords, send_array, inputs=(file_name,))

    send_array = ServerClient.translate_array
    cases = {
        "lines": define_case("", "", send_array, baseline=None),
        "no-memory": define_case("--no-memory", "use_model_memory=False", send_array),
        "consistent": define_case("--consistent", "consistent=True", None),
        "glossary": define_glossary_case("../glossary.tsv"),
        "large-glossary": define_glossary_case("../large-glossary.tsv"),
        "memory": define_case(
            "--memory ../memory.tmx",
            "memories=['../memory.tmx']",
            send_array,
            inputs=("../memory.tmx",),
            setup_command=f"echo a | {HYBRIDMT} translate {model} --memory ../memory.tmx",
        ),
        "updated": define_case(
            "",
            "",
            send_array,
            inputs=("../memory.tmx",),
            setup_command=f"{HYBRIDMT} update --model ../model ../memory.tmx",
        ),
        "jsonl": define_file_case("--jsonl", "jsonl=True", "text.txt", "text.jsonl"),
        "report": define_file_case(
            "--report output/report.html", "report='output/report.html'", "text.txt", "text.txt"
        ),
        "directory": define_file_case("", "", "directory", "directory"),
    }
    for name, suffix in DOCUMENT_SUFFIXES.items():
        cases[name] = define_document_case(f"typical.{suffix}")
        cases[f"{name}-tagged"] = define_document_case(f"tagged.{suffix}")
    return cases | {
        "libretranslate": define_protocol_case(ServerClient.translate_by_libretranslate),
        "apertium": define_protocol_case(ServerClient.translate_by_apertium),
        "xml-rpc": define_protocol_case(ServerClient.translate_by_xml_rpc),
        "markup": FeatureCase(
            None,
            f"model = {load}\nfor line in read_lines('markup.txt'):"
            f" model.translate_markup(line, '{system}')",
            ServerClient.translate_html_lines,
            server_arguments=model,
            inputs=("markup.txt",),
            usual_size=USUAL_REQUEST_COUNT,
        ),
        "alternatives": FeatureCase(
            None,
            None,
            lambda client: client.translate_array(alternatives=3),
            server_arguments=model,
        ),
    }


def define_pair_cases(system, languages):
    """Return the cases that read pairs in `languages`. Their size is a number of pairs."""
    source, target = (f"pairs.{language}" for language in languages)
    read_memory = Baseline(
        "lxml, parsing only",
        build_python_command("from lxml import etree; etree.parse('pairs.tmx')"),
    )
    fields = {"usual_size": USUAL_PAIR_COUNT, "inputs": ("pairs.tmx", source, target)}
    model = f"--model ../model --system {system}"
    return {
        "memory-indexing": FeatureCase(
            f"translate {model} --memory pairs.tmx <<< a",
            f"hybridmt.load('../model').translate(['a'], '{system}', memories=['pairs.tmx'])",
            baseline=read_memory,
            setup_command="touch pairs.tmx",  # This invalidates the cached index.
            **fields,
        ),
        "update": FeatureCase(
            "update --model ../model pairs.tmx",
            "hybridmt.load('../model').update('pairs.tmx')",
            baseline=read_memory,
            **fields,
        ),
        "suggest": FeatureCase(
            None,
            f"model = hybridmt.load('../model')\nfor pair in zip(read_lines('{source}'),"
            f" read_lines('{target}')): model.update(pairs=[pair])",
            lambda client: client.send_suggestions(source, target),
            server_arguments=model,
            inputs=(source, target),
            usual_size=USUAL_REQUEST_COUNT,
        ),
        "terms": FeatureCase(
            f"terms {source} --min-count 1",
            f"hybridmt.list_terms('{source}', min_count=1)",
            **fields,
        ),
        "term-list": FeatureCase(
            f"terms {source} {target} -o output/terms.xlsx",
            f"hybridmt.list_terms('{source}', '{target}')",
            baseline=Baseline("`align`", f"{HYBRIDMT} align {source} {target}"),
            **fields,
        ),
    }


def define_pretrained_cases(base, adapted_model, languages):
    """Return the case for the T5 model `base`, and that for the directory `adapted_model`."""
    peer = Baseline(
        "CTranslate2",
        build_function_command("ctranslate2_base", "print_translations", "../peer", "text.txt"),
    )
    adapted_model = str(adapted_model)
    variants = {
        "base": (
            f"--base {shlex.quote(base)} --langs {' '.join(languages)}",
            f"hybridmt.load_base({base!r}, {languages!r}).translate(lines)",
        ),
        "pretrained": (
            f"--model {shlex.quote(adapted_model)} --system pretrained",
            f"hybridmt.load({adapted_model!r}).translate(lines, 'pretrained')",
        ),
    }
    return {
        name: FeatureCase(
            f"translate {model} -i text.txt",
            python_code,
            ServerClient.translate_array,
            peer,
            USUAL_PRETRAINED_LINE_COUNT,
            server_arguments=model,
            inputs=("../peer",),
            # The first use of a base converts its weights, which is not to be timed.
            setup_command=f"{HYBRIDMT} translate {model} < /dev/null",
        )
        for name, (model, python_code) in variants.items()
    }
