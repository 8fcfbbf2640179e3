PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-notebooks notebooks bench reference

demo: $(VENV)/.has-core
	@$(BIN)/python -c "import rna; print(rna.attractors(rna.models.budding_yeast()))"

test: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: $(VENV)/.has-test
	$(BIN)/pytest -q -n auto -m slow

# Runs every notebook, and drives the widget in the system's Chromium.
test-notebooks: $(VENV)/.has-test
	$(BIN)/pytest -q -n 2 --maxschedchunk 1 --durations 0 tests/viz/jupyter

notebooks: $(VENV)/.has-all
	$(BIN)/jupyter lab notebooks/tour.ipynb --ServerApp.root_dir=notebooks $(JUPYTER_FLAGS)

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(ROWS)

reference: $(VENV)/.has-all
	$(BIN)/python docs/reference.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	@touch $@
