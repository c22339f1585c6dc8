name: Guest tests on macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  built-on-macos:
    runs-on: macos-15 # Apple silicon
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup update stable
      - run: scripts/test --spark 4.1 tests/guest
      - name: jstack attaches while a Spark query runs
        run: scripts/test --spark 4.1 --full tests/guest/test_signals.py -k "running_spark_query and plain"

  cross-build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup update stable
      - run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: jars
          path: dist/*.jar

  # A different linker makes the released library, so it is tested too.
  released-jar:
    needs: cross-build
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          name: jars
          path: dist
      - run: scripts/python -m pytest tests/guest
