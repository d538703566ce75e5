PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint

demo: .venv/core
	@$(BIN)/heldout demo

test: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	bash scripts/check-source.sh

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) ".[dev,paraphrases,production]"
	@touch $@ .venv/core
