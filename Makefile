PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

export ORT_DISABLE_TELEMETRY := 1
export OPENVINO_TELEMETRY_OPTOUT := 1

.PHONY: run install test test-slow test-cluster check schema bench bench-quick bench-cluster

# ARGS goes to the command, as in: make run ARGS="--config preset=smoke"
run: $(VENV)/.workflow
	$(BIN)/snakemake --cores 8 $(ARGS)

install: $(VENV)/.workflow

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-slow: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow $(ARGS)

test-cluster: $(VENV)/slurm/.slurm
	tests/cluster/with-slurm $(VENV)/slurm/bin/pytest -m cluster tests/cluster $(ARGS)

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/lint-imports

schema: $(VENV)/.workflow
	$(BIN)/python -m onnxbench.resolver.json_schema > config/schema.json

bench: $(VENV)/.dev
	$(BIN)/python -m bench $(ARGS)

bench-quick: $(VENV)/.dev
	$(BIN)/python -m bench --quick $(ARGS)

bench-cluster: $(VENV)/slurm/.slurm
	tests/cluster/with-slurm $(VENV)/slurm/bin/python -m bench cluster

$(VENV)/.workflow: envs/workflow.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("onnxbench needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r envs/workflow.txt --editable .
	$(BIN)/python -m compileall -q scripts
	touch $@

$(VENV)/.dev: $(VENV)/.workflow envs/dev.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r envs/dev.txt
	touch $@

$(VENV)/slurm/.slurm: envs/workflow.txt envs/dev.txt envs/slurm.txt pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r envs/slurm.txt --editable .
	touch $@
