# Answers /salvage comments on issues and pull requests. It works once it is on the default branch.
name: Salvage bot

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  command:
    # contains() ignores letter case and leading spaces. Salvage checks the first line, and that its author may write.
    if: contains(github.event.comment.body, '/salvage') && github.event.comment.user.type != 'Bot'
    # A group for each comment: in a shared group, a third command would cancel the second while it waits.
    concurrency: salvage-comment-${{ github.event.comment.id }}
    runs-on: ubuntu-latest
    timeout-minutes: 355
    permissions:
      contents: write # push and merge
      pull-requests: write # open, ready and close drafts
      issues: write # reply
      statuses: write # mark the verified commit
      checks: read # name required checks that have not passed
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
