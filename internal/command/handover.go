package command

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"salvage/internal/deliver/handoff"
	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/machine/retry"
	"salvage/internal/task/verify"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Handover is what the first of two jobs has to tell the second beyond its tasks' parcels: the verdicts that it found
// on stored work, the tasks that it skipped, and what kept it from carrying a command out.
type Handover struct {
	Outbox  *handoff.Outbox
	Gates   Gates
	Vault   *vault.Vault
	Process host.Process
	Host    host.Host
	// Folder is the option `handoff`, as it was given.
	Folder string

	begun bool
}

// Begin comes before a task's agent. It refuses a run whose work could not be handed over. It then hands over a parcel
// that says the task was lost, which is the last word if no other gets through.
func (h *Handover) Begin(ctx context.Context, task work.Task) error {
	if !h.begun {
		if err := h.Outbox.Try(ctx); err != nil {
			const remedy = "check the folder, and the run's storage for artifacts"
			return fault.Refuse("no work could be handed over: %w; %s", err, remedy)
		}
		if !h.Outbox.Courier.Available() {
			h.Process.Console.Warn("There are no artifacts here, so the work gets no further than the folder %s unless "+
				"you take that to the job that publishes. On Enterprise Server, use one job.", h.Folder)
		}
	}
	h.begun = true
	lost := handoff.AccountOf(redact.Fields(h.Process.Secrets, render.Lost(task)), "")
	// If this fails, the task's next parcel may still get through.
	_ = h.Outbox.Put(ctx, handoff.Task{Slug: work.Slug(task.Name), Issue: task.Issue, Account: &lost}, "")
	return nil
}

// VerifyStored notes each verdict by its tree, since the second job makes its own commits.
func (h *Handover) VerifyStored(ctx context.Context, s verify.Stored) (work.Evidence, error) {
	evidence, err := h.Gates.VerifyStored(ctx, s)
	if err == nil {
		tree := h.Vault.Read().Resolve(ctx, s.Commit+"^{tree}")
		h.Outbox.Step.Verdicts = append(h.Outbox.Step.Verdicts, handoff.Verdict{Tree: tree, Evidence: evidence})
	}
	return evidence, err
}

// Close completes the handoff of a step that has ended with a result or a failure, and returns the step's exit code.
// Once all is handed over, the job that publishes fails in its place, so that "Re-run failed jobs" pays no agent.
func (h *Handover) Close(ctx context.Context, result Result, failure error) int {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(retry.WithPatience(ctx)), 20*time.Minute)
	defer cancel()
	step := &h.Outbox.Step
	step.Halted, step.Incomplete = result.Halted, result.Code != work.ExitOK
	if failure != nil {
		step.Failure = fault.Explain(failure)
	}
	for _, r := range result.Reports {
		if r.Outcome == work.Skipped {
			step.Skipped = append(step.Skipped, handoff.Skipped{Slug: work.Slug(r.Task.Name), Reason: r.Reason, Fate: r.Fate})
		}
	}
	*step = redact.Fields(h.Process.Secrets, *step)

	console := h.Process.Console
	if err := errors.Join(h.Outbox.Close(ctx), h.leaveToLaterSteps()); err != nil {
		console.Error("Salvage could not %v", err)
		return work.ExitFailed
	}
	if noAgentRan := failure != nil && !h.begun || result.Code == work.ExitRefused; noAgentRan {
		return result.Code
	}
	console.Say("All is handed over. Its refs, branches and drafts appear once the job that publishes has run.")
	return work.ExitOK
}

// leaveToLaterSteps gives the step's parcels to the job's user, and the folder too if it holds nothing else.
func (h *Handover) leaveToLaterSteps() (err error) {
	dir := h.Process.Locate(h.Folder)
	entries, _ := os.ReadDir(dir) // then there is nothing to leave
	own := slices.DeleteFunc(slices.Clone(entries), func(e os.DirEntry) bool {
		return !strings.HasSuffix(e.Name(), h.Outbox.Origin.Writer)
	})
	if len(own) == len(entries) {
		return h.Host.HandOver(dir)
	}
	for _, entry := range own {
		err = errors.Join(err, h.Host.HandOver(filepath.Join(dir, entry.Name())))
	}
	return err
}
