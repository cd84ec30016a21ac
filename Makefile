PYTHON ?= python3
BIN := .venv/bin

.PHONY: test thesis bench

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

thesis: .venv/installed
	$(BIN)/simstudy run thesis
	$(BIN)/python analysis/thesis_comparison.py runs/thesis

bench: .venv/bench-installed
	for name in thesis peers commands scale wide; do $(BIN)/python benchmarks/$$name.py || exit; done

.venv/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "simstudy needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/%-installed: .venv/installed
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
