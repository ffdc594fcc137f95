PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: help demo serve test lint docs catalogues
.NOTPARALLEL:

help:
	@echo "make demo   serve a small site on this machine and crawl it"
	@echo "make serve  start the web console"
	@echo "make test   run the tests"
	@echo "make lint   check style, types and the direction of imports"
	@echo "make docs   build the manual into site/"
	@echo "make catalogues  bring the translations' catalogues up to date"

demo: .venv/installed
	@$(BIN)/python examples/demo/run.py

serve: .venv/installed
	@$(BIN)/toecrawl serve

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy -p toecrawl
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python docs/make_reference.py
	$(BIN)/mkdocs build --strict

catalogues: .venv/installed
	$(BIN)/python docs/make_catalogues.py

# pip is the last thing that venv makes, so a half-made environment is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null || { \
		echo "toecrawl needs Python 3.11 to 3.14, and $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo missing)." >&2; \
		echo "Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing toecrawl into .venv"
	@$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	@echo "Installing toecrawl and its development tools into .venv"
	@$(INSTALL) '.[dev]'
	@touch .venv/installed $@
