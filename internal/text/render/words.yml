# What each of Salvage's codes says to people. A text may be a template, for the value that its group's comment names.

# policy.Reason, as a lower-case clause.
reasons:
  from-base: the task starts from its base
  from-preserved: the task goes on from preserved work
  spare-agent: a broken environment should cost no agent run
  task-begins: the task begins
  step-finished: the step before it finished
  interrupted: the agent was interrupted, and half a change is often green
  undeclared: the agent has not declared the task done or blocked
  provider-down: the provider may serve again by then
  wait-over: the wait for the provider is over
  next-agent: another agent can go on
  new-conversation: the conversation failed, and a new one may not
  fall-back: the tree at an earlier interruption may be green
  agent-stopped: the agent has ended
  save-first: work leaves the machine before it is verified or changed
  left-changes: the agent left changes
  review-changed: the review changed the work
  files-refused: files that the remote refused were taken out
  put-aside: the agent left no changes on disk, but it put work aside
  may-be-green: an earlier checkpoint may be green
  base-mended: it lacks only its draft, or failed only gates that its base failed too and passes now
  base-moved: the work was carried to a newer base
  target-merged: the draft's target has been merged into it
  voided: the gates did not see the commit as it is
  gate-timed-out: a gate timed out, which it does not on the base
  no-worse: the work fails only tests that the base fails too
  gate-red: a gate is red
  work-green: the work is green
  next-part: the part before it is finished
  judge-objects: the judge found open points
  outside-paths: the work changes files outside allowed_paths
  amended: its points have had a repair
  described: the judge has described the work
  part-failed: the next part was not finished
  judge-failed: the judge failed
  handed-over: the job that ran the agent has decided
  must-be-signed: the commit is to be signed
  nothing-to-do: nothing is left to do
  nothing-green: nothing green came of it
  outcome-fixed: the outcome is decided
  cancelled-early: the run was cancelled before the agent started
  no-gates: base_check is green, and there are no gates
  gate-cannot-start: a gate cannot start on the base
  base-not-green: base_check is green, and the base is not
  base-void: the gates change the base's files
  base-not-mended: it has used max_runs, and its work still waits for the base to pass the gates
  setup-failed: setup failed
  salvage-failed: Salvage itself failed
  no-time: too little time was left before the deadline
  budget-spent: the budget is spent
  provider-failed: the model's provider failed
  rejected-twice: a new conversation was turned down too
  untrusted-code: the code may be a fork's, and Salvage never runs a fork's code
  tree-moving: another process was still changing the files
  policy-defers: on_timeout is defer
  policy-retries: on_timeout is retry
  not-done: the agent had not declared the task done
  work-unsaved: another attempt would roll back work that has not left the machine
  changed-on-the-way: GitHub refuses some of its files
  base-refused: GitHub refuses the workflow files of its base

# work.Ending, for whose run it was.
endings:
  finished: "{{.}} finished"
  failed: "{{.}} failed"
  truncated: "{{.}}'s output broke off before its result"
  stalled: "{{.}} stalled"
  looping: "{{.}} was stopped in a loop"
  ceiling: "{{.}} ran out of time"
  over-budget: "{{.}} used up its budget"
  cancelled: "{{.}} was cancelled"
  provider-error: "{{.}}'s model provider failed"
  external: another tool ran {{.}}
  blocked: "{{.}} could not go on"

# work.Verdict, as a lower-case clause about the agent.
verdicts:
  green: every gate passed
  red: a gate failed
  no-worse: only tests that the base fails too failed
  could-not-run: a gate could not run
  not-verifiable: there are no gates to verify its work
  void: the gates did not see the commit as it is, so their result is void
  no-changes: it left no changes
  unverified: its work was not verified

# work.LeftOutReason, after the name of a file.
left-out:
  too-large: too large to push, or for the room left on the disk
  too-many-files: too many new files; it looks like a cache or build output
  excluded: matches the exclude option
  secret: holds a secret
  pre-existing: was there, untracked, before the agent started, so it may be a credential
  nested-repository: is a clone of another repository
  submodule: lies inside a submodule
  lfs: the LFS server would not take it, and the log says why
  filtered: needs a git filter, such as git-crypt, that Salvage does not run
  workflow: the token may not push workflow files
  unsupported: git cannot store it

# work.PassKind, which completes "the gates run".
passes:
  workspace: in the workspace
  fresh: in a fresh checkout
  fresh-again: once more in a fresh checkout
  base-fresh: on the base in a fresh checkout
  earlier-files: in a fresh checkout with earlier steps' files
  base-tests: with the base's versions of the tests
  proof: on the base with the work's tests
  proof-again: once more on the base with the work's tests

# work.PassKind, as the reason for such a pass.
why-pass:
  workspace: that may explain the failure
  fresh: only the commit and setup may count
  fresh-again: the first two passes differ
  base-fresh: that shows what is owed to the work
  earlier-files: those may be what it lacked
  base-tests: the work changed existing ones
  proof: they should fail without the change
  proof-again: they may have failed for another reason

# The reasons of policy.Refusal, with their remedies, for the base check's work.Evidence and its first Unstarted gate.
refusals:
  no-gates: base_check is green, and there are no gates; set verify, or set base_check to off
  setup-failed: "{{.Detail}}; mend setup"
  gate-cannot-start: >-
    the gate {{printf "%q" .Unstarted.Command}} cannot start on the base (exit code {{.Unstarted.ExitCode}}); install
    what it needs in setup or packages or, if the agent is to create it, set base_check to off
  base-void: >-
    while the gates ran on the base, {{.Detail}}, which voids every verdict; make them leave tracked files alone, or
    name such a file in exclude
  base-not-green: base_check is green and the base is {{.Verdict}}; mend the base or set base_check to report

# plan.SkipReason, for a plan.Skip with its Task. Where the draft is only a branch, its number is 0.
skips:
  draft-open: >-
    {{if .Draft}}Its draft {{.Draft}} is open.{{.RoundsEnded}}
    {{- else}}Its branch {{.Task.Branch}} awaits review; merge or delete it.{{end}}
  status-done: Its status is done.
  discarded: It was discarded{{.ToRunAgain}}
  draft-merged: "{{if .Draft}}Its draft {{.Draft}} was merged{{else}}Its branch was merged or deleted{{end}}{{.ToRunAgain}}"
  draft-closed: Its draft {{.Draft}} was closed{{.ToRunAgain}}
  draft-gone: >-
    {{if .Draft}}Its draft {{.Draft}} was merged or closed{{else}}Its branch was merged or deleted{{end}}{{.ToRunAgain}}
  awaits-answer: The agent is blocked{{.ToRunAgain}}
  nothing-to-change: The agent found nothing to change{{.ToRunAgain}}
  runs-used: It has used max_runs ({{.Task.Policy.MaxRuns}}){{.ToRunAgain}}
  update-failed: >-
    {{if .Draft}}Its draft {{.Draft}}{{else}}Its branch {{.Task.Branch}}{{end}} is behind its target, and the task has
    used max_runs ({{.Task.Policy.MaxRuns}});
    {{if .Draft}}comment /salvage update on it{{else}}raise that, or merge by hand{{end}}.
  up-to-date: Its draft already has all of {{.Detail}}, which it targets.
  all-in-target: Its target, {{.Detail}}, already has all of its work; close the draft.
  nothing-to-fix: It has no failed check and no unanswered comment; say what to do, as in /salvage fix NOTES.
  untrusted-author: >-
    Its text does not count, because {{.Detail}}; somebody with write permission must read it and label it anew.
  claimed: >-
    The open pull request {{.Claim.Number}} by {{.Claim.Author}}{{if .Claim.Fork}}, from a fork,{{end}} says that it
    closes this issue; comment /salvage run on the issue to run it anyway.
  matrix-full: It is due, but a matrix holds 256 jobs; a later run takes it.
  held-back: "It is due, but a matrix gets no more tasks than a halt allows: {{.Halted}}."
  run-cancelled: The run was cancelled before it started.
  sweep-halted: "The sweep halted before it: {{.Halted}}."
  too-late: Too little time was left before the deadline.
  total-spent: The run has spent max_total_cost_usd, or met a model with no known price. A later run takes it.
  other-run: Another run on this repository has taken it.
  cannot-start: "It could not start: {{.Detail}}"
  need-pending: It waits for {{.Awaited}} to be merged, be done or have a completed draft.
  need-unfinished: >-
    It waits for {{.Awaited}}, whose {{with .Draft}}draft {{.}}{{else}}branch{{end}} is not completed; merge that, or
    have the agent go on.
  need-rejected: >-
    It waits for {{.Awaited}}, whose {{with .Draft}}draft {{.}}{{else}}branch{{end}} was rejected; change that task's
    text to run it again, or set its status to done.
  needs-apart: It waits for {{.Awaited}}, whose drafts are not one chain; merge one of them.

# plan.HaltReason, as a lower-case clause, for a plan.Halt.
halts:
  provider-failed: the model's provider failed
  agent-idle: >-
    on two tasks in a row the agent ended with no tool call, change or declaration; check its login and its model
  work-unsaved: the work on {{.Task}} could not be saved, and the next task would roll it back
  salvage-failed: Salvage itself failed
  too-many-incomplete: "{{.Streak}} tasks in a row were incomplete"

# plan.RoundsEnd, after "It needs somebody:", for a work.Task.
rounds-ended:
  person-pushed: a person has pushed to it, so the agent answers its feedback only on command.
  rounds-used: it has had max_runs ({{.Policy.MaxRuns}}) rounds with no word from a person.
  check-still-fails: a check still fails after its round, and is left to a person.

# work.CarryKind, for a work.Carry.
carries:
  rewritten: >-
    A force-push took {{short .From}}, where the work began, out of {{.Branch}}. The work was carried to its tip,
    {{short .Tip}}{{with .Conflicts}}, with conflicts in {{some .}}{{end}}.
  tip: The work was carried to its tip, {{short .Tip}}.
  merge: Its tip, {{short .Tip}}, was merged into the draft, and the work follows that merge.
  workflows: >-
    {{if .Branch}}The work conflicts with its tip, {{short .Tip}}{{with .Conflicts}}, in {{some .}}{{end}}, so it follows
    the commit {{short .Onto}}, which takes only the workflow files from there.
    {{- else}}The work follows the commit {{short .Onto}}, which takes those.{{end}}

# Why `salvage clean` keeps a folder: a rundir.Hold, or a failure.
kept:
  live: its run is still at work
  worktree: its worktree may hold work that is nowhere else; delete it once you need nothing from it
  bundle: its bundle holds work that is on no ref; delete it once you need nothing from it
  other-files: it holds files that Salvage did not put there
  failed: "it could not be deleted: {{oneLine .Error}}"

# merge.Result, for a merge.Merge.
merges:
  merged: Merged into {{.Branch}} as {{short .Commit}} ({{totals .Changes}}), on which {{said .Evidence}}.
  already-merged: "{{.Branch}} has this work already."
  no-work: It has no branch and no kept work.
  waits: It stands on the draft of {{oneLine .Parent}}, which {{.Branch}} lacks.
  objected: "Its draft is held back: {{oneLine .Detail}}."
  unrelated: It shares no history with {{.Branch}}.
  conflict: It conflicts with {{.Branch}} in {{paths .Paths}}.
  no-gates: There are no gates, so nothing could verify the result.
  in-the-way: Your own changes to {{paths .Paths}} are in the way, in {{.Checkout}}.
  busy: A git {{.Detail}} is under way on {{.Branch}}.
  not-green: >-
    Together with {{.Branch}}, the verdict is {{.Evidence.Verdict}}:
    {{said .Evidence}}{{with oneLine .Evidence.Detail}}; {{.}}{{end}}.
  branch-moving: "{{.Branch}} kept moving while the gates ran."
  cancelled: The merge was cancelled.
  failed: "The merge failed: {{oneLine .Detail}}"
  not-tried: It was not tried, since an earlier task stopped the merge.

# What gets a merge going again that has stopped with that result, for a merge.Merge with its work.RunLinks.
merge-remedies:
  no-work: 'To have the agent work on it: {{command "continue" .Task.Name .ContinueFlags}}'
  waits: 'Merge that first: {{command "merge" .Parent .MergeFlags}}'
  objected: Merge again once that is settled, or with --force.
  unrelated: Name the branch that it was made for with --base, or fetch more history.
  conflict: 'To have the agent resolve that, and then merge again: {{command "continue" .Task.Name .ContinueFlags}}'
  no-gates: Give them with --verify, or as verify in .salvage/config.yml.
  in-the-way: Commit, stash or move them, then merge again. They are as you left them.
  busy: Finish or abort it, then merge again.
  branch-moving: Merge again when it is quiet.
  not-green: >-
    {{if or (eq .Evidence.Verdict "red") .Evidence.Unresolved}}To have the agent mend that, and then merge again:
    {{command "continue" .Task.Name .ContinueFlags}}{{else}}Mend the gates or setup, then merge again.{{end}}

# overview.State, for an entry. A state that is not here has the reason for which sweeps pass the task over.
standings:
  asks: The agent needs an answer.
  ready: >-
    {{with .Lacks}}Green ({{.}}).{{else}}Completed and green.{{end}}
    {{- if .Draft.ParentUnready}} It stands on the draft of {{.Draft.Parent}}, which is not ready.{{end}}
  conflicting: >-
    It conflicts with {{or (paths .Draft.Conflict.With) .Draft.Root "its base"}} in {{paths .Draft.Conflict.Paths}}.
  doubtful: "{{.Doubted}}"
  held: >-
    {{if .Draft.Objections.Any}}It cannot merge yet.
    {{- else}}It stands on the draft of {{.Draft.Parent}}, which is not ready.{{end}}
  incomplete: "{{.LastRun}}"
  unchanged: "{{.LastRun}}"
  running: A run is at work on it.
  due: The next run takes it.
  merged: Its work was merged.
  dropped: Its file was deleted, or its issue closed.

# Draft.Lack, for an overview.Draft.
lacks:
  parts: "{{.Parts.Done}} of {{.Parts.Total}} parts"
  open-points: '{{count .Judgement.OpenPoints "open point"}}'
  unjudged: not judged
  partial: may be partial

# overview.Doubt.
doubts:
  not-verified: Its head has no verdict.
  not-green: It is not green.
  only-tests: It changes nothing but tests, so look for one that is skipped or weakened.
  tests-gone: Tests that ran on the base are gone or skipped.
  tests-edited: It edits existing tests, and no test proves the change.
  markers-added: It adds conflict markers.
  unfinished: It adds a stub, a skipped test, a debugger statement or a TODO.
  sensitive-files: It changes CI, Salvage's own files, CODEOWNERS or an agent's instructions.

# overview.State, for the finished ones.
fates:
  merged: Merged
  closed: Closed or discarded
  gone: Merged or closed
  done: Marked done
  dropped: No longer tasks
