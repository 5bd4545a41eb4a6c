package vault

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// User is a person's own repository, as their own git sees it: with their settings and filters, but never their hooks.
// It is for the command line, where no agent has had that repository.
type User struct {
	vault   *Vault
	environ []string
}

// User gives the repository that the vault was made from.
func (v *Vault) User(environ []string) User {
	elsewhere := []string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"}
	environ = slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(elsewhere, name)
	})
	return User{v, append(environ, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")}
}

func (u User) run(ctx context.Context, c call) (string, error) {
	if c.dir == "" {
		c.dir = u.vault.source.Root
	}
	c.env = slices.Concat(u.environ, c.env)
	c.config = append(c.config, [][2]string{
		{"core.hooksPath", os.DevNull}, {"core.fsmonitor", "false"}, {"maintenance.auto", "false"},
	}...)
	out, err := u.vault.git.run(ctx, c)
	return strings.TrimSuffix(out, "\n"), err
}

// OwnBranch is a branch of the user's repository at one moment.
type OwnBranch struct {
	Branch
	// Checkout is the worktree that has it checked out, or "".
	Checkout string
	// Busy names the git command that has begun on it and has not ended, or is "".
	Busy string
}

// Look finds where a branch is now, and gives the vault its commits. It has no tip if there is no such branch.
func (u User) Look(ctx context.Context, name string) (OwnBranch, error) {
	b, ref := OwnBranch{Branch: Branch{Name: name}}, "refs/heads/"+name
	const format = "--format=%(refname)%00%(objectname)%00%(worktreepath)"
	out, err := u.run(ctx, call{args: []string{"for-each-ref", "--count=1", format, ref}})
	fields := strings.Split(out, "\x00")
	if err != nil || fields[0] != ref {
		return b, err
	}
	b.Tip, b.Checkout = fields[1], fields[2]
	if _, gone := os.Stat(b.Checkout); gone != nil {
		b.Checkout = ""
	}
	b.Busy, err = u.busy(ctx, b)
	if err != nil || u.vault.Read().Resolve(ctx, b.Tip+"^{commit}") != "" {
		return b, err
	}
	return b, u.vault.adopt(u.vault.source.CommonDir)
}

func (u User) busy(ctx context.Context, b OwnBranch) (string, error) {
	// A branch that is being rebased is checked out nowhere.
	common := os.DirFS(u.vault.source.CommonDir)
	if rebasing(common, "rebase-*/head-name", b.Name) || rebasing(common, "worktrees/*/rebase-*/head-name", b.Name) {
		return "rebase", nil
	} else if b.Checkout == "" {
		return "", nil
	}
	gitDir, err := u.run(ctx, call{args: []string{"rev-parse", "--absolute-git-dir"}, dir: b.Checkout})
	for file, command := range map[string]string{
		"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert", "rebase-apply": "am",
	} {
		if _, absent := os.Stat(filepath.Join(gitDir, file)); absent == nil {
			return command, err
		}
	}
	return "", err
}

func rebasing(gitDir fs.FS, pattern, branch string) bool {
	files, _ := fs.Glob(gitDir, pattern) // it fails only for a bad pattern
	return slices.ContainsFunc(files, func(file string) bool {
		text, _ := fs.ReadFile(gitDir, file) // the rebase may just have ended
		return strings.TrimSpace(string(text)) == "refs/heads/"+branch
	})
}

// Edits is how a checkout differs from its HEAD. An untracked directory's path ends in a slash.
type Edits struct{ Tracked, Unmerged, Untracked []string }

// Edits looks at a checkout, and writes nothing there.
func (u User) Edits(ctx context.Context, checkout string) (e Edits, err error) {
	args := []string{"status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=untracked"}
	out, err := u.run(ctx, call{args: args, dir: checkout})
	for _, row := range nulFields(out) {
		switch state, path := row[:2], row[3:]; {
		case state == "??":
			e.Untracked = append(e.Untracked, path)
		case state == "AA", state == "DD", strings.Contains(state, "U"):
			e.Unmerged = append(e.Unmerged, path)
		default:
			e.Tracked = append(e.Tracked, path)
		}
	}
	return e, err
}

// Commit makes a commit in the vault whose committer is the user, if git knows who that is.
func (u User) Commit(ctx context.Context, tree, message, parent string) (string, error) {
	c := call{args: []string{"commit-tree", tree, "-p", parent}, stdin: strings.NewReader(message)}
	ident, _ := u.run(ctx, call{args: []string{"var", "GIT_COMMITTER_IDENT"}}) // without one, it is Salvage
	if name, rest, known := strings.Cut(ident, " <"); known {
		email, _, _ := strings.Cut(rest, ">")
		c.env = []string{"GIT_COMMITTER_NAME=" + name, "GIT_COMMITTER_EMAIL=" + email}
	}
	return u.vault.line(ctx, c)
}
