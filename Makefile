PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
CONDA ?= micromamba
BENCH_DATA ?= bench-data
JARS := mvn --batch-mode --quiet -f conf/jars.xml
WITH_JAVA := sh scripts/with-java.sh
BENCH := $(WITH_JAVA) $(BIN)/python benchmarks/run.py --work "$(BENCH_DATA)"
IN_PARALLEL := --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-cluster test-real lint bench lock

demo: .venv/installed
	@$(WITH_JAVA) $(BIN)/tlsm demo

test: .venv/installed-extras
	@$(WITH_JAVA) $(BIN)/pytest $(IN_PARALLEL)

# Executors, GraphFrames, S3 and Kubernetes.
test-cluster: .venv/installed-extras .venv/jars/installed .venv/servers/installed
	@$(WITH_JAVA) $(BIN)/pytest tests/cluster

# Every real corpus at five end dates. It needs ../shared/data, and takes too long for CI.
test-real: .venv/installed-extras
	@$(WITH_JAVA) $(BIN)/pytest --numprocesses 2 tests/real

lint: .venv/installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# TEXTS names Parquet files of real posts for the comparison with peers, in place of generated ones.
bench: .venv/installed-extras
	@$(BENCH) peers $(if $(TEXTS),--spread $(TEXTS))
	@$(BENCH) shapes
	@$(BENCH) floors
	@$(BENCH) updates

lock: .venv/installed-extras
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --upgrade --quiet \
		--python-version 3.14 --no-header --no-annotate --output-file requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.14 or later is needed: make PYTHON=PATH" \
		if sys.version_info < (3, 14) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/installed-extras: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev,bench]'
	@touch $@ .venv/installed

.venv/jars/installed: conf/jars.xml | $(BIN)/pip
	rm -rf $(@D)
	$(WITH_JAVA) $(JARS) -DoutputDirectory="$(CURDIR)/$(@D)"
	@touch $@

.venv/servers/installed: | $(BIN)/pip
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge \
		seaweedfs=4.18 kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4
	@touch $@
