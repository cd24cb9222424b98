PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint gpu-check

run: $(VENV)/.installed
	@$(BIN)/acta tune $(ARGS)

test: $(VENV)/.installed
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Installs nothing, since a GPU node may have no network: it takes .venv if `make run` made one,
# and otherwise the packages that $(PYTHON) has.
gpu-check:
	PYTHONPATH=".$${PYTHONPATH:+:$$PYTHONPATH}" \
	  $(if $(wildcard $(VENV)/.installed),$(BIN)/python,$(PYTHON)) tests/gpu_check/run.py $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	$(BIN)/python -m compileall -q acta_ray
	touch $@
