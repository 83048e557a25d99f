# Untested: this workflow has been checked with actionlint, but has never run.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04]
        # The rewriter depends on Python's version, so each one is run.
        python: ["3.11", "3.12", "3.13", "3.14", "3.14t"]
        include:
          - os: ubuntu-24.04-arm
            python: "3.13"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run

  docs:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make docs
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: build/site
