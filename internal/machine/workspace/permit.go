package workspace

import (
	"context"
	"maps"
	"slices"

	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Origin is where some code comes from.
type Origin struct {
	// Pulls are the pull requests whose code it may hold. Unread is an issue that could not be looked up, and that
	// may be the pull request in the user's checkout.
	Pulls  []work.Pull
	Unread int
	// Rescued is code that another tool left, which may have fetched whatever the event is about.
	Rescued bool
	// Untrusted is code that an earlier run saved without a permit.
	Untrusted bool
}

// Permit lets code run. Only Admit gives one, and without one there is no shell.
type Permit struct{ granted bool }

// Granted tells a permit from the zero Permit.
func (p Permit) Granted() bool { return p.granted }

const (
	never  = ", and Salvage never runs a fork's code"
	remedy = "; push it to a branch of this repository"
)

// Admit refuses code that may be a fork's. That includes the task files and gates of a fork's checkout.
func (w *Workspace) Admit(ctx context.Context, o Origin) (Permit, error) {
	for _, pull := range o.Pulls {
		if pull.Fork {
			return Permit{}, fault.Refuse("pull request %d comes from a fork"+never+remedy, pull.Number)
		}
	}
	switch {
	case o.Unread != 0 && !w.checkoutIsOurs():
		return Permit{}, fault.Refuse("%d may be a pull request from a fork"+never, o.Unread)
	case o.Untrusted:
		return Permit{}, fault.Refuse("the work may hold code from a fork" + never)
	case (o.Rescued || !w.checkoutIsOurs()) && w.eventMayBeForks(ctx):
		return Permit{}, fault.Refuse("the event's code may come from a fork" + never + remedy)
	}
	return Permit{granted: true}, nil
}

// eventMayBeForks asks GitHub only about a comment on a pull request, whose payload says nothing of the head.
func (w *Workspace) eventMayBeForks(ctx context.Context) bool {
	if !w.Event.Issue.IsPull || w.Event.AboutPull() {
		return w.Event.Fork
	}
	pull, err := w.PullOf(ctx, w.Event.Issue.Number, w.Event.Issue)
	return err != nil || pull.Fork
}

// checkoutIsOurs reports whether the user's checkout is at a commit that only writers can have chosen.
func (w *Workspace) checkoutIsOurs() bool {
	testMerge := w.Event.AboutPull() && w.Event.Name != "pull_request_target"
	tips := slices.Collect(maps.Values(w.Tips))
	return w.Source.Head == w.Event.SHA && !testMerge || slices.Contains(tips, w.Source.Head)
}
