PYTHON ?= python$(shell cat .python-version)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install demo test lint test-install test-cluster lock

install: .venv/installed

# pysodmetrics, the metrics' reference, asks for a scikit-image that has no build for this Python.
.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	.venv/bin/python -m pip install --quiet --no-deps pysodmetrics==1.6.2
	touch $@

demo: install
	.venv/bin/mcm use demo --no-estimate $(USE_OPTIONS)
	.venv/bin/dvc repro

test: install
	.venv/bin/pytest

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.tools/uv/bin/uv: | .venv/installed
	.venv/bin/python -m pip install --quiet --upgrade --target .tools/uv 'uv~=0.14.0'

test-install: install .tools/uv/bin/uv
	.venv/bin/pytest -m install tests/install

test-cluster: install
	bash tests/cluster/install-tools.sh
	.venv/bin/pytest -m cluster

# It keeps the pins that still fit; add --upgrade to move them.
lock: .tools/uv/bin/uv
	.tools/uv/bin/uv pip compile --universal --python-version $(shell cat .python-version) --all-extras \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt
