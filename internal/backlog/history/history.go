package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"salvage/internal/work"
)

// Index is the remote's branches and Salvage's refs, as they were when it was loaded.
type Index struct {
	// Branches gives the commit of each branch.
	Branches map[string]string
	// Refs lists the full names of the branches and of all that is under Salvage's prefix.
	Refs []string
	// Unreadable says which records were passed over, and why.
	Unreadable []string
	tasks      map[string]*History
}

// History is what the remote holds of one task.
type History struct {
	Slug string
	// Records are in the order of their runs.
	Records []Record
	// Refs gives the commit of each of the task's refs, records included.
	Refs map[string]string
	// BranchHead is the commit of the task's branch, or empty.
	BranchHead string
}

// Remote is where the records are.
type Remote interface {
	RemoteRefs(ctx context.Context, patterns ...string) (map[string]string, error)
	Messages(ctx context.Context, refs map[string]string) (map[string]string, error)
}

// Load reads the whole index in two exchanges with the remote, however many tasks it has.
func Load(ctx context.Context, v Remote) (*Index, error) {
	refs, err := v.RemoteRefs(ctx, "refs/heads/*", work.RefPrefix+"*", strings.TrimSuffix(work.RefPrefix, "/"))
	if err != nil {
		return nil, err
	}
	x := &Index{Branches: map[string]string{}, Refs: slices.Sorted(maps.Keys(refs)), tasks: map[string]*History{}}
	records := map[string]string{}
	for ref, commit := range refs {
		if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			x.Branches[branch] = commit
			continue
		}
		slug, rest, ok := strings.Cut(strings.TrimPrefix(ref, work.RefPrefix), "/")
		if !ok || !strings.HasPrefix(ref, work.RefPrefix) || strings.HasPrefix(ref, verdictRefs) {
			continue
		}
		if x.tasks[slug] == nil {
			x.tasks[slug] = &History{Slug: slug, Refs: map[string]string{}}
		}
		x.tasks[slug].Refs[ref] = commit
		if strings.HasPrefix(rest, "records/") {
			records[ref] = commit
		}
	}
	messages, err := v.Messages(ctx, records)
	if err != nil {
		return nil, err
	}
	for _, ref := range slices.Sorted(maps.Keys(messages)) {
		record, err := ParseRecord(messages[ref])
		switch {
		case err != nil:
		case RecordRef(record.Task, record.Run) != ref:
			err = errors.New("it is the record of another task or run")
		case strings.Trim(record.shas(), "0123456789abcdef") != "": // they become arguments of git
			err = errors.New("its base or commit is no sha")
		}
		if err != nil {
			x.Unreadable = append(x.Unreadable, fmt.Sprintf("%s: %v", ref, err))
			continue
		}
		past := x.tasks[work.Slug(record.Task)]
		past.Records = append(past.Records, record)
	}
	for _, past := range x.tasks {
		slices.SortStableFunc(past.Records, func(a, b Record) int { return a.Time.Compare(b.Time) })
		upgradeUpstreams(past.Records)
	}
	return x, nil
}

// Of gives the history of the task with this name or slug, which may be empty.
func (x *Index) Of(task string) History {
	h := History{Slug: work.Slug(task)}
	if known := x.tasks[h.Slug]; known != nil {
		h = *known
	}
	h.BranchHead = x.Branches[work.BranchPrefix+h.Slug]
	return h
}

// Without gives the index less the records that any attempt of one run of a workflow has left.
func (x *Index) Without(runURL string) *Index {
	rest := *x
	rest.tasks = map[string]*History{}
	for slug, past := range x.tasks {
		own := *past
		own.Records = slices.DeleteFunc(slices.Clone(own.Records), func(r Record) bool { return r.RunURL == runURL })
		rest.tasks[slug] = &own
	}
	return &rest
}

// Slugs lists the tasks that have a history, in order.
func (x *Index) Slugs() []string { return slices.Sorted(maps.Keys(x.tasks)) }

// All gives every task's history, in the order of their slugs.
func (x *Index) All() []History {
	var all []History
	for _, slug := range x.Slugs() {
		all = append(all, x.Of(slug))
	}
	return all
}

// Last is the newest record, or the zero Record.
func (h History) Last() Record {
	if len(h.Records) == 0 {
		return Record{}
	}
	return h.Records[len(h.Records)-1]
}

// Holds reports whether a record's work is still on the remote.
func (h History) Holds(r Record) bool { return r.Commit != "" && h.Refs[r.Ref] == r.Commit }

// LastDrafted returns the newest record whose work reached the task's branch, or the zero Record.
func (h History) LastDrafted() Record {
	for _, r := range slices.Backward(h.Records) {
		if r.Branch != "" {
			return r
		}
	}
	return Record{}
}

// FactsAbout returns what the records say that bears on verifying a commit. For a commit that no run made, those are the
// files in which the work since the last draft had conflict markers, since a person may have built on that work.
func (h History) FactsAbout(commit string) work.Facts {
	var inherited work.Facts
	drafted := false
	for _, r := range slices.Backward(h.Records) {
		if r.Commit == commit && r.Commit != r.Base {
			return r.Facts
		}
		drafted = drafted || r.Branch != ""
		if !drafted {
			inherited.Conflicting = append(inherited.Conflicting, r.Conflicting...)
		}
	}
	return inherited
}

// Made reports whether a commit is one that Salvage made for this task and still keeps under a ref.
func (h History) Made(commit string) bool {
	return slices.Contains(slices.Collect(maps.Values(h.Refs)), commit)
}

// OwnIssue is the issue that Salvage opened for the task, or 0.
func (h History) OwnIssue() int {
	for _, r := range slices.Backward(h.Records) {
		if r.OwnIssue != 0 {
			return r.OwnIssue
		}
	}
	return 0
}

// FreeRun gives a name for this run that no earlier run of the task has. Two steps of a job share the runner's.
func (h History) FreeRun(run string) string {
	name := run
	for n := 2; len(h.RefsOf(name)) > 0; n++ {
		name = fmt.Sprintf("%s.%d", run, n)
	}
	return name
}

// RefsOf lists the refs that one run left.
func (h History) RefsOf(run string) []string {
	var refs []string
	for ref := range h.Refs {
		if strings.HasPrefix(ref, WorkRef(h.Slug, run, "")) || ref == RecordRef(h.Slug, run) {
			refs = append(refs, ref)
		}
	}
	slices.Sort(refs)
	return refs
}
