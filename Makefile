# Every target makes .venv first, so Python, git and make are all that a new machine needs.
PYTHON ?= python3
BIN := .venv/bin
NB ?= $(wildcard notebooks/*.ipynb)
TOUR := notebooks/01_tour.ipynb

export PATH := $(CURDIR)/$(BIN):$(PATH)
export DO_NOT_TRACK := 1

# pip cannot install a browser, a compiler or a database server. `make test` names the tests that
# it leaves out for want of one; `make test WITHOUT=` leaves out none.
WITHOUT ?= $(strip \
	$(shell $(BIN)/python -c 'import farmhash' 2>/dev/null || echo farmhash) \
	$(if $(shell command -v chromium),,browser) \
	$(if $(shell command -v initdb)$(wildcard /usr/lib/postgresql/*/bin/initdb),,postgres))

.PHONY: help install lab demo test test-spark lint notebooks bench

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "make %-11s %s\n", $$1, $$2}' Makefile

install: .venv/.installed ## Make .venv, with the development tools

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python tools/install.py
	$(BIN)/python -m compileall -q nbtools
	touch $@

lab: install ## Open the tour in JupyterLab
	$(BIN)/jupyter lab --notebook-dir=. $(if $(filter 0,$(shell id -u)),--allow-root) $(TOUR)

demo: install ## Run the tour without a browser, and print what it shows
	@$(BIN)/python tools/notebooks.py show $(TOUR)

test: install ## Run the tests, and every notebook under nbval
	$(if $(WITHOUT),@echo "Not installed here so not tested: $(WITHOUT)")
	$(BIN)/python -m benchmarks.peers dbt
	$(BIN)/pytest --numprocesses auto --dist loadfile \
		$(if $(WITHOUT),-m "not ($(subst $() , or ,$(WITHOUT)))")
	NBTOOLS_WIDGETS=0 $(BIN)/pytest --nbval --nbval-current-env $(NB)

test-spark: install ## Run the engine's tests on a local Spark cluster; needs Java 17
	$(BIN)/python -m benchmarks.peers spark
	TEST_ENGINE=spark $(BIN)/pytest tests/engines

lint: install ## Check style, types and the layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: install ## Run the notebooks and save their outputs; NB=path for one
	$(BIN)/python tools/notebooks.py refresh $(NB)

bench: install ## Time nbtools beside its peers; ONLY=name for one file
	$(BIN)/python -m benchmarks $(ONLY)
