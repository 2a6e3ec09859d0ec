PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist worksteal

.PHONY: demo test test-all test-slow test-learning test-windows lint docs site bench

demo: .venv/installed
	$(BIN)/gamesenv demo

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-all: test test-slow

test-slow: .venv/installed-dev .venv-rllib/installed
	$(PYTEST) -m slow
	NUMBA_BOUNDSCHECK=1 GAMESENV_ACCELERATOR=0 $(PYTEST) -m "not slow" tests/core tests/games tests/records tests/search \
		--ignore tests/games/openspiel

test-learning: .venv/installed-dev .venv-rllib/installed
	$(PYTEST) -m learning

test-windows: .venv/installed
	tests/windows.sh

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/generate.py

site: .venv/installed-dev
	$(BIN)/mkdocs build

bench: .venv/installed-bench
	$(BIN)/python benchmarks/environments.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/small_batches.py
	$(BIN)/python benchmarks/python_rules.py
	$(BIN)/python benchmarks/mcts.py
	$(BIN)/python benchmarks/simulations.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e ".[dev]"
	touch $@ .venv/installed

.venv/installed-bench: .venv/installed-dev
	$(BIN)/python -m pip install -c constraints.txt -e ".[bench]"
	touch $@

# RLlib pins an older gymnasium, so it has an environment of its own.
.venv-rllib/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-rllib
	.venv-rllib/bin/python -m pip install -c constraints.txt -e ".[rllib]" pytest
	touch $@
