# Label a pull request `salvage`, and the agent starts from its head. Green work becomes a draft against its branch,
# and the verdict is a comment on it.
name: Salvage on a pull request

on:
  pull_request:
    types: [labeled]

permissions:
  contents: write # push the work
  pull-requests: write # open the draft, post the verdict
  statuses: write # mark the verified commit
  checks: read # see whether the CI of an earlier draft has passed

jobs:
  mend:
    # Salvage never runs code from a fork.
    if: github.event.label.name == 'salvage' && github.event.pull_request.head.repo.full_name == github.repository
    concurrency: salvage-pull-${{ github.event.pull_request.number }}
    runs-on: ubuntu-latest
    timeout-minutes: 70
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          ref: ${{ github.event.pull_request.head.sha }}
      - uses: OWNER/salvage@v1
        with:
          name: mend-${{ github.event.pull_request.number }}
          prompt: Make the linter and the tests pass on this branch, without changing what its author meant to do.
          deadline: 1h
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
