"""Builds the Cython kernels. Everything else is declared in pyproject.toml."""

import compileall
import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = sorted(Path("cython/hybridmt/_native").glob("*.pyx"))
if not KERNELS:
    raise SystemExit("no kernels under cython/hybridmt/_native: the source tree is incomplete")

# HYBRIDMT_CHECKED=1 turns on bounds checks for memoryviews and for C++ vectors.
CHECKED = os.environ.get("HYBRIDMT_CHECKED") == "1"
BUILD = "build/checked" if CHECKED else "build/release"

# Cython's support code for memoryviews is compiled once, into this module, not into each kernel.
SHARED_MODULE = "hybridmt._native._cython_support"

extensions = [
    Extension(
        f"hybridmt._native.{path.stem}",
        [str(path)],
        language="c++",
        extra_compile_args=["-std=c++17", "-O2" if CHECKED else "-O3", "-g0"],
        define_macros=[("_GLIBCXX_ASSERTIONS", "1")] if CHECKED else [],
    )
    for path in KERNELS
]
extensions.append(Extension(SHARED_MODULE, [], extra_compile_args=["-O2", "-g0"]))


class BuildExtensions(build_ext):
    """Also byte-compiles the package in an editable install, as pip does in a regular one.

    Where Python may not write bytecode, each start would otherwise compile the sources again.
    """

    def run(self):
        super().run()
        if self.inplace:
            compileall.compile_dir("hybridmt", quiet=1)


setup(
    cmdclass={"build_ext": BuildExtensions},
    ext_modules=cythonize(
        extensions,
        include_path=["cython"],
        build_dir=BUILD,
        shared_utility_qualified_name=SHARED_MODULE,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
        },
    ),
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
)
