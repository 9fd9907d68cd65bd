PYTHON ?= python3
BIN := .venv/bin
export TFCVAE_OFFLINE := 1

.PHONY: demo test

demo: .venv/installed
	$(BIN)/python train.py --data digits

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,pretrained]"
	touch $@
