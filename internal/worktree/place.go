package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"

	"salvage/internal/vault"
)

// gitSettings is how the worktree's repository was set up at some moment.
type gitSettings struct {
	// files holds those of settingsFiles that existed, and hooks the names of the hooks.
	files map[string][]byte
	hooks []string
}

// settingsFiles decide what git in the worktree sees and runs.
var settingsFiles = []string{"config", "config.worktree", "info/exclude", "info/attributes", "info/sparse-checkout"}

// leftovers are locks, operations that stopped halfway, and what makes git see other objects than it is asked for.
var leftovers = []string{
	"index.lock", "HEAD.lock", "config.lock", "packed-refs.lock", "shallow.lock", "commondir", "logs/HEAD", "refs/replace", "info/grafts",
	"MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply", "sequencer",
}

// named gives an agent that commits a name, since a runner has none. The repository's own comes later and wins.
func named(config []byte) []byte {
	return append(vault.ConfigFile([][2]string{{"user.name", "Agent"}, {"user.email", "agent@localhost"}}), config...)
}

// gitSettings reads the settings as they are now. The given configuration stands in for one that is gone.
func (t *Tree) gitSettings(config []byte) gitSettings {
	s := gitSettings{files: map[string][]byte{"config": config}}
	for _, name := range settingsFiles {
		if text := t.gitFile(name); text != nil {
			s.files[name] = text
		}
	}
	if root, err := os.OpenRoot(t.Dir); err == nil {
		defer root.Close()
		s.hooks = namesIn(root, ".git/hooks")
	}
	return s
}

func (t *Tree) adoptedSettings() gitSettings {
	s := t.gitSettings(t.Vault.CheckoutConfig())
	if t.Vault.Source().GitDir == "" { // git could not use the repository
		s.files = map[string][]byte{"config": t.Vault.CheckoutConfig()}
	}
	s.files["config"] = named(s.files["config"])
	return s
}

// Place puts the worktree's repository on a branch at a commit, whatever state the agent left it in.
// It changes no file outside `.git`.
func (t *Tree) Place(ctx context.Context, commit, branch string) error {
	root, leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	to, err := t.target(ctx, t.baseline, commit)
	if err != nil {
		return err
	}
	return t.place(root, to, branch, t.index(to, t.seen, false))
}

// index describes a target's commit to git. For each file that is known to be as a checkout writes it, it has the stat
// data, so that `git status` is quick and clean. With synced, the listing is of a disk that was brought to the target.
func (t *Tree) index(to target, disk *listing, synced bool) []byte {
	names := slices.Clone(to.layout.names)
	for name := range to.changed {
		if _, tracked := to.layout.Tracked[name]; !tracked {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	index := t.Vault.NewIndexFile(len(names))
	for _, name := range names {
		entry, changed := to.changed[name]
		if !changed {
			entry = to.layout.Tracked[name]
		}
		f, present := disk.Files[name]
		_, skipped := to.layout.skipped[name]
		switch {
		case entry.Mode == vault.Absent:
		case f.is(entry) || present && synced && (changed || !to.layout.altered[name]):
			index.Add(name, entry, f.Stamp.Stat, false)
		default:
			index.Add(name, entry, vault.Stat{}, skipped && !present && !changed)
		}
	}
	return index.Bytes()
}

func (t *Tree) place(root *os.Root, to target, branch string, index []byte) error {
	if err := errors.Join(makeDirs(root, ".git/refs/heads", t.own), makeDirs(root, ".git/objects/pack", t.own)); err != nil {
		return err
	}
	gitDir, err := root.OpenRoot(".git")
	if err != nil {
		return err
	}
	defer gitDir.Close()
	// Another user cannot change a file that is linked to the vault's. Salvage's own user could.
	made, err := t.Vault.ShareObjects(gitDir, t.Owner != nil)
	for _, dir := range made {
		err = errors.Join(err, t.own(gitDir, dir))
	}
	ref, settings := "refs/heads/"+branch, to.layout.git
	unwanted := slices.Concat(leftovers, []string{ref + ".lock"})
	for _, hook := range namesIn(gitDir, "hooks") {
		if info, err := gitDir.Lstat("hooks"); err == nil && info.IsDir() && !slices.Contains(settings.hooks, hook) {
			unwanted = append(unwanted, "hooks/"+hook)
		}
	}
	files := map[string][]byte{"index": index, ref: []byte(to.commit + "\n"), "HEAD": []byte("ref: " + ref + "\n")}
	for _, name := range settingsFiles {
		if text, wanted := settings.files[name]; wanted {
			files[name] = text
		} else {
			unwanted = append(unwanted, name)
		}
	}
	for _, name := range unwanted {
		_ = removeAll(gitDir, name) // fails only under a parent that is no directory, where there is nothing to remove
	}
	for name, content := range files {
		err = errors.Join(err, create(gitDir, name, vault.Regular, bytes.NewReader(content), t.own))
	}
	t.placed.commit, t.placed.branch = to.commit, branch
	return err
}

// namesIn lists a directory. What is no directory or cannot be read has no names.
func namesIn(root *os.Root, dir string) []string {
	handle, err := openDir(root, dir)
	if err != nil {
		return nil
	}
	defer handle.Close()
	names, _ := handle.Readdirnames(-1)
	return names
}
