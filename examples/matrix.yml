# One job for each due task, or chain of tasks. `list` gives at most 256, GitHub's limit; the rest stay due.
name: Salvage matrix

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency: salvage-matrix

jobs:
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: read
      issues: read
      statuses: read
      checks: read
    outputs:
      count: ${{ steps.due.outputs.count }}
      matrix: ${{ steps.due.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: due
        uses: OWNER/salvage@v1
        with:
          mode: list

  run:
    name: ${{ matrix.task }}
    needs: list
    # An empty matrix is an error to GitHub.
    if: needs.list.outputs.count != '0'
    strategy:
      # One incomplete task must not cancel the others.
      fail-fast: false
      max-parallel: 4
      matrix: ${{ fromJSON(needs.list.outputs.matrix) }}
    runs-on: ubuntu-latest
    timeout-minutes: 355
    permissions:
      contents: read
      pull-requests: read
      issues: read
      statuses: read
      checks: read
      actions: read # the logs of failed jobs
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        with:
          handoff: ${{ runner.temp }}/handoff
          tasks: ${{ matrix.tasks }}
          issue: ${{ matrix.issue }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  # Delivers the work of all those jobs, none of which can write.
  publish:
    needs: run
    if: always() && needs.run.result != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # push the work
      pull-requests: write # open the draft
      issues: write # post the verdict
      statuses: write # mark the verified commit
      checks: read # see whether CI has passed
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        with:
          mode: publish
          handoff: ${{ runner.temp }}/handoff
