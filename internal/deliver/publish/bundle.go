package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/text/logs"
	"salvage/internal/work"
)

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
