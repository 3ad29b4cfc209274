# The README's test command, on machines with no drivers. `.ci/run` does much more, on Debian.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    env:
      CARGO_INCREMENTAL: 0
      SYCLONE_EXPECT_DEVICES: host,check
    steps:
      # Some source files are symbolic links.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 test --workspace
