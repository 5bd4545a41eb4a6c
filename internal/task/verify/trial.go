package verify

import (
	"context"
	"slices"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/task/journal"
	"salvage/internal/task/testpaths"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// trial takes one commit to its evidence: it runs the passes that next asks for.
type trial struct {
	*Verifier
	Request
	workspace Tree
	// fresh is the latest fresh checkout. It stays until the next, for a pass that may use it again.
	fresh   *checkout
	changes *changes
	// unhide puts back the agent's ignored files, once a pass in the workspace has hidden them.
	unhide func() error
}

func (t *trial) checkBase(ctx context.Context) (work.Evidence, error) {
	// Another slot may have made it while this one waited.
	if p := t.known.recall(baseCheck, t.Task, t.Base); p != nil && t.Workspace.Slot.IsShared() {
		return p.Evidence, nil
	}
	p, err := t.run(ctx, baseCheck, t.Commit, t.Task.Policy.CleanVerify == work.On, nil)
	if err != nil {
		return work.Evidence{}, err
	}
	if len(p.Gates) == len(t.Task.Gates) {
		t.known.keep(baseCheck, t.Task, t.Base, p)
	}
	return p.Evidence, nil
}

func (t *trial) verifyWork(ctx context.Context) (_ work.Evidence, err error) {
	t.changes, err = t.readChanges(ctx, t.Request)
	// The gates may never run in the workspace, and its next step must find it on the commit all the same.
	if err == nil && t.Task.Policy.CleanVerify == work.Auto {
		err = t.workspace.ResetGitDir(ctx, t.Commit, t.Task.Branch())
	}
	if err != nil {
		return work.Evidence{}, err
	}
	f := facts{
		policy: t.Task.Policy, rewind: t.Rewind, earlierFiles: len(t.Workspace.EarlierFiles()) > 0,
		tests: t.changes.tests, passes: map[work.PassKind]*pass{},
	}
	if t.Task.Policy.BaseCheck != work.BaseOff {
		f.base = t.known.recall(baseCheck, t.Task, t.Base)
	}
	if p := t.known.recall(work.PassBaseFresh, t.Task, t.Base); p != nil {
		f.passes[work.PassBaseFresh] = p
	}
	for {
		kind, evidence := next(f)
		if kind == "" {
			return t.withWarnings(ctx, evidence, f.base)
		}
		f.passes[kind], err = t.get(ctx, kind, evidence.Fresh, f)
		if err != nil {
			return work.Evidence{}, err
		}
	}
}

// get gives a pass, from memory or by running it. One that only adds evidence is nil if there is no time for it.
// Fresh says in which kind of checkout the verdict so far was given.
func (t *trial) get(ctx context.Context, kind work.PassKind, fresh bool, f facts) (*pass, error) {
	commit, tree, err := t.commitFor(ctx, kind)
	if err != nil {
		return nil, err
	}
	if kind != work.PassProof && kind != work.PassProofAgain && kind != work.PassBaseTests {
		fresh = kind != work.PassWorkspace
	}
	note := func(skipped string) {
		decision := journal.Pass{Kind: kind, Commit: commit, Reason: render.WhyPass(kind), Skipped: skipped}
		_ = t.Journal(journal.Entry{Time: time.Now(), Task: t.Task.Name, Pass: &decision}) // the engine warns of that
	}
	first, known := kind == firstPass(f.policy), t.known.recall(kind, t.Task, tree)
	switch {
	case known != nil && known.Fresh == fresh && (fresh || len(t.Ignored) == 0):
		note("known")
		t.Console.Say("The gates have run on the same tree %s already.", render.Pass(kind))
		again := *known
		again.Commit = commit
		return &again, nil
	case !first && !t.hasTime(f):
		note("no-time")
		t.Console.Say("There is no time left to run the gates %s.", render.Pass(kind))
		return nil, nil
	case !first:
		t.Console.Say("Running the gates %s: %s.", render.Pass(kind), render.WhyPass(kind))
	}
	note("")
	p, err := t.run(ctx, kind, commit, fresh, f.passes[work.PassFresh])
	// The workspace may still give a verdict, or has given one.
	if err != nil && fresh && (!first || f.policy.CleanVerify == work.Auto) && ctx.Err() == nil {
		t.Console.Warn("The gates could not be run %s: %v", render.Pass(kind), err)
		return &pass{Evidence: work.Evidence{Verdict: work.CouldNotRun, Commit: commit, Detail: err.Error()}}, nil
	}
	switch {
	case err != nil:
		return nil, err
	case p.Verdict == work.Unverified || !p.SetupFailed() && len(p.Gates) < len(t.Task.Gates): // the deadline came
		if !first {
			return nil, nil
		}
	// Green is a word about one commit, and so is never taken from another.
	case commit != t.Commit || f.policy.CleanVerify == work.Auto && f.rank(p) == 0:
		t.known.keep(kind, t.Task, tree, p)
	}
	return p, nil
}

// hasTime reports whether one more pass, as long as the longest so far, would end in time.
func (t *trial) hasTime(f facts) bool {
	var longest time.Duration
	for _, p := range f.passes {
		if p != nil {
			longest = max(longest, p.took)
		}
	}
	return t.By.IsZero() || time.Until(t.By) > longest
}

// commitFor gives the commit that a pass is of, and the name under which the pass is remembered.
func (t *trial) commitFor(ctx context.Context, kind work.PassKind) (commit, tree string, err error) {
	parent, message, laidOver := t.Commit, "Put back the base's tests\n", t.changes.tests.files
	isProof := kind == work.PassProof || kind == work.PassProofAgain
	if kind == work.PassProof {
		laidOver = slices.Concat(laidOver, t.changes.tests.Support)
	}
	switch {
	case kind == work.PassBaseFresh || isProof && len(laidOver) == 0:
		return t.Base, t.Base, nil
	case kind == work.PassBaseTests:
		tree, err = t.changes.withBaseTests(ctx, t.Vault, t.Request)
	case isProof:
		parent, message = t.Base, "Lay the work's tests over the base\n"
		tree, err = t.Vault.Revert(ctx, t.Commit, t.Base, laidOver, nil)
	default:
		return t.Commit, t.Vault.Read().Resolve(ctx, t.Commit+"^{tree}"), nil
	}
	if err == nil {
		commit, err = t.Vault.Commit(ctx, tree, message, parent)
	}
	return commit, tree, err
}

// changes is how a commit differs from its base.
type changes struct {
	all []work.Change
	// hits are the changes to existing tests and their configuration.
	hits      []testpaths.Hit
	tests     testChanges
	addsTests bool
}

func (v *Verifier) readChanges(ctx context.Context, r Request) (*changes, error) {
	objects := v.Vault.Read()
	all, err := objects.Changes(ctx, r.Base, r.Commit)
	versions := func(path string) (before, after []byte) {
		return objects.File(ctx, r.Base, path), objects.File(ctx, r.Commit, path)
	}
	c := &changes{all: all, hits: testpaths.Changed(all, r.Task.Gates, v.TestPaths, versions)}
	c.tests = testChanges{existing: len(c.hits) > 0, inline: testpaths.AddedInline(all, versions)}
	c.addsTests = c.tests.inline || testpaths.Added(all, v.TestPaths)
	whole := map[string]bool{}
	for _, hit := range c.hits {
		whole[hit.Path], c.tests.mixed = hit.Base == nil, c.tests.mixed || hit.Base != nil
	}
	for _, change := range all {
		if whole[change.Path] || testpaths.IsTest(change.Path, v.TestPaths) {
			c.tests.files = append(c.tests.files, change.Path)
		}
	}
	c.tests.only = len(c.tests.files) == len(all)
	base := v.KnownBase(r.Task, r.Base)
	if r.Task.Policy.Prove && (len(c.tests.files) > 0 || base == nil || base.Verdict != work.Green) {
		inBase := func(dir string) bool { return objects.Resolve(ctx, r.Base+":"+dir) != "" }
		c.tests.Split = testpaths.Sort(all, c.tests.files, versions, inBase)
		c.tests.noSource = len(c.tests.files)+len(c.tests.Support) == len(all)
	}
	return c, err
}

// withBaseTests returns the work's tree with the base's versions of the tests that it changed.
func (c *changes) withBaseTests(ctx context.Context, v *vault.Vault, r Request) (string, error) {
	paths, contents := []string(nil), map[string][]byte{}
	for _, hit := range c.hits {
		paths = append(paths, hit.Path)
		if hit.Base != nil {
			contents[hit.Path] = hit.Base
		}
	}
	return v.Revert(ctx, r.Base, r.Commit, paths, contents)
}
