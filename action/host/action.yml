# Generated from internal/config/table.go by `go test ./internal/config -update`. Do not edit.
name: Salvage on the runner
description: Salvage without a container, so that the toolchains of earlier steps apply.
branding:
  icon: life-buoy
  color: orange

inputs:
  config:
    description: "The file that holds options for every run; `none` for no file. The action reads it from the default branch. Default: `.salvage/config.yml`, if there is one."
  mode:
    description: "What the action does: `run`, `rescue`, `report`, `list`, `check`, `bot` or `publish`. Default: `bot` on `issue_comment` and, with no `prompt`, on `pull_request_review`; else `run`."
  prompt:
    description: "The task, inline."
  name:
    description: "Names the inline task and its branch. Default: the job's id (with `handoff`, the workflow's name) and matrix index, or `task`."
  tasks:
    description: "Markdown task files, as paths or globs, one a line. A task's name is its file's, less the extension."
  issue:
    description: "The issue or pull request that gets the verdict. With no other task, it is the task. Default: the event's."
  issue_label:
    description: "Every open issue with this label is a task."
  agent:
    description: "`claude`, `codex`, `gemini` or `opencode`, which is installed from npm if it is missing; `acp` if `command` starts an Agent Client Protocol server; `command` for any other. Of several, one a line, the next takes over at a usage limit. Default: `command`."
  agent_version:
    description: "The npm version at which a missing preset is installed. Default: the one that Salvage pins."
  agent_args:
    description: "More flags for a preset, quoted as in a shell. Nothing is expanded."
  command:
    description: "Shell line that runs the agent, with the prompt on stdin. With a preset it replaces only the launch line."
  model_proxy:
    description: "Keep the model key from the agent, and read its progress and usage on the wire. `auto`: unless its login cannot be proxied. Default: `auto` for a preset, else `false`."
  streams:
    description: "Set to `false` for an agent that prints only at its end: no stall is then ever called, unless behind `model_proxy`. Default: `true`."
  ignore_output:
    description: "Regular expression (RE2) for lines that are no sign of progress."
  packages:
    description: "Debian packages to install into the container first."
  setup:
    description: "Shell script, run whenever a tree is laid down: before each task, attempt and rewind, and in fresh checkouts."
  copy_files:
    description: "Ignored files, such as `.env`, to copy from your checkout into each of Salvage's: paths or globs from the repository's root, one a line. They are never work."
  verify:
    description: "The gates, one command a line. Work is green only if every one exits 0."
  base_check:
    description: "Gates the base before an agent is paid for. `report`: stop only if a gate cannot start. `green`: stop unless green. `compare`: as `report`, and work that fails only tests that the base fails too gets a draft. `off`: do not. Default: `report`."
  clean_verify:
    description: "Whether the gates run in a fresh checkout plus `setup`, where ignored files cannot help them. `auto`: there, and in the workspace to explain a failure. `true`: only there. `false`: only in the workspace. Default: `auto`."
  prove:
    description: "Run the tests of green work on the base too, to show that they fail without the change. Default: `true`."
  test_reports:
    description: "Globs of the JUnit XML files that the gates write inside the repository, one a line."
  test_paths:
    description: "Globs of tests and test configuration, one a line, added to the built-in ones."
  judge:
    description: "A second reader checks green work against the task, and describes it. `auto`: for presets and ACP servers. Default: `auto`."
  judge_agent:
    description: "Another preset, or another model, for the judge. Default: the task's agent."
  split:
    description: "Work through a plan part by part. `false`: all at once. Default: `auto`."
  allowed_paths:
    description: "Globs outside which the work may change nothing, one a line."
  sandbox:
    description: "Keep the agent, `setup` and the gates from your home, your checkout and your keys. Where that cannot be done, a run is refused. Default: `true`."
  sandbox_allow:
    description: "More paths that they may read and write, sockets too, one a line. `SALVAGE_SANDBOX_ALLOW`, separated by colons, adds those of one machine."
  stall_timeout:
    description: "No output and no changed file for this long is a stall. Default: `20m`."
  tool_timeout:
    description: "The longer allowance while a tool runs. Default: three times `stall_timeout`."
  timeout:
    description: "Ceiling for one agent run, however busy; `0s` for none. Default: none, or `4h` if `streams` is false."
  deadline:
    description: "The whole step ends by then; `0s` for none. Keep it below the job's `timeout-minutes`. Default: `5h30m` in the action, else none."
  verify_timeout:
    description: "The time that each gate may take. Default: `30m`."
  max_tokens:
    description: "Token budget for a task's agent runs together; `0` for none. Refused if the agent cannot report tokens and is not behind `model_proxy`."
  max_cost_usd:
    description: "Cost budget for a task's agent runs together; `0` for none. Refused if the cost would be unknown."
  max_total_cost_usd:
    description: "No agent starts once the run has spent this; `0` for no limit."
  on_timeout:
    description: "After an interruption. `salvage`: verify, repair, rewind. `salvage-if-done`: verify only work declared done. `retry`: start again. `defer`: keep it unverified. Default: `salvage`."
  max_attempts:
    description: "Coding attempts in one run, each from the base. Default: `1`, or `2` under `retry` and `salvage-if-done`."
  resumes:
    description: "Times that an interrupted agent is started again in one attempt. `0` also turns off waiting. Default: `3`."
  max_wait:
    description: "The longest that one run waits for the provider, in all; `0s` for not at all. Default: `1h`."
  repair_attempts:
    description: "Agent runs that get the failing output after a red verdict. Default: `1`."
  rewind:
    description: "Earlier checkpoints to try when the final tree is not green. Default: `5`."
  plan_prompt:
    description: "Adds a planning step before the coding step, with these instructions."
  tests_prompt:
    description: "Adds a test-writing step before the coding step, with these instructions."
  review_prompt:
    description: "Adds a review step after green work, with these instructions."
  max_runs:
    description: "Runs that sweeps spend on one task until its text changes, and rounds in a row on its draft. Default: `2`."
  update_drafts:
    description: "Have a sweep merge the base into each of its drafts that conflicts with it, within `max_runs`. Default: `true`."
  tend:
    description: "Have a sweep go on with each open draft that has a failed check, a writer's comment or a changed task. Default: `true`."
  review_bots:
    description: "Bots whose reviews count as feedback, separated by commas or lines."
  parallel:
    description: "Tasks that run at once, each in a checkout of its own. Their gates take turns. Default: `1`."
  halt_after:
    description: "Incomplete tasks in a row that halt a sweep. Default: `3`."
  checkpoint_interval:
    description: "How often the agent's work is snapshotted locally; `0s` for never. Default: `30s`."
  backup_interval:
    description: "How often the newest snapshot is pushed; `0s` for never. Default: `5m`."
  exclude:
    description: "Globs of paths that are never pushed, one a line. They are still kept in the bundle."
  handoff:
    description: "Write nothing to GitHub, and leave the work in this folder and the run's artifacts, from where a job with `mode: publish` and this option delivers it."
  base:
    description: "The branch that drafts target. Default: the event's."
  pr_labels:
    description: "Labels for drafts, separated by commas or lines."
  pr_reviewers:
    description: "Users, or teams as `org/team`, to ask for a review, separated by commas or lines."
  sign_commits:
    description: "Whether GitHub makes and signs the published commit. `auto`: when a ruleset asks for signatures. It takes the job's token or an App's. Default: `auto`."
  signoff:
    description: "End each commit's message with its author's `Signed-off-by`, for repositories that check the DCO. Default: `false`."
  digest:
    description: "Keep one issue current with the open questions, the drafts in an order that merges, and all other tasks. Needs `issues: write`. Default: `false`."
  fail_on_incomplete:
    description: "Whether an incomplete task fails the step. Default: `true`."
  github_token:
    description: "The token for pushes and API calls. The agent never gets it. Default: the job's."
    default: "${{ github.token }}"
  app_id:
    description: "The id or client id of a GitHub App. Salvage mints its tokens when needed, so that none expires in a long run."
  app_private_key:
    description: "That App's private key, in PEM form."
  since:
    description: "Where the other tool's work began. Default: the event's commit."
  agent_outcome:
    description: "The other step's outcome: `success`, `failure`, `cancelled` or `skipped`. Only `success` counts as finished."
  job_index:
    description: "Internal: tells the jobs of a matrix apart. Do not set it."
    default: "${{ matrix && format('{0}', strategy.job-index) || '' }}"

outputs:
  outcome:
    description: "What became of the worst task: `completed`, `salvaged`, `unchanged`, `incomplete` or `skipped`."
  ending:
    description: "Why its agent stopped, such as `finished` or `stalled`."
  verdict:
    description: "What the gates said of its work, such as `green` or `red`."
  sha:
    description: "The commit that was judged or kept."
  branch:
    description: "The branch that holds its green work."
  pull_request:
    description: "The address of its draft."
  bundle:
    description: "The path of a git bundle, if its work needed one."
  result:
    description: "The path of a JSON record of every task."
  count:
    description: "From `mode: list`: the number of due tasks."
  matrix:
    description: "From `mode: list`: the due tasks as a job matrix, of at most 256 jobs."

runs:
  using: node24
  main: main.js
  post: post.js
