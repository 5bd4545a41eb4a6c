package command

import (
	"context"
	"maps"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/deliver/publish"
	"salvage/internal/machine/host"
	"salvage/internal/text/redact"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Board is where the digest is kept.
type Board interface {
	Digest(ctx context.Context, o overview.Overview, why publish.Occasion) (url string, err error)
}

// Digest says where all tasks stand once a command has done its work. Its failures only warn: the work and its verdicts
// do not depend on it.
type Digest struct {
	Process host.Process
	Backlog backlog.Backlog
	// Reread gives the backlog with the history as it is now.
	Reread func(ctx context.Context) (backlog.Backlog, error)
	Board  Board
	Run    string
	swept  []plan.Request
}

// digestRounds bounds how often a digest is written again because other runs went on meanwhile.
const digestRounds = 3

// digestTime bounds all of that.
const digestTime = 3 * time.Minute

// ReadTasks must come before any agent, which could change their files.
func (d *Digest) ReadTasks(ctx context.Context) {
	var err error
	d.swept, err = d.Backlog.Swept(ctx)
	if err != nil {
		d.Process.Console.Warn("The digest lacks the tasks that have never run: %s", fault.Explain(err))
	}
}

// AfterRun follows a run. Only a sweep, or a job of a matrix, notifies.
func (d *Digest) AfterRun(ctx context.Context, ran []work.Report) *overview.Overview {
	o, why := d.Backlog.Tasks.Options, publish.IdleSweep
	if len(o.Tasks) == 0 && o.IssueLabel == "" && o.JobIndex == "" {
		why = publish.Quietly
	} else if slices.ContainsFunc(ran, func(r work.Report) bool { return r.Outcome != work.Skipped }) {
		why = publish.Sweep
	}
	return d.update(ctx, backlog.News{Run: d.Run, Ran: ran}, why)
}

// Quietly follows a command or a report, with what that verified.
func (d *Digest) Quietly(ctx context.Context, verified []work.Report) *overview.Overview {
	return d.update(ctx, backlog.News{Verified: verified}, publish.Quietly)
}

// update gives nil if there is no overview. A run that read the records earlier may write its digest later, so each
// looks again after writing, and the last to write has seen all.
func (d *Digest) update(ctx context.Context, news backlog.News, why publish.Occasion) (shown *overview.Overview) {
	if ctx.Err() != nil { // the runner is about to kill this process
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, digestTime)
	defer cancel()
	b, err := d.Reread(ctx)
	for round := 1; err == nil; round++ {
		var o overview.Overview
		o, err = b.Overview(ctx, d.swept, news)
		if err != nil {
			break
		}
		shown = new(redact.Fields(d.Process.Secrets, o))
		if !d.Backlog.Tasks.Options.Digest {
			return shown
		}
		var url string
		url, err = d.Board.Digest(ctx, o, why)
		if err != nil || url == "" {
			break
		}
		seen := b
		b, err = d.Reread(ctx)
		if err != nil || round == digestRounds || maps.Equal(records(seen), records(b)) {
			d.Process.Console.Say("The digest is %s", url)
			return shown
		}
	}
	if err != nil {
		d.Process.Console.Warn("The digest could not be brought up to date: %s", fault.Explain(err))
	}
	return shown
}

// records gives the time of each task's newest record.
func records(b backlog.Backlog) map[string]int64 {
	times := map[string]int64{}
	for _, h := range b.History.All() {
		times[h.Slug] = h.Last().Time.UnixNano()
	}
	return times
}
