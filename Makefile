PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# In the order of tests/conftest.py.
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# Without cached bytecode, Pulumi's SDKs are compiled again on every run.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-thorough test-real test-judges test-install test-terraform test-node test-languages test-browser test-all record benchmark lint docs site schema pin

demo: $(READY)
	@$(BIN)/kubeauth sandbox -- python -m demo

test: $(READY)
	$(PYTEST) -m "not slow and not thorough" $(ARGS)

test-slow: $(READY)
	$(PYTEST) -m slow $(ARGS)

test-thorough: $(READY)
	$(BIN)/pytest -n 2 --maxschedchunk 1 -m thorough $(ARGS)

test-all: test test-slow test-thorough test-install test-real test-judges test-terraform test-node test-languages test-browser

# Needs Chromium on PATH. On Debian: apt-get install chromium
test-browser: $(READY)
	$(BIN)/pytest tests/check/page/in_browser.py $(ARGS)

# Needs Node 20 and npm. Installs the providers' SDKs outside the repository, once.
test-node: $(READY)
	$(BIN)/pytest tests/check/languages/node_sdks.py $(ARGS)

# The components from YAML and TypeScript, on the real engine. Needs Go, Node 20 and npm.
test-languages: $(READY)
	$(BIN)/pytest tests/sandbox/languages/*_programs.py $(ARGS)

# Needs Go, unless the builds are cached.
test-real: $(READY)
	$(BIN)/python tests/real/builds.py
	$(PYTEST) tests/sandbox --real current-cli $(ARGS)
	$(PYTEST) tests/sandbox --real sandbox-cli -m both_clis $(ARGS)

# Needs Go, unless the builds are cached.
test-judges: $(READY)
	$(BIN)/python tests/real/builds.py judges
	$(BIN)/pytest tests/sandbox/judges/*_agree*.py $(ARGS)

# Installs OpenTofu's providers, 1.4 GB, once. RECORD=1 writes its plans and states to tests/cases/terraform.
test-terraform: $(READY)
	$(BIN)/pytest tests/sandbox/terraform_agrees.py $(ARGS)

# Needs git and the package registries. Two of its tests run all the unit tests, which takes over 7 minutes.
test-install: $(READY)
	$(BIN)/pytest -n 2 --maxschedchunk 1 -o faulthandler_timeout=1800 \
		tests/install/installed.py tests/install/as_documented.py $(ARGS)

# ARGS=--release=COMMIT counts that commit as released.
record: $(READY)
	PYTHONPATH=tests $(BIN)/python -m released.record $(ARGS)

# Installs checkov outside the repository, once. ARGS=large runs one group.
benchmark: $(READY)
	@$(BIN)/python -m benchmarks $(ARGS)

lint: $(READY) site
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: schema
	$(BIN)/python -m docs.generate

# Writes dist/site, and fails on a broken link or anchor.
site: $(READY)
	$(BIN)/mkdocs build --strict

# The schema that programs in other languages get.
schema: $(READY)
	$(BIN)/python -m kubeauth.provider.schema

# Needs uv. Pass ARGS=--upgrade to move to newer versions.
pin:
	uv pip compile pyproject.toml --extra all --group dev --universal --python-version 3.10 \
		--no-annotate --custom-compile-command "make pin" --quiet -o requirements-dev.txt $(ARGS)

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "kubeauth needs Python 3.10 or later: run make PYTHON=path/to/python")'
	@echo "Installing Python packages into $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --no-compile --no-deps -r requirements-dev.txt -e .
	@touch $@
