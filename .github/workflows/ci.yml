name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: ${{ matrix.stage }}
    strategy:
      fail-fast: false
      matrix:
        stage: [lint, unit, slow, e2e]
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      # .ci/run gets the linters and act from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run "$STAGE"
        env:
          STAGE: ${{ matrix.stage }}
      - name: Test the separate user, which takes root
        if: matrix.stage == 'unit'
        run: go test -exec "sudo env PATH=$PATH" ./internal/machine/sandbox ./internal/machine/proc
