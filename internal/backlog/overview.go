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
	given := b.Tasks
	given.Options.Prompt, given.Event.Issue = "", work.Issue{}

	inFile := given
	inFile.Dir, inFile.Options.Named = b.Vault.Source().Root, nil
	inFile.Options.Tasks = config.Matching(inFile.Dir, given.Options.FileTasksAside)
	inFile.Options.Issue, inFile.Options.IssueLabel = 0, given.Options.FileLabelAside
	if inFile.Options.IssueLabel == given.Options.IssueLabel {
		inFile.Options.IssueLabel = ""
	}
	if b.Vault.Local() { // which has no issues
		given.Options.IssueLabel, inFile.Options.IssueLabel = "", ""
	}

	byName := map[string]plan.Request{}
	for _, tasks := range []Tasks{inFile, given} {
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
	agenda, err := b.agenda(ctx, swept, scope{everyTask: true, drafts: true})
	if err != nil {
		return overview.Overview{}, err
	}
	all := agenda.statuses
	b.recallRecent(ctx, all, slices.Sorted(maps.Keys(all)))
	facts := overview.Facts{
		Requests: agenda.Placed(), Statuses: all, Ran: news.Ran, Verified: news.Verified,
		Running: running(all, news), Dropped: map[string]bool{},
	}

	// A first look says which tasks are worth further requests.
	for _, t := range overview.New(facts).Tasks {
		if t.Draft != nil {
			facts.Verified = append(b.laterVerdict(ctx, *t.Draft), facts.Verified...)
		} else if !t.Swept && !t.State.Finished() && t.State != overview.Running {
			facts.Dropped[work.Slug(t.Name)] = b.isDropped(ctx, t.Last)
		}
	}
	return b.inMergeOrder(ctx, overview.New(facts))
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

// laterVerdict returns what `/salvage verify` has found of a draft's head, if that is not what the draft's runs say. It
// is the verdict that `/salvage merge` would go by.
func (b Backlog) laterVerdict(ctx context.Context, d overview.Draft) []work.Report {
	if stored := b.History.VerdictOn(d.Number, d.Head); stored == "" || stored == d.Verdict {
		return nil
	}
	known, _ := b.VerdictOn(ctx, b.History, d.Number, d.Head) // a status that cannot be read is not green
	return []work.Report{{Work: work.Snapshot{Commit: d.Head}, Facts: work.Facts{Verdict: known.Verdict()}}}
}

// isDropped reports whether a record's task is one no more: its file was deleted, or its issue closed.
func (b Backlog) isDropped(ctx context.Context, r history.Record) bool {
	if filepath.IsLocal(r.File) {
		v := b.Vault
		_, err := os.Stat(filepath.Join(v.Source().Root, r.File))
		return err != nil && v.Read().Resolve(ctx, v.Source().Head+":"+r.File) == ""
	}
	if r.File != "" || r.Issue == 0 || b.Vault.Local() {
		return false
	}
	issue, err := b.Tracker.Issue(ctx, r.Issue)
	return err == nil && !issue.Open || api.IsNotFound(err)
}
