"""The source distribution, and the imports of the benchmark scripts."""

import ast
import pkgutil
import shutil
import subprocess
import sys
import tarfile

import pytest
from support.paths import ROOT_DIRECTORY

BUILD_INPUT_PATTERNS = (
    "cython/**/*.p*",
    "moses_config/*.*",
    "hybridmt/**/*.py*",
    "hybridmt/**/page.*",
)


@pytest.fixture
def source_tree(tmp_path):
    """A copy of the repository without binaries. Cython's output is kept, which saves a minute."""
    ignore = shutil.ignore_patterns(".*", "demo", "*.egg-info", "*.so", "*.o", "__pycache__")
    return shutil.copytree(ROOT_DIRECTORY, tmp_path / "tree", ignore=ignore)


def test_sdist_contains_the_build_inputs_and_no_generated_code(source_tree):
    command = [sys.executable, "-m", "build", "--sdist", "--no-isolation"]
    subprocess.run(command, cwd=source_tree, check=True, capture_output=True)
    with tarfile.open(next((source_tree / "dist").iterdir())) as archive:
        archived_paths = {name.partition("/")[2] for name in archive.getnames()}
    expected_paths = {
        str(path.relative_to(source_tree))
        for pattern in BUILD_INPUT_PATTERNS
        for path in source_tree.glob(pattern)
    }
    assert expected_paths - archived_paths == set()
    assert not any(path.endswith(".cpp") for path in archived_paths)


def test_build_fails_without_the_kernel_sources(source_tree):
    shutil.rmtree(source_tree / "cython")
    command = [sys.executable, "setup.py", "build"]
    result = subprocess.run(command, cwd=source_tree, capture_output=True, text=True)
    assert result.returncode != 0
    assert "no kernels" in result.stderr


@pytest.mark.parametrize(
    "path", sorted(ROOT_DIRECTORY.glob("benchmarks/*.py")), ids=lambda path: path.stem
)
def test_benchmark_imports_from_hybridmt_resolve(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hybridmt"):
            for alias in node.names:
                assert pkgutil.resolve_name(f"{node.module}.{alias.name}") is not None
