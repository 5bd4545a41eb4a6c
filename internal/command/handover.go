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
	"salvage/internal/task/verify"
	"salvage/internal/text/redact"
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
}

// Begin hands the step's own parcel over for the first time, to refuse a run whose work could not follow it.
func (h *Handover) Begin(ctx context.Context) error {
	if err := h.Outbox.Try(ctx); err != nil {
		return fault.Refuse("no work could be handed over: %w; check the folder, and the run's storage for artifacts", err)
	}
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

// NoteFailure tells the second job why it will find nothing for a comment's command.
func (h *Handover) NoteFailure(err error) { h.Outbox.Step.Failure = fault.Explain(err) }

// Close completes the handoff of a step that has ended with a result. It returns an exit code.
func (h *Handover) Close(ctx context.Context, result Result) int {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	step := &h.Outbox.Step
	step.Halted = result.Halted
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
	console.Say("All is handed over. Its refs, branches and drafts appear once the job that publishes has run.")
	if !h.Outbox.Courier.Available() {
		console.Warn("There are no artifacts here, so take the folder %s to that job.", h.Folder)
	}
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
