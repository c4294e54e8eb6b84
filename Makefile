PYTHON ?= python3
VENV ?= .venv
# PyTorch goes in first, at a known version; where an index has a CPU-only build, that is far smaller.
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
SOURCES := pyproject.toml setup.py $(wildcard cython/hybridmt/_native/*)

.PHONY: install test test-unit lint lint-source lint-stubs demo clean

install: $(VENV)/installed

$(VENV)/installed: $(SOURCES)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet '$(TORCH)'
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that train nothing.
test-unit: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/unit

lint: lint-stubs lint-source

lint-source: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint cython
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compares the kernels with their type stubs.
lint-stubs: install
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml --concise hybridmt._native

# make demo SRC=train.de TGT=train.en uses your corpus, and BASE=MODEL fine-tunes a model on it.
demo: install
	$(BIN)/python demo.py demo $(if $(SRC)$(TGT),"$(SRC)" "$(TGT)" $(BASE))

clean:
	rm -rf $(VENV) build dist demo *.egg-info hybridmt/_native/*.so
