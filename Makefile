PYTHON ?= python3
VENV ?= .venv
GOAL ?= Which quote is cheapest over a year? Give each one's total.
BIN := $(VENV)/bin

.PHONY: install test test-slow test-all lint demo

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,local]"
	touch $@

$(VENV)/installed-for-demo: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[local]"
	touch $@

demo: $(VENV)/installed-for-demo
	$(BIN)/goalgraph run "$(GOAL)" --files examples/quotes

# The tests start hundreds of processes, and under PYTHONDONTWRITEBYTECODE each would compile the source again.
test: install
	$(BIN)/python -m compileall -q client orchestrator shared workers
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/system

test-slow: install
	$(BIN)/python -m compileall -q client orchestrator shared workers
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/system

test-all: test test-slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
