package publish_test

import (
	"errors"
	"slices"
	"testing"

	"salvage/internal/deliver/publish"
	"salvage/internal/git/vault"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

const ci, other = ".github/workflows/ci.yml", ".github/workflows/other.yml"

// startOn makes a new commit of a branch the job's base.
func (j *job) startOn(branch string, files hub.Files) {
	j.t.Helper()
	j.base = j.Commit(branch, files)
	must(j.t, j.vault.EnsureCommit(j.t.Context(), j.base, j.base, 1))
}

// carried gives the report of work as the publisher has carried it.
func (j *job) carried(p *publish.Publisher, r work.Report) work.Report {
	j.t.Helper()
	tree, carry, err := p.Carry(j.t.Context(), j.base, r.Work)
	must(j.t, err)
	r.Work, err = p.Commit(j.t.Context(), carry.Onto, "", tree, render.CommitWords{Task: r.Task})
	must(j.t, err)
	r.Base, r.Work.Carry, r.Carries = carry.Onto, carry, append(r.Carries, *carry)
	return r
}

func TestCarriedWorkIsTakenAndItsBundleOpensInAClone(t *testing.T) {
	for name, c := range map[string]struct {
		tips []hub.Files
		kind work.CarryKind
	}{
		"a workflow is deleted":      {[]hub.Files{{ci: hub.Deleted}}, work.OntoTip},
		"and the work conflicts":     {[]hub.Files{{ci: hub.Deleted, "a": "theirs\n"}}, work.OntoWorkflows},
		"it conflicts with two tips": {[]hub.Files{{ci: "2", "a": "theirs\n"}, {ci: "3"}}, work.OntoWorkflows},
		"only with the second":       {[]hub.Files{{ci: "2", "b": "b"}, {ci: "3", "a": "theirs\n"}}, work.OntoWorkflows},
		"only with the first":        {[]hub.Files{{ci: "2", "a": "theirs\n"}, {ci: "3", "a": "old\n"}}, work.OntoTip},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.startOn(hub.DefaultBranch, hub.Files{ci: "1", other: "1"})
			j.RefuseWorkflows()
			r, p := j.green("a"), j.publisher(work.Target{})
			for _, files := range c.tips {
				j.Commit(hub.DefaultBranch, files)
				if pushed := p.Preserve(t.Context(), r, "1", r.Base, r.Work.Commit); !pushed.Refused.OldBase {
					t.Fatalf("%+v", pushed)
				}
				r = j.carried(p, r)
			}
			r.Delivery, _ = p.Bundle(t.Context(), r, "1", r.Work.Commit)
			clone := repo.In(t, t.TempDir())
			clone.Git("clone", "-q", "file://"+j.Dir, ".")
			clone.Git("fetch", "-q", r.Delivery.Bundle, r.Delivery.BundleRef)

			pushed := p.Preserve(t.Context(), r, "1", r.Base, r.Work.Commit)
			if pushed.Err != nil || r.Work.Carry.Kind != c.kind || j.Git("diff", "--name-only", r.Base, pushed.Ref) != "a" {
				t.Errorf("%+v, with %+v", pushed, r.Work.Carry)
			}
		})
	}
}

func TestNothingIsCarriedWhereNoWorkflowHasChanged(t *testing.T) {
	j := newJob(t)
	j.Commit(hub.DefaultBranch, hub.Files{"b": "new\n"})
	_, _, err := j.publisher(work.Target{}).Carry(t.Context(), j.base, j.green("a").Work)
	if !errors.Is(err, publish.ErrNoNewerBase) {
		t.Errorf("the error is %v", err)
	}
}

func TestADraftsOwnWorkflowIsNeverReplacedOnItsBranch(t *testing.T) {
	j := newJob(t)
	j.Commit(hub.DefaultBranch, hub.Files{ci: "1"})
	j.startOn(branch, hub.Files{ci: "a person's"})
	j.Commit(hub.DefaultBranch, hub.Files{ci: "2"})
	p := j.publisher(work.Target{BranchHead: j.base})
	d, _ := p.Publish(t.Context(), j.carried(p, j.green("a")))
	if problems(d) != "unpublished!" || j.Tip(branch) != j.base {
		t.Errorf("%+v, with the branch at %s", d, j.Tip(branch))
	}
}

func TestTheOldHalfOfARefusedMoveStaysUnlessItsPlaceIsTaken(t *testing.T) {
	for name, others := range map[string][]string{"free": nil, "taken": {"ci/notes"}} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.startOn(hub.DefaultBranch, hub.Files{"ci": "new\n"})
			j.RefuseWorkflows()
			oid, err := j.vault.Store(t.Context(), []byte("notes\n"))
			must(t, err)
			r, entries := j.green(ci), map[string]vault.Entry{"ci": {}}
			for _, path := range others {
				entries[path] = vault.Entry{Mode: vault.Regular, OID: oid}
			}
			tree, err := j.vault.Patch(t.Context(), r.Work.Commit, entries)
			must(t, err)
			moved, err := j.vault.Commit(t.Context(), tree, "Move\n", j.base)
			must(t, err)
			refused := j.publisher(work.Target{}).Preserve(t.Context(), r, "1", j.base, moved).Refused.Files
			if stays := slices.Contains(refused, work.LeftOut{Path: "ci", Reason: work.LeftWorkflow}); stays != (others == nil) {
				t.Errorf("%v are refused", refused)
			}
		})
	}
}
