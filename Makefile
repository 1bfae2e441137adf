PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --only-binary :all: --constraint constraints.txt

.PHONY: install install-all demo test lint bench cluster docs

install: .venv/.installed

# Every extra, and what the tests of Megatron's reader and of the UI need.
install-all: .venv/.installed-all

demo: install
	$(BIN)/datapipe demo

test: .venv/.installed-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.pipeline $(CRAWL)

cluster: .venv/.installed-cluster
	$(BIN)/python -m deploy.local_cluster

docs: install
	$(BIN)/python -m datapipe_assets.recipe.reference > docs/recipe.md
	$(BIN)/python -m datapipe_assets.cli.reference > docs/commands.md

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "datapipe needs Python 3.11 or newer.")'
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	@echo "Compiling the numba kernels, once."
	@home=$$(mktemp -d) && $(BIN)/datapipe demo --workers 1 --home $$home >$$home/log 2>&1 || { cat $$home/log; exit 1; }; rm -r $$home
	@touch $@

.venv/.installed-all: .venv/.installed
	$(PIP) --editable '.[scorers,semantic,cluster,test,dev]'
	$(PIP) --no-deps megatron-core==0.16.1
	@touch $@

.venv/.installed-%: .venv/.installed
	$(PIP) --editable '.[$*]'
	@touch $@
