name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    runs-on: ubuntu-latest
    # Debian, because Ubuntu's Chromium is a snap. Tests kill processes, and --init reaps them.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
