name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    if: github.event_name == 'push' || github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      # Debian has Chromium as a package, and the tests make mounts and user namespaces.
      image: node:20-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade tests install earlier releases from the history
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  weekly:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 240
    container:
      image: node:20-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - name: The whole matrices
        run: apt-get update && apt-get install -y golang-go && .ci/run
        env:
          WOODLOT_TEST_THOROUGH: "1"
      - name: The mutants
        run: .venv/bin/python scripts/mutants.py
