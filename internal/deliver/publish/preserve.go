package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/git/vault"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Preserved is what came of a push to one of a run's refs.
type Preserved struct {
	// Ref is empty if the push failed. Problem and Err then say why, and Refused what can be done about it.
	Ref     string
	Problem work.Problem
	Err     error
	Refused Refusal
}

// Preserve pushes a commit on a base to one of this run's refs, with a record of the task as the report has it.
func (p *Publisher) Preserve(ctx context.Context, r work.Report, label, base, commit string) Preserved {
	if p.lostBase(ctx, r, base) {
		return p.carryFirst()
	}
	r, ref := redact.Fields(p.Secrets, r), ""
	err := p.pushOwn(ctx, func() (map[string]string, error) {
		ref = history.WorkRef(r.Task.Name, p.target.Run, label)
		if r.Work.Commit == commit {
			r.Ref = ref
		}
		refs, err := p.record(ctx, r, false)
		refs[ref] = commit
		return refs, err
	})
	if p.pushed[ref] == commit {
		return Preserved{Ref: ref}
	}
	if vault.CauseOf(err) == vault.RefusedShallow { // even work that can get no draft must be carried then
		p.rewrittenTip = p.Vault.TipWithout(ctx, p.target.BaseBranch, base)
	}
	if p.rewrittenTip != "" {
		return p.carryFirst()
	}
	problem := p.pushProblem(work.ProblemUnpreserved, "The work could not be pushed to its ref", err)
	return Preserved{Problem: problem, Err: err, Refused: p.refusal(ctx, err, base, commit)}
}

// record makes the commit of a report's record, and gives it by its ref. The last one follows the verdict.
func (p *Publisher) record(ctx context.Context, r work.Report, last bool) (map[string]string, error) {
	r.Delivery.Issue = cmp.Or(r.Delivery.Issue, p.target.OwnIssue)
	record := history.NewRecord(r, p.target.Run, time.Now())
	record.RunURL, record.Parcel = p.RunURL, p.target.Parcel
	record.Delivered = last && record.Parcel != "" && !slices.ContainsFunc(r.Delivery.Problems, work.Problem.MayPass)
	record.ByHand = r.Ending == work.Cancelled && p.ByHand != nil && p.ByHand()
	commit, err := p.Vault.EmptyCommit(ctx, record.Message())
	return map[string]string{history.RecordRef(r.Task.Name, p.target.Run): commit}, err
}

// push moves refs, and after a failure looks where they are. A push whose answer was lost may have taken effect, and
// one that lost a close race is refused in words that do not say so.
func (p *Publisher) push(ctx context.Context, updates ...vault.Update) (map[string]bool, error) {
	done, err := p.Vault.Push(ctx, updates...)
	failure, ok := errors.AsType[*vault.PushError](err)
	if !ok || len(failure.Moved) > 0 {
		return done, err
	}
	refs := make([]string, len(updates))
	for i, update := range updates {
		refs[i] = update.Ref
	}
	now, lookErr := p.Vault.RemoteRefs(ctx, refs...)
	if lookErr != nil {
		return done, err
	}
	err = nil
	for _, update := range updates {
		done[update.Ref] = now[update.Ref] == update.New
		if done[update.Ref] {
			continue
		}
		err = failure
		if now[update.Ref] != update.Old {
			failure.Moved = append(failure.Moved, update.Ref)
		}
	}
	return done, err
}

// pushOwn pushes refs that bear this run's name. One that is not where this process left it was moved either by
// this run itself, in a push whose answer was lost, or by another run of the same name, which then keeps the name.
func (p *Publisher) pushOwn(ctx context.Context, refs func() (map[string]string, error)) error {
	for tries := 1; ; tries++ {
		wanted, err := refs()
		if err != nil {
			return err
		}
		var updates []vault.Update
		for ref, commit := range wanted {
			updates = append(updates, vault.Update{Ref: ref, Old: p.pushed[ref], New: commit})
		}
		done, err := p.push(ctx, updates...)
		for ref, commit := range wanted {
			if done[ref] {
				p.pushed[ref] = commit
			}
		}
		failure, ok := errors.AsType[*vault.PushError](err)
		if !ok || len(failure.Moved) == 0 || tries == 3 {
			return err
		}
		now, lookErr := p.Vault.RemoteRefs(ctx, failure.Moved...)
		if lookErr != nil {
			return err
		}
		for _, ref := range failure.Moved {
			p.pushed[ref] = now[ref]
		}
		if slices.ContainsFunc(failure.Moved, func(ref string) bool {
			return now[ref] != "" && p.Vault.Read().Resolve(ctx, now[ref]+"^{commit}") == ""
		}) {
			p.target.Run += "." + strings.ToLower(rand.Text()[:4])
		}
	}
}

// Artifacts is the host's store of files that belong to a run.
type Artifacts interface {
	// Shown turns a path into the one that people are told.
	Shown(path string) string
	// Upload gives the file's address, or errors.ErrUnsupported where there is no such store.
	Upload(ctx context.Context, name, path string) (url string, err error)
}

// Bundle adds a commit to the task's bundle, and uploads the bundle where it can. It reports whether the commit has
// left the machine.
func (p *Publisher) Bundle(ctx context.Context, r work.Report, label, commit string) (work.Delivery, bool) {
	d, slug := r.Delivery, work.Slug(r.Task.Name)
	ref := history.WorkRef(slug, p.target.Run, label)
	refs := map[string]string{}
	maps.Copy(refs, d.Bundled)
	refs[ref] = commit
	file := p.bundleFile(r.Task)
	// A clone has the first base and each tip, but no base that Salvage made.
	base, tips := r.Base, []string(nil)
	for _, carry := range r.Carries {
		base, tips = carry.From, append(tips, carry.Tip)
	}
	if base == r.Parent.Joined { // no clone has that commit
		base = r.Parent.Head
	}
	objects, err := p.Vault.LFS().Commit(ctx, commit)
	if objects != "" {
		refs[ref+work.LFSSuffix] = objects
	}
	if err := cmp.Or(err, p.Vault.Bundle(ctx, file, base, refs, tips...)); err != nil {
		return d.With(work.Problem{
			Kind:   work.ProblemBundle,
			What:   "The bundle could not be written: " + logs.Brief(p.Secrets, err.Error(), longestCause),
			Remedy: "The work is still in the worktree. Free disk space, and copy it from there.", Fatal: true,
		}), false
	}
	d.Bundle, d.BundleRef, d.Bundled = p.Artifacts.Shown(file), ref, refs
	d.Artifact, d.ArtifactURL, d.BundleHasLFS = "", "", false
	// An artifact's name can be used only once in a run.
	name := fmt.Sprintf("salvage-%s-%s-%s", slug, p.target.Run, strings.ToLower(rand.Text()[:4]))
	url, err := p.Artifacts.Upload(ctx, name, file)
	if errors.Is(err, errors.ErrUnsupported) {
		return d, false
	}
	if err != nil {
		return d.With(work.Problem{
			Kind:   work.ProblemBundle,
			What:   "The bundle could not be uploaded: " + logs.Brief(p.Secrets, err.Error(), longestCause),
			Remedy: "Upload the file that the step's `bundle` output names in a later step with `if: always()`.",
		}), false
	}
	d.Artifact, d.ArtifactURL = name, url
	return d, true
}

func (c Config) bundleFile(task work.Task) string {
	return filepath.Join(c.BundleDir, work.Slug(task.Name)+".bundle")
}
