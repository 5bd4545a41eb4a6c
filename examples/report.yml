# The morning after: verifies all kept work again, and writes a digest to the job summary. It changes nothing.
name: Salvage report

on:
  schedule:
    - cron: "17 8 * * 1-5"
  workflow_dispatch:

permissions:
  contents: read
  pull-requests: read
  issues: read # write, if the configuration has `digest: true`
  statuses: read
  checks: read

jobs:
  report:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        with:
          mode: report
          deadline: 50m
