package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"salvage/internal/config"
	"salvage/internal/git/vault"
)

// Repository is where versions of the file are kept.
type Repository struct {
	Git   vault.Git
	Vault *vault.Vault
	// Tips gives the commit of each branch of the remote. It is nil if the remote could not be read.
	Tips map[string]string
	// DefaultBranch is empty if the event does not say.
	DefaultBranch string
	// Dir is the real directory that the run was started in.
	Dir string
}

// FromDefaultBranch reads the file for the action, never from what is checked out: that may be a pull request's, or
// an agent's. A rescue reads it as it was when the other tool began, unless that, too, may be such a version.
func (r Run) FromDefaultBranch(ctx context.Context, repo Repository) (Text, error) {
	path, inside := r.pathIn(repo)
	switch {
	case r.off():
		return Text{}, nil
	case !inside:
		return Text{}, refuse("config: %q is not in the repository, and the action reads it from the default branch; "+
			"write its path from the root, like %s", r.Options.Config, config.DefaultFile)
	}
	commit, where, err := r.trustedCommit(ctx, repo)
	if err != nil {
		return Text{}, Error{fmt.Errorf("look for %s on the default branch: %w", path, err)}
	}
	t, err := r.read(ctx, repo, commit, path, where)
	if r.Options.Config != "" && t.Path == "" && err == nil {
		err = refuse("config: there is no file %q %s; check the spelling, and commit it there", path, where)
	}
	return t, err
}

// FromSince reads the file for a rescue on the command line, as it was when the other tool began. Only a file that the
// user names, and that was in no commit then, is read from the disk.
func (r Run) FromSince(ctx context.Context, repo Repository) (t Text, err error) {
	path, inside := r.pathIn(repo)
	if r.off() || !inside {
		return r.FromDisk(repo.Dir)
	}
	// The rescue itself refuses a commit that there is not.
	if commit := repo.resolve(ctx, cmp.Or(r.Options.Since, "HEAD")); commit != "" {
		t, err = r.read(ctx, repo, commit, path, fmt.Sprintf("in %.7s, where the work began", commit))
	}
	if r.Options.Config != "" && t.Path == "" && err == nil {
		return r.FromDisk(repo.Dir)
	}
	return t, err
}

// pathIn gives the file's path from the repository's root.
func (r Run) pathIn(repo Repository) (path string, inside bool) {
	if r.Options.Config == "" {
		return config.DefaultFile, true
	}
	file := absolute(repo.Dir, r.Options.Config)
	// Links in the worktree are the agent's to change, so they are followed only on the way to it.
	for _, root := range []string{repo.Vault.Source().Root, Root(filepath.Dir(file))} {
		target, _ := filepath.EvalSymlinks(root) // if it is gone, it is not the root
		if path, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(path) && target == repo.Vault.Source().Root {
			return filepath.ToSlash(path), true
		}
	}
	return "", false
}

// read gives the zero Text if the commit has no such file.
func (r Run) read(ctx context.Context, repo Repository, commit, path, where string) (Text, error) {
	content, err := repo.Vault.Read().FileStart(ctx, commit, path, config.MaxFileSize+1)
	switch root := repo.Vault.Source().Root; {
	case err == nil:
		return Text{path, content}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return Text{}, refuse("the configuration %s cannot be read: %w", where, err)
	case r.Options.Config != "":
	case exists(filepath.Join(root, path)):
		r.Console.Warn("%s is not read, since it is not %s. Commit it there first.", path, where)
	default:
		r.warnOfSpelling(root)
	}
	return Text{}, nil
}

// trustedCommit gives a commit that the vault has, and says where that is.
func (r Run) trustedCommit(ctx context.Context, repo Repository) (commit, where string, err error) {
	since := ""
	if r.Command == "rescue" {
		since = repo.resolve(ctx, cmp.Or(r.Options.Since, r.Event.SHA, "HEAD"))
	}
	began := fmt.Sprintf("in %.7s, where the work began", since)
	// The workflow itself comes from the event's commit.
	if since != "" && since == r.Event.SHA && !r.Event.AboutPull() {
		return since, began, nil
	}
	commit, err = r.defaultCommit(ctx, repo)
	if err == nil && since != "" && repo.leadsTo(ctx, since, commit) {
		return since, began, nil
	}
	return commit, "on the default branch", err
}

// defaultCommit prefers the event's commit to a newer one, since the tasks and the base are the event's too.
func (r Run) defaultCommit(ctx context.Context, repo Repository) (string, error) {
	commit := repo.Tips[repo.DefaultBranch]
	if e := r.Event; e.OnBranch && (e.Branch == repo.DefaultBranch || e.Name == "schedule") {
		commit = e.SHA
	}
	switch {
	case commit == "" && repo.Tips == nil: // a rescue must not wait for it a second time
		return "", errors.New("the remote cannot be read")
	case commit == "":
		return repo.Vault.Fetch(ctx, "HEAD", 1)
	}
	return commit, repo.Vault.EnsureCommit(ctx, commit, commit, 1)
}

// resolve gives the commit that a name means in the checkout or else on the remote, or "".
func (repo Repository) resolve(ctx context.Context, name string) string {
	source := repo.Vault.Source()
	commit, err := repo.Git.Resolve(ctx, source, name)
	if err != nil || source.GitDir == "" {
		commit, _ = repo.Vault.Fetch(ctx, name, 1)
	}
	return commit
}

func (repo Repository) leadsTo(ctx context.Context, older, newer string) bool {
	if repo.Vault.Read().IsAncestor(ctx, older, newer) {
		return true
	}
	fork, _ := repo.Vault.FetchForkPoint(ctx, older, newer) // it fails for a commit that was never pushed
	return fork == older
}
