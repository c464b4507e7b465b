PYTHON ?= python3
BIN := .venv/bin
UV := .venv/uv/bin/uv
LOCK := $(UV) pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header
LOCKS := requirements.txt requirements-cgpu.txt requirements-deployments.txt requirements-dev.txt
# A sandbox test mostly waits for Helm, so two share two cores well.
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
# The oldest and the newest that we support.
PYTHONS ?= 3.11.0 3.15
PLATFORMS ?= aarch64-apple-darwin x86_64-apple-darwin aarch64-manylinux_2_28
SEEDS ?= 1-16
STEPS ?= 13
ONLY_NEW = $$(sed -n 's/^\([a-z0-9-]*\)==.*/--no-emit-package \1/p' requirements.txt)

.PHONY: dev down test test-slow test-real test-operators test-model test-pulumi test-pythons test-platforms lint tools lock docs bench

dev: .venv/.synced  ## start the sandbox and deploy the dev stack to it
	$(BIN)/gpuctl sandbox up --deploy $(SANDBOX_ARGS)

down: .venv/.synced  ## stop the sandbox and delete its data
	$(BIN)/gpuctl sandbox down

test: lint tools  ## linters, unit tests and sandbox tests
	$(PYTEST) -m "not slow and not real"

test-slow: tools  ## the long sandbox scenarios
	$(PYTEST) -m "slow and not real"

test-real: tools  ## the vendors' own charts: make test-real CHARTS=DIR BUNDLES=DIR
	$(PYTEST) -m "real and not operators" --real-charts="$(CHARTS)" --real-bundles="$(BUNDLES)"

test-operators: tools  ## NVIDIA's own operators: make test-operators OPERATORS=DIR CHARTS=DIR
	$(PYTEST) -m operators --real-operators="$(OPERATORS)" --real-charts="$(CHARTS)"

test-model: tools  ## many series of the model test: make test-model [SEEDS=1-16] [STEPS=13]
	$(PYTEST) -m slow tests/stacks/test_model.py --model-seeds=$(SEEDS) --model-steps=$(STEPS)

test-pulumi: tools  ## the sandbox tests on another Pulumi CLI: make test-pulumi PULUMI=DIR
	test -x "$(PULUMI)/pulumi" -a -x "$(PULUMI)/pulumi-language-python"
	PATH="$(abspath $(PULUMI)):$$PATH" $(PYTEST) -m "tools and not real"

test-pythons: $(PYTHONS:%=.venv/pythons/%/.synced)  ## the unit tests on other Pythons: make test-pythons [PYTHONS=3.13]
	set -e; for python in $(^D); do $$python/bin/python -V; $$python/bin/python -m pytest -q; done

# These two are pure Python, and are published without a wheel.
test-platforms: $(UV)  ## each locked package has a wheel for each laptop, on each Python
	set -e; for platform in $(PLATFORMS); do for python in 3.11 3.12 3.13 3.14 3.15; do echo $$platform $$python; \
	  $(UV) pip install --quiet --dry-run --target .venv/none --python-platform $$platform --python-version $$python \
	  --only-binary :all: $(addprefix --no-binary ,alibabacloud-tea alibabacloud-credentials-api) \
	  --require-hashes $(addprefix -r ,$(filter-out %-dev.txt,$(LOCKS))); done; done

bench: tools  ## make bench [BENCH_ARGS="--charts DIR --bundles DIR --version 0.8.0"]
	$(BIN)/python -m benchmarks.against_helmfile $(BENCH_ARGS)
	$(BIN)/python -m benchmarks.at_scale
	$(BIN)/python -m benchmarks.addons
	$(BIN)/python -m benchmarks.pools

docs: .venv/.synced  ## rewrite what is generated from the settings models
	$(BIN)/gpuctl schema > stack.schema.json
	$(BIN)/gpuctl schema --markdown > docs/reference.md

lint: .venv/.synced
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: .venv/.synced
	$(BIN)/gpuctl tools install

# Pulumi installs the plugin of each SDK, so the locked ones are those whose plugins we use anyway.
lock: $(UV)  ## rewrite the lock files from pyproject.toml
	$(LOCK) pyproject.toml -o requirements.txt -P pulumi-kubernetes==4.25.0 -P pulumi-random==4.21.4
	$(LOCK) pyproject.toml --extra deployments -c requirements.txt -o requirements-deployments.txt $(ONLY_NEW) --no-annotate
	$(LOCK) pyproject.toml --extra cgpu -c requirements.txt -o requirements-cgpu.txt $(ONLY_NEW) --no-annotate
	$(LOCK) --group dev -c requirements.txt -o requirements-dev.txt

$(UV):
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --target .venv/uv uv==0.13.15

.venv/.synced: pyproject.toml $(LOCKS) | $(UV)
	$(UV) pip install --python .venv --require-hashes $(addprefix -r ,$(LOCKS))
	$(UV) pip install --python .venv --no-deps --editable .
	$(BIN)/python -m compileall -q components gpu_platform gpuctl stacks
	touch $@

.venv/pythons/%/.synced: .venv/.synced
	$(BIN)/python .ci/install_python.py $* "$(abspath $(@D))"
	$(UV) pip install --quiet --no-compile-bytecode --python $(@D)/bin/python --require-hashes $(addprefix -r ,$(LOCKS))
	$(UV) pip install --quiet --no-compile-bytecode --python $(@D)/bin/python --no-deps --editable .
	touch $@
