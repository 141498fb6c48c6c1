# `make` reproduces both papers; `make SET="seed=2"` does so with other parameters.
PYTHON ?= python3

# An active conda environment made from environment.yml is used as it is.
ifeq ($(notdir $(CONDA_PREFIX)),matchgauge)
PY := python
else
PY := .venv/bin/python
INSTALLED := .venv/installed
endif

NOTEBOOKS ?= $(wildcard notebooks/*.ipynb notebooks/reports/*.ipynb)
PYTEST := $(PY) -m pytest -n logical --maxprocesses 8
SLOW := browser or rebuild or spark or study

.PHONY: reproduce test test-slow test-install test-lowest lint docs refresh pin lab studies bench spark lock clean

reproduce: $(INSTALLED)
	$(PY) -m matchgauge reproduce --out build/report --figures figures $(addprefix --set ,$(SET))
	$(if $(SET),,$(PY) tests/prose.py build/report)

test: $(INSTALLED)
	$(PYTEST) -m "not ($(SLOW) or install or lowest)" --nbval --doctest-modules notebooks tests lib

test-slow: $(INSTALLED)
	$(PYTEST) -m "($(SLOW)) and not install"

test-install: $(INSTALLED)
	$(PY) -m pytest -m install

test-lowest: $(INSTALLED)
	$(PY) -m pytest -m lowest

lint: $(INSTALLED)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

docs: $(INSTALLED)
	$(PY) -m pdoc --docformat numpy --no-show-source --output-directory build/api \
		matchgauge '!matchgauge.labelling.widget'

refresh: $(INSTALLED)
	$(PY) tests/refresh_outputs.py $(NOTEBOOKS)

pin: $(INSTALLED)
	$(PY) -m pytest -n logical --dist load --pin tests/pinned

# Containers often have no user but root. The PATH lets a notebook run `!matchgauge`.
lab: $(INSTALLED)
	PATH="$(if $(INSTALLED),$(CURDIR)/.venv/bin:)$$PATH" $(PY) -m jupyterlab --allow-root \
		--LabApp.default_url=/lab/tree/start.ipynb notebooks

studies: $(INSTALLED)
	$(PY) -m pip install --quiet searoute==1.6.0 zipcodes==3.0.0 tzdata==2026.6
	$(PY) -m studies $(STUDIES)

bench: $(INSTALLED)
	$(PY) -m pip install --quiet "splink>=5" "mlscorecheck>=1.0.3" "pdfplumber>=0.11"
	$(PY) benchmarks/run.py $(BENCH)

spark: $(INSTALLED)
	$(PY) -m pip install --quiet "pyspark>=4.0,<5"

# Needs uv.
lock:
	uv pip compile --quiet pyproject.toml --extra lab --group test --group dev --universal \
		--python-version 3.11 --generate-hashes --no-header --no-annotate -o requirements.lock

clean:
	rm -rf .venv build

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name one with make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(PY) -m pip install --quiet --require-hashes --no-deps -r requirements.lock
	$(PY) -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
