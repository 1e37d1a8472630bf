PYTHON ?= python3
VENV ?= .venv
# Three keep two cores busy, since tests often wait for a server.
TEST_WORKERS ?= 3
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo demo-postgres test lint install docs schema

demo: install
	$(BIN)/sense demo

demo-postgres: install
	$(BIN)/python -m scripts.demo_postgres

# The tests start hundreds of processes, and without bytecode each would compile Sense again.
test: install
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses $(TEST_WORKERS)

lint: $(VENV)/.dev
	$(BIN)/ruff check . .ci
	$(BIN)/ruff format --check . .ci
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/licences.py

install: $(VENV)/.installed

docs: schema
	$(BIN)/python -m scripts.reference

schema: install
	$(BIN)/python -m sense_runtime.pack > docs/pack.schema.json

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(firstword $(wildcard $(BIN)/python) $(PYTHON)) scripts/platforms.py
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@echo "Installing Sense into $(VENV); this takes a minute or two."
	$(INSTALL) --editable '.[test]'
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(INSTALL) --editable '.[test,dev,cluster]'
	touch $@
