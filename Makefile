PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --only-binary :all: --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: install install-all demo test test-slow lint bench cluster docs

install: $(VENV)/.installed

# Every extra, and what the tests of Megatron's reader and of the UI need.
install-all: $(VENV)/.installed-all

demo: install
	$(BIN)/datapipe demo

test: $(VENV)/.installed-test
	$(PYTEST) -m "not slow"

# The tests that need an extra, a service or minutes. Each skips if what it needs is missing.
test-slow: $(VENV)/.installed-test
	$(PYTEST) -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.pipeline $(CRAWL)

cluster: $(VENV)/.installed-cluster
	$(BIN)/python -m deploy.local_cluster

docs: install
	$(BIN)/python -m datapipe_assets.recipe.reference > docs/recipe.md
	$(BIN)/python -m datapipe_assets.cli.reference > docs/commands.md

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "datapipe needs Python 3.11 or newer.")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	@echo "Compiling the numba kernels, once."
	@home=$$(mktemp -d) && $(BIN)/datapipe demo --workers 1 --home $$home >$$home/log 2>&1 || { cat $$home/log; exit 1; }; rm -r $$home
	@touch $@

$(VENV)/.installed-all: $(VENV)/.installed
	$(PIP) --editable '.[scorers,semantic,cluster,crawl,test,dev]'
	$(PIP) --no-deps megatron-core==0.16.1
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(PIP) --editable '.[$*]'
	@touch $@
