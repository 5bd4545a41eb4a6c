# Another action runs the agent. However that step ends, Salvage saves, verifies and publishes what it left.
name: Salvage after another action

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent should do
        required: true

permissions:
  contents: write # push the work
  pull-requests: write # open the draft
  issues: write # post the verdict
  statuses: write # mark the verified commit

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: npm ci
      - id: agent
        uses: anthropics/claude-code-action@v1
        # On the step, not the job, so that time is left for the rescue.
        timeout-minutes: 60
        continue-on-error: true
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          prompt: ${{ inputs.task }}
          claude_args: --allowedTools Bash,Edit,Read,Write
      - if: always()
        uses: OWNER/salvage@v1
        with:
          mode: rescue
          name: request-${{ github.run_number }}
          prompt: ${{ inputs.task }}
          # After a cancel, this tells Salvage that the runner leaves it less than five minutes.
          agent_outcome: ${{ steps.agent.outcome }}
          deadline: 45m
