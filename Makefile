PYTHON ?= python3
BIN := .venv/bin
export TFCVAE_OFFLINE := 1
# pip compiles nothing, so Python must keep the few modules that it compiles itself.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint test-lowest

demo: .venv/installed
	$(BIN)/python train.py --data digits

PYTEST := $(BIN)/pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder

test: lint
	$(PYTEST)

# The inner loop, in about two minutes. `make quick QUICK=tests/cvae` chooses other tests.
QUICK ?= tests/test_layout.py tests/data tests/tree tests/predictor tests/validate \
	tests/scorecard/test_card.py tests/scorecard/test_equations.py tests/cvae/test_objective.py

quick: lint
	$(PYTEST) $(QUICK)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,pretrained]"
	touch $@

# The tests of reading, text and runs, with the lowest versions that pyproject.toml allows.
LOWEST ?= .venv/lowest
LOWEST_TESTS ?= tests/data tests/sentences tests/scorecard/test_word*.py tests/runs
UV_INSTALL := $(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python -r pyproject.toml

test-lowest: $(LOWEST)/installed
	PYTHONPATH=$(CURDIR) $(LOWEST)/bin/pytest -q -m "not hub" $(LOWEST_TESTS)

# The tools of the tests have no bounds, so they come second, at the newest versions that fit.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST)/bin/python pyproject.toml \
		--extra pretrained --resolution lowest-direct > $(LOWEST)/lowest.txt
	$(UV_INSTALL) --extra pretrained --extra dev --constraints $(LOWEST)/lowest.txt
	touch $@
