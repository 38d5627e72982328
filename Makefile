PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEMO_INSTALLED := .venv/.installed-demo
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-lowest lint constraints

demo: $(DEMO_INSTALLED)
	$(BIN)/python samples/demo.py $(if $(PORT),--port $(PORT))

# The tests start hundreds of processes, and where PYTHONDONTWRITEBYTECODE is set each would compile the source again.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q */nightbench*/
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

test-lowest: $(BIN)/uv
	.ci/lowest $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what is installed now. PyTorch's own dependencies differ by platform, and it pins them itself.
constraints:
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia-(cu|n)|cuda-|triton)' | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Nightbench needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt uv

$(DEMO_INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[runner]'
	touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) '.[runner,dev]'
	touch $@ $(DEMO_INSTALLED)
