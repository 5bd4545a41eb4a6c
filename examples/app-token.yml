# Drafts from a GitHub App start your CI as a person's would. Salvage mints the App's tokens itself, since one from an
# earlier step would expire after an hour. The App needs write access to contents, pull requests, issues and commit
# statuses, and to workflows if the agent may change them. It needs read access to checks and actions.
name: Salvage as an App

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read # for the checkout; the App does all else

concurrency: salvage-app

jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        with:
          app_id: ${{ vars.SALVAGE_APP_ID }}
          app_private_key: ${{ secrets.SALVAGE_APP_PRIVATE_KEY }}
          issue_label: salvage
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
