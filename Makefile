PYTHON ?= python3
BIN := .venv/bin
DEMO := archive/demo
# Modules are compiled when they are first imported, and most never are.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock --editable
# System tests mostly wait for other processes, so there are more workers than a small machine has cores.
WORKERS ?= 3
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder

.PHONY: run install install-dev compile-kernels test test-quick test-postgres lint lock

run: install
	$(BIN)/earmark serve --demo

install: .venv/installed

install-dev: .venv/installed-dev
	.ci/programs

test: install-dev compile-kernels
	$(PYTEST)

# Fills Numba's cache once. Otherwise every test process that starts early compiles the same functions.
compile-kernels: .venv/installed-dev
	$(BIN)/earmark classify --thesaurus $(DEMO)/thesaurus.ttl --train $(DEMO)/interviews.jsonl \
		$(DEMO)/interviews.jsonl >/dev/null
	$(BIN)/earmark detect $(DEMO)/news.jsonl >/dev/null

# Parsers, text matching, and the apps that need no model or browser.
test-quick: .venv/installed-dev
	$(PYTEST) $(addprefix tests/archive/,accounts core formats jobs recordings text thesaurus) tests/tdt/scoring

# The tests that use the database, again on PostgreSQL with Redis.
test-postgres: install-dev
	$(BIN)/python -m tests.support.servers $(PYTEST) -m database tests/archive tests/authorization

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# One set of versions for every platform, and for every Python from 3.11. Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) ".[test,lint]"
	touch $@ .venv/installed
