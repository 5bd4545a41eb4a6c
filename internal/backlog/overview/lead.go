package overview

import (
	"slices"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
)

// Lead is the word under which people read of a task. Its State is the reason.
type Lead string

// The first four need a person.
const (
	LeadReady    Lead = "ready"
	LeadLook     Lead = "look closely"
	LeadAsks     Lead = "asks"
	LeadFailed   Lead = "failed"
	LeadWaiting  Lead = "waiting"
	LeadFinished Lead = "finished"
)

// Leads are in the order in which they are shown.
var Leads = []Lead{LeadReady, LeadLook, LeadAsks, LeadFailed, LeadWaiting, LeadFinished}

// Lead calls a draft ready only if it merges, and nothing says that it lacks a part of its task.
func (t Task) Lead() Lead {
	switch {
	case t.State == Asks:
		return LeadAsks
	case t.State == Ready && t.Draft.Lack() == "" && !t.Draft.ParentUnready:
		return LeadReady
	case t.Draft != nil || t.State == Unchanged:
		return LeadLook
	case t.State == Incomplete:
		return LeadFailed
	case t.State.Finished():
		return LeadFinished
	}
	return LeadWaiting
}

// Lack returns the code of the first reason that a draft may not be all that was asked for, or "".
func (d *Draft) Lack() string {
	switch {
	case d.Parts.Left():
		return "parts"
	case d.Judgement.OpenPoints() > 0:
		return "open-points"
	case d.Judgement.Missing != "":
		return "unjudged"
	case !d.Complete:
		return "partial"
	}
	return ""
}

// Under lists the tasks with a lead.
func (o Overview) Under(lead Lead) []Task {
	return slices.DeleteFunc(slices.Clone(o.Tasks), func(t Task) bool { return t.Lead() != lead })
}

// Tally counts the drafts that were opened, and those that were merged, in the last plan.Month.
type Tally struct {
	Opened, Merged int
	// Priced counts the merged ones whose whole cost is known, and CostUSD adds that up.
	Priced  int
	CostUSD float64
}

// MeanCost is that of the merged drafts whose cost is known.
func (t Tally) MeanCost() float64 { return t.CostUSD / float64(t.Priced) }

// Unpriced counts the other merged drafts.
func (t Tally) Unpriced() int { return t.Merged - t.Priced }

func (t *Tally) add(drafts []history.Draft, now time.Time) {
	for _, d := range drafts {
		if now.Sub(d.Opened) <= plan.Month {
			t.Opened++
		}
		if !d.Merged || now.Sub(d.Closed) > plan.Month {
			continue
		}
		t.Merged++
		if d.CostUSD != nil {
			t.Priced, t.CostUSD = t.Priced+1, t.CostUSD+*d.CostUSD
		}
	}
}
