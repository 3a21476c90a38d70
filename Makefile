PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-quality test-slow test-postgres test-mysql test-spark lint docs benchmarks

demo: $(VENV)/installed
	$(BIN)/featsift demo

test: $(VENV)/installed-test
	$(BIN)/pytest -n auto --dist loadfile

test-quality: $(VENV)/installed-test
	$(BIN)/pytest -m quality -n auto

test-slow: $(VENV)/installed-test
	$(BIN)/pytest -m 'slow and not postgres and not mysql and not spark' -n auto --dist loadfile

test-postgres: $(VENV)/installed-test
	PYTHON=$(BIN)/python bash .ci/postgres

test-mysql: $(VENV)/installed-test
	PYTHON=$(BIN)/python bash .ci/mysql

test-spark: $(VENV)/installed-test
	PYTHON=$(BIN)/python bash .ci/spark

lint: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/installed-docs
	$(BIN)/mkdocs build --strict

benchmarks: $(VENV)/installed-benchmarks $(VENV)/peers/installed
	FEATSIFT_PEERS=$(VENV)/peers/bin/python $(BIN)/python -m benchmarks $(DATA) $(ONLY)

$(VENV)/peers/installed: benchmarks/peer-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "featsift needs Python 3.11 or later: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
