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

  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: brew install tmux fish git-crypt git-lfs direnv
      - name: The linters and the quick tests
        run: scripts/test --quick -m "quick and not (browser or server)"
      # Each of these says something by itself, so it runs even if the one before has failed.
      - name: The sandbox passes its own trial
        if: ${{ !cancelled() }}
        run: .venv/bin/woodlot doctor --json | jq --exit-status '.confinement | startswith("on")'
      - name: The demo
        if: ${{ !cancelled() }}
        run: .venv/bin/woodlot demo
      - name: What differs on macOS
        if: ${{ !cancelled() }}
        run: scripts/test tests/system/platforms
        env:
          WOODLOT_TEST_BASH: /bin/bash
      - name: The sandbox's matrix
        if: ${{ !cancelled() }}
        run: scripts/test tests/operations/sandbox -m "not browser"
        env:
          WOODLOT_TEST_THOROUGH: "1"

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
      - name: The sandbox's matrix, with the code for macOS
        run: scripts/test tests/operations/sandbox
        env:
          WOODLOT_TEST_AS_MACOS: "1"
      - name: The mutants
        run: .venv/bin/python scripts/mutants.py
