# The host action runs on the runner itself, so the agent and the gates see what earlier steps installed.
# They also run as the runner's user, with its sudo: the Docker action keeps them further from the job's token.
name: Salvage on the runner

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write # push the work
  pull-requests: write # open the draft
  issues: write # post the verdict
  statuses: write # mark the verified commit
  checks: read # see whether CI has passed
  actions: read # give the agent the logs of failed jobs

concurrency: salvage-host

jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false # the agent could write to a cache that other workflows restore
      - uses: OWNER/salvage/action/host@v1
        with:
          # Inputs beat .salvage/config.yml. In a Go project, these belong there.
          setup: go mod download
          verify: |
            go vet ./...
            go test ./...
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
