PYTHON ?= python3
BIN := .venv/bin
export TFCVAE_OFFLINE := 1
# pip compiles nothing, so Python must keep the few modules that it compiles itself.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all

demo: .venv/installed
	$(BIN)/python train.py --data digits

test: CHOSEN := -m "not slow"
test test-all: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder $(CHOSEN)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,pretrained]"
	touch $@
