package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/machine/sandbox"
	"salvage/internal/text/redact"
	"salvage/internal/text/spell"
	"salvage/internal/work/fault"
)

// How much copy_files may name. It is for settings, and each checkout gets all of it.
const (
	maxCopies     = 1000
	maxCopiedSize = 64 << 20
)

// readExtras reads the user's tags and copy_files, before an agent can change them. It returns the files' secrets.
func (w *Workspace) readExtras(ctx context.Context) (secrets []string, err error) {
	w.extras.Tags, _ = w.Git.Tags(ctx, w.Source) // a rescue must go on whatever state the repository is in
	if len(w.Options.CopyFiles) == 0 {
		return nil, nil
	}
	root, err := os.OpenRoot(w.Source.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files := root.FS()
	if !w.OwnsCheckout { // on a laptop, a link that leads out of the checkout is the user's own
		files = os.DirFS(w.Source.Root)
	}
	tracked, _ := w.Git.List(ctx, w.Source, vault.TrackedFiles) // a copy never replaces a commit's file in any case
	w.extras.Files, err = readCopies(files, w.Options.CopyFiles, pathset.From(tracked))
	if err != nil {
		return nil, fault.Refuse("%s: %v", w.Options.Spell("copy_files"), err)
	}
	if len(w.extras.Files) == 0 {
		w.Console.Say("%s matches no untracked file here, so none is copied.", w.Options.Spell("copy_files"))
	}
	for _, file := range w.extras.Files {
		// Whatever its name, such a file holds local settings, or one bare key.
		text := strings.TrimSpace(string(file.Content))
		if !strings.ContainsRune(text, 0) {
			secrets = append(secrets, redact.FromFile(".env", text)...)
		}
		if !strings.ContainsAny(text, "\n \x00") {
			secrets = append(secrets, redact.FromLine(text, 1)...)
		}
	}
	return secrets, nil
}

func readCopies(files fs.FS, globs []string, tracked map[string]bool) (map[string]worktree.Copy, error) {
	copies, room := map[string]worktree.Copy{}, int64(maxCopiedSize)
	add := func(name string, _ fs.DirEntry) error {
		info, err := fs.Stat(files, name)
		_, isRead := copies[name]
		if isRead || tracked[name] || err != nil || !info.Mode().IsRegular() || strings.Contains("/"+name+"/", "/.git/") {
			return nil
		}
		room -= info.Size()
		if room < 0 || len(copies) == maxCopies {
			return fmt.Errorf("with %s it names over %d files or %d MiB; name fewer, and have setup make the rest",
				name, maxCopies, maxCopiedSize>>20)
		}
		file := worktree.Copy{Mode: vault.Regular}
		if info.Mode()&0o100 != 0 {
			file.Mode = vault.Executable
		}
		file.Content, err = fs.ReadFile(files, name)
		copies[name] = file
		return err
	}
	for _, glob := range globs {
		for _, pattern := range []string{path.Clean(glob), path.Join(glob, "**")} {
			if err := doublestar.GlobWalk(files, pattern, add, doublestar.WithNoFollow()); err != nil {
				return nil, err
			}
		}
	}
	return copies, nil
}

// create makes a checkout with the user's extras. The lender may be nil.
func (w *Workspace) create(
	ctx context.Context, c worktree.Config, commit, branch string, lender *worktree.Checkout, links ...string,
) (*worktree.CheckedOut, error) {
	c.Extras = w.extras
	// Once an agent has worked in the user's checkout, only its worktree knows which submodules were there before.
	c.Extras.Submodules = !w.InPlace() || lender == nil
	tree, err := worktree.Create(ctx, c, commit, branch, lender, links...)
	if err != nil || c.Throwaway {
		return tree, err
	}
	w.throwaways.Store(tree.Dir(), sandbox.Checkout{Borrows: tree.Borrowed()})
	if empty := tree.NotLent(); len(empty) > 0 {
		w.Console.Warn("These submodules stay empty, since your checkout lacks their recorded commits or they need a "+
			"filter such as LFS: %s. Run `git submodule update` there, or in `setup`.", spell.Few(empty))
	}
	return tree, nil
}

// localSettings matches the files that tools read by themselves, so that a failure does not name them.
var localSettings = regexp.MustCompile(`(^|/)(\.env(\.(local|test|development))*|\.dev\.vars|local\.properties)$`)

// Lacks returns a clause on the ignored files of the user's that a failure in another checkout may come from, or "".
func (w *Workspace) Lacks(ctx context.Context, dir, failure string) string {
	if w.InPlace() {
		return ""
	}
	ignored, _ := w.Git.List(ctx, w.Source, vault.IgnoredFiles) // without the list there is only no hint
	likely := slices.DeleteFunc(ignored, func(name string) bool {
		isNamed := !strings.HasSuffix(name, "/") && strings.Contains(failure, path.Base(name))
		return !isNamed && !localSettings.MatchString(name) || confined.Exists(filepath.Join(dir, name))
	})
	if len(likely) == 0 {
		return ""
	}
	return fmt.Sprintf("it may need %s, which git ignores and only your checkout has; `copy_files: %s` copies that",
		spell.Few(likely), likely[0])
}
