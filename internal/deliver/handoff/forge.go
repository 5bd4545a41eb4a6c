package handoff

import (
	"context"
	"errors"

	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/forge"
	"salvage/internal/work"
)

// ReadOnly is GitHub as the first of two jobs sees it. Whatever would write is left to the second job, which finds out
// for itself what is to be done.
type ReadOnly struct {
	forge.Forge
	Outbox *Outbox
	// OtherAppPublishes says that the second job acts as an App whose key this job does not have.
	OtherAppPublishes bool
}

// Retarget notes in the task's parcel that its draft is to move, and returns the status as it will be.
func (r ReadOnly) Retarget(ctx context.Context, s plan.Status, branch string) (plan.Status, error) {
	task := r.Outbox.Task(s.Slug)
	task.Moved = true
	return forge.Retargeted(s, branch), r.Outbox.Put(ctx, task, "")
}

// RecordTarget is left to the second job.
func (ReadOnly) RecordTarget(context.Context, plan.Status, work.Target) error { return nil }

// PostOwed is left to the second job.
func (ReadOnly) PostOwed(context.Context, plan.Status) error { return nil }

// Prune is left to the second job.
func (ReadOnly) Prune(context.Context, []plan.Status) (int, error) { return 0, nil }

// Discard is left to the second job.
func (ReadOnly) Discard(context.Context, plan.Status) (forge.Discarded, error) {
	return forge.Discarded{}, errors.ErrUnsupported
}

// RecordVerdict is left to the second job, which gets the verdict in the step's parcel.
func (ReadOnly) RecordVerdict(context.Context, int, work.Evidence) error { return nil }

// Digest is left to the second job.
func (ReadOnly) Digest(context.Context, overview.Overview, forge.Occasion) (string, error) {
	return "", nil
}

// Bypass cannot ask what another App may do.
func (r ReadOnly) Bypass(ctx context.Context, ruleset int64) (work.Bypass, error) {
	if r.OtherAppPublishes {
		return work.BypassUnknown, nil
	}
	return r.Forge.Bypass(ctx, ruleset)
}

// Signing is up to the second job's token.
func (ReadOnly) Signing() forge.Signing { return forge.OtherJobSigns }

// TryDelivery has no push to try.
func (ReadOnly) TryDelivery(context.Context, string) error { return nil }

// Probe cannot try the second job's token.
func (ReadOnly) Probe(context.Context, string) (string, []error) {
	return "work is handed to another job, whose token is not checked here", nil
}
