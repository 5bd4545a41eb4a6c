# Answers /salvage commands in comments and reviews. It works once it is on the default branch.
name: Salvage bot

on:
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]

permissions: {}

jobs:
  command:
    # A review's jobs show among the pull request's checks. By this name Salvage knows that they are no CI.
    name: salvage/command
    # Salvage checks that the command begins a line, and that its author may write. A fork's review gets no token to reply.
    if: >-
      contains(github.event.comment.body || github.event.review.body, '/salvage') && github.event.sender.type != 'Bot'
      && (!github.event.review || github.event.pull_request.head.repo.full_name == github.event.repository.full_name)
    # A group for each comment: in a shared group, a third command would cancel the second while it waits.
    concurrency: salvage-comment-${{ github.event.comment.id || github.event.review.id }}
    runs-on: ubuntu-latest
    timeout-minutes: 355
    permissions:
      contents: write # push and merge
      pull-requests: write # open, ready and close drafts
      issues: write # reply
      statuses: write # mark the verified commit
      checks: read # see whether CI has passed
      actions: read # give the agent the logs of failed jobs
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/salvage@v1
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
