# Every night, works through the tasks that are due. The agent, the tasks and the gates are in .salvage/config.yml.
name: Salvage nightly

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

concurrency: salvage-nightly

jobs:
  sweep:
    runs-on: ubuntu-latest
    # Above Salvage's deadline of 5h30m, so that it has time to verify and publish.
    timeout-minutes: 355
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
