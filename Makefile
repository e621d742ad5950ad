# Needs only Python 3.11 or later. Each target sets up .venv itself.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NANNYML := $(VENV)/nannyml

.PHONY: demo test lint docs pictures bench study

demo: $(VENV)/.has-core
	$(BIN)/countcost evaluate examples/german_credit.csv --actual actual --positive bad \
		--score logistic --score naive_bayes --score forest --fn 5 --fp 1

# Each worker has one core, so libraries get one thread. Tests start many interpreters, which need
# cached bytecode. Files run in their own order, which ends with quick ones, so no worker idles.
test: $(VENV)/.has-test
	env -u PYTHONDONTWRITEBYTECODE OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.has-docs
	$(BIN)/mkdocs build --strict
	@echo "To read and search it at http://localhost:8000, run: $(BIN)/mkdocs serve"

pictures: $(VENV)/.has-test
	MPLBACKEND=agg $(BIN)/python docs/tools/pictures.py

# A missed target fails the whole, but only once every benchmark has run.
bench: $(VENV)/.has-bench $(VENV)/.has-spark
	failed=0; for name in speed commands jobs one_case capacities spark; do \
		$(BIN)/python -m benchmarks.$$name || failed=1; done; exit $$failed

study: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.thresholds
	$(BIN)/python -m benchmarks.intervals
	$(BIN)/python -m benchmarks.regret
	$(BIN)/python -m benchmarks.depths
	$(BIN)/python -m benchmarks.requirements
	$(BIN)/python -m benchmarks.gate
	$(BIN)/python -m benchmarks.out_of_time
	$(BIN)/python -m benchmarks.segments
	$(BIN)/python -m benchmarks.missing_outcomes
	$(BIN)/python -m benchmarks.monitoring alarms worlds
	$(MAKE) $(NANNYML)/.ready
	$(BIN)/python -m benchmarks.monitoring estimates --nannyml $(NANNYML)/bin/python

# NannyML pins packages of its own, needs Python 3.12 or earlier, and does not ask for statsmodels.
$(NANNYML)/.ready: | $(BIN)/python
	$(PYTHON) -m venv $(NANNYML)
	$(NANNYML)/bin/python -m pip install --quiet nannyml==0.13.1 pyarrow statsmodels
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# Any extra of pyproject.toml, as in "make .venv/.has-spark".
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
