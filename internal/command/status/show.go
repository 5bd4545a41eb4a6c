package status

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/overview"
	"salvage/internal/machine/rundir"
	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Question is what `salvage show` is asked.
type Question struct {
	Task string
	// Run is the start of a run's name, or empty for the newest.
	Run string
	// Logs asks for the text of every log.
	Logs bool
}

// longestPatch bounds the diff that is held in memory.
const longestPatch = 1 << 20

// Show gathers what is known of one run of a task: from its record and, if this machine has it, its folder.
func Show(ctx context.Context, b backlog.Backlog, folders []rundir.Stored, q Question) (s render.Shown, err error) {
	open := unended(b, folders)
	if !slices.ContainsFunc(open, func(r rundir.UnendedTask) bool { return r.State.Task.Name == q.Task }) {
		tasks, err := b.Find(ctx, q.Task)
		if err != nil {
			return s, err
		}
		q.Task = tasks[0].Name
	}
	all, err := Status(ctx, b, folders)
	if err != nil {
		return s, err
	}
	s.Task = overview.Task{Task: work.Task{Name: q.Task}, State: overview.Incomplete}
	if i := slices.IndexFunc(all.Tasks, func(t overview.Task) bool { return t.Name == q.Task }); i >= 0 {
		s.Task = all.Tasks[i]
	}
	s.Runs = withUnrecorded(b.History.Of(q.Task).Records, open, q.Task)
	s.Record, err = pick(s.Runs, q)
	if err != nil || s.Record.Run == "" {
		return s, err
	}
	readFolder(&s, folders, q)
	return s, addPatch(ctx, b, &s)
}

// withUnrecorded adds the runs that have stored no record yet, or were killed before they did.
func withUnrecorded(records []history.Record, open []rundir.UnendedTask, task string) []history.Record {
	records = slices.Clone(records)
	for _, run := range open {
		recorded := slices.ContainsFunc(records, func(r history.Record) bool { return r.Run == run.Target.Run })
		if run.State.Task.Name == task && !recorded {
			report := render.Narrate(policy.Interim(run.State), run.Target)
			report.Work = work.Snapshot{} // only its own folder has that commit
			records = append(records, history.NewRecord(report, run.Target.Run, run.State.Now))
		}
	}
	slices.SortStableFunc(records, func(a, b history.Record) int { return a.Time.Compare(b.Time) })
	return records
}

func pick(records []history.Record, q Question) (history.Record, error) {
	var names []string
	for _, r := range slices.Backward(records) {
		if strings.HasPrefix(r.Run, q.Run) {
			return r, nil
		}
		names = append(names, r.Run)
	}
	if q.Run == "" {
		return history.Record{}, nil
	}
	return history.Record{}, fault.Refuse("--run: %s has no run %q; it has %s",
		q.Task, q.Run, cmp.Or(spell.Few(names), "none"))
}

func readFolder(s *render.Shown, folders []rundir.Stored, q Question) {
	for _, folder := range folders {
		// A second run under one name has a suffix, which its folder lacks.
		if folder.Run != s.Record.Run && !strings.HasPrefix(s.Record.Run, folder.Run+".") {
			continue
		}
		tasks, err := folder.Tasks()
		if err != nil || len(tasks) == 0 {
			s.Folder, s.Unreadable = folder.Path, cmp.Or(err, os.ErrNotExist).Error()
		}
		for _, task := range tasks {
			if task.State.Task.Name != q.Task || task.Target.Run != s.Record.Run {
				continue
			}
			ended := task.State.Phase == policy.Announced
			s.Folder, s.Unreadable, s.Live = folder.Path, "", !ended && folder.Live()
			s.Killed = !ended && !s.Live
			s.Report = new(render.Narrate(policy.Report(task.State), task.Target))
			s.Steps, s.Logs = timeline(task.Events, s.Live), readLogs(folder.Logs(q.Task), q.Logs)
			return
		}
	}
}

// addPatch gives the run's own changes or, if it made the head of a draft, all that merging the draft would bring.
func addPatch(ctx context.Context, b backlog.Backlog, s *render.Shown) (err error) {
	v, r := b.Vault, s.Record
	if r.Commit == "" || r.Commit == r.Base {
		return nil
	}
	p := render.Patch{From: cmp.Or(r.Merged, r.Base), To: r.Commit}
	if v.EnsureCommit(ctx, p.To, p.To, 2) != nil {
		s.Pruned = true
		return nil
	}
	p.Changes, err = v.Changes(ctx, p.From, p.To)
	if err != nil {
		return err
	}
	if s.Report != nil {
		s.Report.Work.Changes = p.Changes
	}
	if d := s.Task.Draft; d != nil && d.Changes != nil && r.Run == b.History.Of(r.Task).LastDrafted().Run {
		p = render.Patch{From: d.From, To: d.Head, Changes: d.Changes}
	}
	p.Text, p.Cut, err = v.Read().PatchStart(ctx, p.From, p.To, longestPatch)
	s.Patch = &p
	return err
}
