package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
	read       time.Time
	tasks      map[string]*History
	// verdicts holds what `/salvage verify` last found, by its ref.
	verdicts map[string]Verdict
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
	// Now is when it was read.
	Now time.Time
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
	x := &Index{
		Branches: map[string]string{}, Refs: slices.Sorted(maps.Keys(refs)), read: time.Now(),
		tasks: map[string]*History{}, verdicts: map[string]Verdict{},
	}
	withMessage := map[string]string{}
	for ref, commit := range refs {
		if x.addRef(ref, commit) {
			withMessage[ref] = commit
		}
	}
	messages, err := v.Messages(ctx, withMessage)
	if err != nil {
		return nil, err
	}
	for _, ref := range slices.Sorted(maps.Keys(messages)) {
		if strings.HasPrefix(ref, verdictRefs) {
			x.verdicts[ref] = parseVerdict(messages[ref])
		} else if err := x.addRecord(ref, messages[ref]); err != nil {
			x.Unreadable = append(x.Unreadable, fmt.Sprintf("%s: %v", ref, err))
		}
	}
	for _, past := range x.tasks {
		slices.SortStableFunc(past.Records, func(a, b Record) int { return a.Time.Compare(b.Time) })
		upgradeUpstreams(past.Records)
	}
	return x, nil
}

// addRef notes a ref, and reports whether it is a record or a verdict, whose commit message has to be read.
func (x *Index) addRef(ref, commit string) bool {
	if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
		x.Branches[branch] = commit
		return false
	}
	if strings.HasPrefix(ref, verdictRefs) {
		return true
	}
	name, isOurs := strings.CutPrefix(ref, work.RefPrefix)
	slug, rest, isOfTask := strings.Cut(name, "/")
	if !isOurs || !isOfTask {
		return false
	}
	if x.tasks[slug] == nil {
		x.tasks[slug] = &History{Slug: slug, Refs: map[string]string{}}
	}
	x.tasks[slug].Refs[ref] = commit
	return strings.HasPrefix(rest, "records/")
}

func (x *Index) addRecord(ref, message string) error {
	record, err := ParseRecord(message)
	switch {
	case err != nil:
		return err
	case RecordRef(record.Task, record.Run) != ref:
		return errors.New("it is the record of another task or run")
	case strings.Trim(record.shas(), "0123456789abcdef") != "":
		return errors.New("its base or commit is no sha")
	}
	past := x.tasks[work.Slug(record.Task)]
	past.Records = append(past.Records, record)
	return nil
}

// Reload reads the index again, for all who hold it.
func (x *Index) Reload(ctx context.Context, v Remote) error {
	now, err := Load(ctx, v)
	if err == nil {
		*x = *now
	}
	return err
}

// Replace notes that a record has been rewritten on the remote, as this commit.
func (x *Index) Replace(record Record, commit string) {
	past := x.tasks[work.Slug(record.Task)]
	past.Records = slices.Clone(past.Records)
	past.Records[slices.IndexFunc(past.Records, func(r Record) bool { return r.Run == record.Run })] = record
	past.Refs[RecordRef(record.Task, record.Run)] = commit
}

// RootOf returns the user's branch that a task's work is meant for, at the foot of its stack, or "".
func (x *Index) RootOf(task string) string {
	for seen := map[string]bool{}; !seen[task]; {
		seen[task] = true
		branch := x.Of(task).Last().BaseBranch
		parent, stacked := strings.CutPrefix(branch, work.BranchPrefix)
		if stacked {
			task = parent
		} else if branch != "HEAD" {
			return branch
		}
	}
	return ""
}

// Of gives the history of the task with this name or slug, which may be empty.
func (x *Index) Of(task string) History {
	h := History{Slug: work.Slug(task)}
	if known := x.tasks[h.Slug]; known != nil {
		h = *known
	}
	h.BranchHead, h.Now = x.Branches[work.BranchPrefix+h.Slug], x.read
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

// FactsAbout returns what the records say that bears on verifying a commit. For a commit that no run made, those are
// the files in which the work since the last draft had conflict markers, since a person may have built on that work.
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

// Parcels lists the handoffs that the task's runs came in, also those whose records a discard has deleted.
func (h History) Parcels() (ids []string) {
	for _, r := range h.Records {
		ids = append(append(ids, r.DiscardedParcels...), r.Parcel)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// Discarded reports whether a person has discarded the work of a parcel.
func (h History) Discarded(parcel string) bool {
	return slices.ContainsFunc(h.Records, func(r Record) bool { return slices.Contains(r.DiscardedParcels, parcel) })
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
