# Gates that need PostgreSQL. The action's container joins the job's network, where a service's name is its host name.
name: Salvage with a database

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

concurrency: salvage-database

jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    services:
      db:
        image: postgres:17
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        options: --health-cmd "pg_isready -h 127.0.0.1" --health-interval 5s --health-retries 12
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        with:
          packages: postgresql-client
          # The gate starts from an empty database, so that rows the agent left cannot make it pass.
          verify: |
            dropdb --if-exists --force app && createdb app && npm run migrate && npm test
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          PGHOST: db
          PGUSER: postgres
          DATABASE_URL: postgres://postgres@db/app
