"""Runs the manual's examples, and checks its links and its Python reference."""

import ast
import dataclasses
import importlib
import inspect
import os
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from support.paths import DATA_DIRECTORY, ROOT_DIRECTORY
from support.toy import generate_toy_pairs, write_parallel_files

import hybridmt

DOCS_DIRECTORY = ROOT_DIRECTORY / "docs"
PAGE_PATHS = [
    ROOT_DIRECTORY / "README.md",
    ROOT_DIRECTORY / "CHANGELOG.md",
    *sorted(DOCS_DIRECTORY.glob("*.md")),
]
GUIDE_TIMEOUT_SECONDS = 400
GUIDE_INPUT_FILES = {
    "memory.tmx": """<tmx version="1.4"><header srclang="de"/><body><tu>
        <tuv xml:lang="de"><seg>Ja</seg></tuv><tuv xml:lang="en"><seg>Yes</seg></tuv>
        </tu></body></tmx>""",
    "job.xlf": """<xliff version="1.2"><file source-language="de"><body>
        <trans-unit id="1"><source>Das Rohr</source></trans-unit></body></file></xliff>""",
    "patent.xml": "<a><p>Rohr <maths/></p></a>",
}
MINIMAL_NETWORK_TOML = "network = {width = 32, encoder_layers = 1, decoder_layers = 1, updates = 2}"
TUTORIAL_PACKAGE = "jupyterlab_language_pack_zh_CN"
CATALOG_DIRECTORY = "locale/zh_CN/LC_MESSAGES"
# Just over 100 pairs. A smaller corpus would be its own dev set, which makes tuning slower.
CATALOG_NAMES = ("notebook.mo", "spellchecker.mo")
# Adds minimal.toml to each `hybridmt train`. A guide's own options take precedence over it.
SHELL_WRAPPER = """hybridmt() {
    if [ "$1" = train ]; then set -- "$@" --config minimal.toml; fi
    python -m hybridmt "$@"
}"""


def read_code_blocks(page_name, language):
    """Return the fenced blocks of `language` in docs/`page_name`.md."""
    text = (DOCS_DIRECTORY / f"{page_name}.md").read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def read_heading_anchors(path):
    """Return the URL fragments of the headings in the Markdown file `path`."""
    headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def parse_reference():
    """Return the module name and syntax tree of each definition in the Python reference.

    A comment line with a module name applies to the definitions that follow it in its block.
    """
    definitions = []
    for block in read_code_blocks("python", "pyi"):
        sections = ["hybridmt", *re.split(r"^# (hybridmt\S*)$", block, flags=re.M)]
        for module_name, source in zip(sections[::2], sections[1::2], strict=True):
            definitions += [(module_name, node) for node in ast.parse(source).body]
    return definitions


def assert_signature_matches(node, function):
    """Compare the parameter names, kinds and defaults of the stub `node` with `function`.

    A documented default of `...` matches any default.
    """
    namespace = {}
    stub = f"from __future__ import annotations\ndef stub({ast.unparse(node.args)}): ..."
    exec(stub, namespace)
    documented = inspect.signature(namespace["stub"]).parameters
    actual = inspect.signature(getattr(function, "__func__", function)).parameters
    assert list(documented) == list(actual), node.name
    for name, parameter in documented.items():
        assert parameter.kind == actual[name].kind, name
        if parameter.default is ...:
            assert actual[name].default is not inspect.Parameter.empty, name
        else:
            assert parameter.default == actual[name].default, name


def assert_attributes_match(nodes, documented_class):
    """Compare the documented attributes `nodes` and their defaults with `documented_class`."""
    names = [node.target.id for node in nodes]
    if documented_class is hybridmt.Model:
        with hybridmt.load(DATA_DIRECTORY / "format1" / "model") as model:
            assert all(hasattr(model, name) for name in names)
        return
    fields = {field.name: field for field in dataclasses.fields(documented_class)}
    assert names == list(fields)[: len(names)]
    for name, node in zip(names, nodes, strict=True):
        if node.value is not None and (default := ast.literal_eval(node.value)) is not ...:
            assert default == fields[name].default, name


@pytest.mark.parametrize(
    ("module_name", "node"),
    [pytest.param(module_name, node, id=node.name) for module_name, node in parse_reference()],
)
def test_reference_definition_matches_code(module_name, node):
    definition = getattr(importlib.import_module(module_name), node.name)
    if isinstance(node, ast.FunctionDef):
        assert_signature_matches(node, definition)
        return
    assert inspect.isclass(definition)
    for member in node.body:
        if isinstance(member, ast.FunctionDef):
            assert_signature_matches(member, getattr(definition, member.name))
    attributes = [member for member in node.body if isinstance(member, ast.AnnAssign)]
    if attributes:
        assert_attributes_match(attributes, definition)


def test_reference_lists_every_exported_name():
    names = {node.name for module_name, node in parse_reference() if module_name == "hybridmt"}
    assert names == set(hybridmt.__all__)


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_links_resolve(page_path):
    links = re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", page_path.read_text("utf-8"))
    for relative_path, anchor in links:
        target_path = page_path.parent / relative_path if relative_path else page_path
        assert target_path.is_file()
        assert not anchor or anchor in read_heading_anchors(target_path)


def test_readme_links_to_every_page():
    readme = (ROOT_DIRECTORY / "README.md").read_text("utf-8")
    linked_names = set(re.findall(r"\]\(docs/([\w.-]+)", readme))
    assert linked_names == {path.name for path in DOCS_DIRECTORY.glob("*.md")}


def test_settings_example_is_valid(tmp_path):
    (example,) = read_code_blocks("formats", "toml")
    (tmp_path / "settings.toml").write_text(example)
    assert hybridmt.read_settings(tmp_path / "settings.toml").network.arch == "lstm"


def test_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pairs = list(generate_toy_pairs(200, 1))
    write_parallel_files(tmp_path, "train", pairs)
    dev_pairs = [[line.lower().replace(".", " .") for line in pair] for pair in pairs[:20]]
    write_parallel_files(tmp_path, "dev.tok", dev_pairs)
    namespace = {}
    for example in read_code_blocks("python", "python"):
        exec(example, namespace)
    stdout = capsys.readouterr().out
    assert "Flansch" in stdout
    assert "the tube" in stdout


def write_guide_inputs(directory):
    """Write the files that the guides' commands read to `directory`."""
    write_parallel_files(directory, "train", generate_toy_pairs(120, 1))
    test_pairs = list(generate_toy_pairs(5, 2))
    write_parallel_files(directory, "test", test_pairs)
    write_parallel_files(directory, "other", test_pairs)
    (directory / "incoming").mkdir()
    write_parallel_files(directory / "incoming", "test", test_pairs)
    for name, text in GUIDE_INPUT_FILES.items():
        (directory / name).write_text(text)
    # In the working directory, this package shadows the installed one, with fewer catalogs.
    catalog_directory = directory / TUTORIAL_PACKAGE / CATALOG_DIRECTORY
    catalog_directory.mkdir(parents=True)
    for name in CATALOG_NAMES:
        installed_path = files(TUTORIAL_PACKAGE) / CATALOG_DIRECTORY / name
        (catalog_directory / name).write_bytes(installed_path.read_bytes())
    (directory / TUTORIAL_PACKAGE / "__init__.py").touch()


@pytest.mark.parametrize(
    ("page_name", "default_system", "final_output"),
    [
        ("tutorial", "hybrid", "m/model.json"),
        ("batches", "smt", "translated/test.de"),
        ("moses", "smt", "piped.en"),
        ("other-engines", "smt", "restored.en"),
        ("comparing", "smt", "pairwise.xlsx"),
    ],
)
def test_guide_commands_run(tmp_path, page_name, default_system, final_output):
    write_guide_inputs(tmp_path)
    settings = f'systems = ["{default_system}"]\n{MINIMAL_NETWORK_TOML}'
    (tmp_path / "minimal.toml").write_text(settings)
    script = "\n".join([SHELL_WRAPPER, *read_code_blocks(page_name, "sh")])
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": search_path},
        timeout=GUIDE_TIMEOUT_SECONDS,
        check=True,
    )
    assert (tmp_path / final_output).stat().st_size > 0
