PYTHON ?= python3
VENV ?= .venv
# Which tests `make test` runs. `make test MARKS=` runs them all.
MARKS ?= not ci_only

COMMA := ,
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt

.PHONY: train test lint examples install

train: $(VENV)/installed-train
	$(BIN)/trigon train trigon --resume

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "$(MARKS)" $(PYTEST_ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

examples: $(VENV)/installed-dev,examples
	TRIGON_REQUIRE_ALL=1 $(BIN)/pytest -n 2 tests/examples

install: $(VENV)/installed-all,dev,examples

# Two pips in one environment would corrupt it.
.NOTPARALLEL:

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo "Python 3.11 or later is needed: try make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

# A stamp's name lists the extras to install; each of them gets a stamp of its own too.
# Torch goes first, so that no other package chooses its build.
$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) torch
	$(INSTALL) --editable '.[$*]'
	@touch $@ $(addprefix $(VENV)/installed-,$(subst $(COMMA), ,$*))
