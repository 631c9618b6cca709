# This file has been linted, but has not been run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # Each cache would hold another copy of torch.
  PIP_NO_CACHE_DIR: "1"
  UV_NO_CACHE: "1"

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Make room for .venv (7 GB) and the image's build (20 GB)
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/share/swift \
            /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
          docker system prune --all --force
          df -h .
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Check, as root, since the cluster tests run containers
        run: sudo --preserve-env --set-home env "PATH=$PATH" .ci/run
