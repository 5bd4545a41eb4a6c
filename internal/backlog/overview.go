package backlog

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/github/api"
	"salvage/internal/work"
)

// Swept reads every task that sweeps take: those of the options and, in a run that was given some of its own, such as
// a job of a matrix, those of the configuration file. It must be called before an agent can change their files.
func (b Backlog) Swept(ctx context.Context) ([]plan.Request, error) {
	given, aside, root := b.Tasks, b.Tasks, b.Tasks.Vault.Source().Root
	given.Options.Prompt, given.Event.Issue = "", work.Issue{}
	aside.Options, aside.Event, aside.Dir = given.Options, given.Event, root
	aside.Options.Tasks, aside.Options.Issue = config.Matching(root, given.Options.FileTasksAside), 0
	aside.Options.IssueLabel = given.Options.FileLabelAside
	if aside.Options.IssueLabel == given.Options.IssueLabel {
		aside.Options.IssueLabel = ""
	}
	if b.Tasks.Vault.Local() { // which has no issues
		given.Options.IssueLabel, aside.Options.IssueLabel = "", ""
	}
	byName := map[string]plan.Request{}
	for _, tasks := range []Tasks{aside, given} {
		if len(tasks.Options.Tasks) == 0 && tasks.Options.IssueLabel == "" {
			continue
		}
		requests, err := tasks.All(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range requests {
			byName[r.Task.Name] = r
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b plan.Request) int {
		return cmp.Compare(a.Task.Name, b.Task.Name)
	}), nil
}

// News is what a run knows beyond the records. The zero News is that of a command that only looks.
type News struct {
	// Run is the run's name, which the jobs of a matrix share, and Ran what became of this job's tasks.
	Run string
	Ran []work.Report
	// Verified is what the gates say now of drafts' heads and kept work.
	Verified []work.Report
}

// Overview says where the swept tasks stand, and all others that have a record.
func (b Backlog) Overview(ctx context.Context, swept []plan.Request, news News) (overview.Overview, error) {
	b.Tasks.Options.IssueLabel = cmp.Or(b.Tasks.Options.IssueLabel, b.Tasks.Options.FileLabelAside) // who vouches
	requests, statuses, err := b.decide(ctx, swept, true)
	if err != nil {
		return overview.Overview{}, err
	}
	b.recallRecent(ctx, statuses, slices.Sorted(maps.Keys(statuses)))
	facts := overview.Facts{Requests: requests, Statuses: statuses, Ran: news.Ran, Verified: news.Verified}
	facts.Running, facts.Dropped = running(statuses, news), map[string]bool{}
	for _, t := range overview.New(facts).Tasks {
		switch {
		case t.Draft != nil && t.Draft.Verdict == work.Unverified && t.Draft.Head != "":
			facts.Verified = append(slices.Clip(facts.Verified), b.verdictOn(ctx, t.Draft.Head))
		case !t.Swept && t.Draft == nil && !t.State.Finished() && t.State != overview.Running:
			facts.Dropped[work.Slug(t.Name)] = b.dropped(ctx, t.Last)
		}
	}
	tips := maps.Clone(b.History.Branches)
	o := overview.New(facts)
	if slices.ContainsFunc(o.Tasks, func(t overview.Task) bool { return t.Draft != nil && tips[t.Draft.Root] == "" }) {
		base, err := b.Tracker.Base(ctx)
		if err != nil {
			return o, err
		}
		tips[""] = base.Commit
	}
	return o.Order(ctx, b.Tasks.Vault, tips), nil
}

// running finds the tasks that another job of this run has begun. Until it ends, their records say cancelled.
func running(statuses map[string]plan.Status, news News) map[string]bool {
	found := map[string]bool{}
	for slug, s := range statuses {
		run, _, _ := strings.Cut(s.Last().Run, ".")
		found[slug] = news.Run != "" && run == news.Run && s.Last().Ending == work.Cancelled
	}
	for _, r := range slices.Concat(news.Ran, news.Verified) {
		delete(found, work.Slug(r.Task.Name))
	}
	return found
}

// verdictOn reads what `/salvage verify` said of a head that a person pushed.
func (b Backlog) verdictOn(ctx context.Context, head string) work.Report {
	verdicts := map[string]work.Verdict{work.StatusSuccess: work.Green, work.StatusFailure: work.Red}
	status, _ := b.Tracker.CommitStatus(ctx, head) // a status that cannot be read is no verdict
	return work.Report{
		Work:  work.Snapshot{Commit: head},
		Facts: work.Facts{Verdict: cmp.Or(verdicts[status.State], work.Unverified)},
	}
}

// dropped reports whether a record's task is one no more: its file was deleted, or its issue closed.
func (b Backlog) dropped(ctx context.Context, r history.Record) bool {
	if filepath.IsLocal(r.File) {
		v := b.Tasks.Vault
		_, err := os.Stat(filepath.Join(v.Source().Root, r.File))
		return err != nil && v.Read().Resolve(ctx, v.Source().Head+":"+r.File) == ""
	}
	if r.File != "" || r.Issue == 0 || b.Tasks.Vault.Local() {
		return false
	}
	issue, err := b.Tracker.Issue(ctx, r.Issue)
	return err == nil && !issue.Open || api.IsNotFound(err)
}
