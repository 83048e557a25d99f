# Untested: this workflow has been checked with actionlint, but has never run.
# It keeps the wheels and the sdist as artifacts, and publishes nothing.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  CIBW_BUILD: cp311-* cp312-* cp313-* cp314-* cp314t-*
  CIBW_SKIP: "*-musllinux_*"
  CIBW_ARCHS: native
  # The shell of Windows takes no single quotes.
  CIBW_TEST_COMMAND: pytest {project}/tests -m "not slow"
  # The sources use GCC's extensions, so Windows builds with MinGW, as `make windows` does.
  CIBW_ENVIRONMENT_WINDOWS: CC=gcc

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        # Apple's Clang has no OpenMP, so the macOS wheels run on one thread.
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2022, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install "cibuildwheel>=3.2,<4"
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz
