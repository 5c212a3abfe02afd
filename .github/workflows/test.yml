name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  # Every check runs here, and no test may skip.
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: golang:1.26-bookworm
      # The tests make namespaces, and leave orphans that the container's first process must reap.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      - run: |
          git config --global --add safe.directory '*'
          apt-get update -qq && apt-get install -y -qq bzip2
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - run: .ci/run

  # The tests that need Linux's namespaces, a real host or PostgreSQL skip here.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-go@v6
        with: { go-version: "1.26" }
      - run: go test ./...
        env:
          # The usual folder is behind a symbolic link, and the tests compare paths as they are written.
          TMPDIR: /private/tmp

  # Most other packages' tests use sh, file modes or Unix paths. The platforms package runs the built programs.
  windows:
    runs-on: windows-2025
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-go@v6
        with: { go-version: "1.26" }
      - run: go vet ./...
      - run: >-
          go test
          ./guard ./hooks ./internal/policy ./internal/rules
          ./internal/ledger ./internal/ledger/calls ./internal/ledger/inbox
          ./internal/meter/dialect ./internal/meter/framing ./internal/meter/proxy ./internal/meter/reserve
          ./internal/testkit/platforms
