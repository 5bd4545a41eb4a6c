package command

import (
	"context"
	"maps"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/forge"
	"salvage/internal/text/redact"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Digest says where all tasks stand once a command has done its work. Its failures only warn: the work and its verdicts
// do not depend on it.
type Digest struct {
	Backlog     backlog.Backlog
	Destination forge.Destination
	Secrets     *redact.Secrets
	// Posted says that this job keeps the digest's page up to date. Otherwise only a report looks at all tasks.
	Posted bool

	swept []plan.Request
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
		d.Backlog.Console.Warn("The digest lacks the tasks that have never run: %s", fault.Explain(err))
	}
}

// AfterRun follows a run. Only a sweep, or a job of a matrix, notifies.
func (d *Digest) AfterRun(ctx context.Context, ran []work.Report) *overview.Overview {
	o := d.Backlog.Tasks.Options
	why := forge.IdleSweep
	if isSweep := len(o.Tasks) > 0 || o.IssueLabel != "" || o.JobIndex != ""; !isSweep {
		why = forge.Quietly
	} else if slices.ContainsFunc(ran, func(r work.Report) bool { return r.Outcome != work.Skipped }) {
		why = forge.Sweep
	}
	return d.update(ctx, backlog.News{Run: d.Backlog.Run, Ran: ran}, why)
}

// Quietly follows a comment's command or a report, with what that verified.
func (d *Digest) Quietly(ctx context.Context, verified []work.Report) *overview.Overview {
	return d.update(ctx, backlog.News{Verified: verified}, forge.Quietly)
}

// update returns nil if there is no overview.
func (d *Digest) update(ctx context.Context, news backlog.News, why forge.Occasion) *overview.Overview {
	if ctx.Err() != nil { // the runner is about to kill this process
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, digestTime)
	defer cancel()
	shown, err := d.write(ctx, news, why)
	if err != nil {
		d.Backlog.Console.Warn("The digest could not be brought up to date: %s", fault.Explain(err))
	}
	return shown
}

// write looks again after writing. A run that read the records earlier may write its digest later, and this way the
// last to write has seen all.
func (d *Digest) write(ctx context.Context, news backlog.News, why forge.Occasion) (shown *overview.Overview, _ error) {
	if err := d.Backlog.Reload(ctx); err != nil {
		return nil, err
	}
	for round := 1; ; round++ {
		o, err := d.Backlog.Overview(ctx, d.swept, news)
		if err != nil {
			return shown, err
		}
		shown = new(redact.Fields(d.Secrets, o))
		if !d.Posted {
			return shown, nil
		}
		url, err := d.Destination.Digest(ctx, o, why)
		if err != nil || url == "" {
			return shown, err
		}
		seen := d.newestRecords()
		if d.Backlog.Reload(ctx) != nil || round == digestRounds || maps.Equal(seen, d.newestRecords()) {
			d.Backlog.Console.Say("The digest is %s", url)
			return shown, nil
		}
	}
}

// newestRecords returns the time of each task's newest record.
func (d *Digest) newestRecords() map[string]int64 {
	times := map[string]int64{}
	for _, h := range d.Backlog.History.All() {
		times[h.Slug] = h.Last().Time.UnixNano()
	}
	return times
}
