package workdir

import (
	"bytes"
	"errors"
	"os"
	"slices"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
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
	"index.lock", "HEAD.lock", "config.lock", "packed-refs.lock", "shallow.lock",
	"commondir", "logs/HEAD", "refs/replace", "info/grafts",
	"MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "BISECT_LOG",
	"rebase-merge", "rebase-apply", "sequencer",
}

// named gives an agent that commits a name, since a runner has none. The repository's own comes later and wins.
func named(config []byte) []byte {
	return append(vault.ConfigFile([][2]string{{"user.name", "Agent"}, {"user.email", "agent@localhost"}}), config...)
}

// gitSettings reads the settings as they are now. The given configuration stands in for one that is gone.
func (w *Dir) gitSettings(root *os.Root, config []byte) gitSettings {
	s := gitSettings{files: map[string][]byte{"config": config}, hooks: confined.Names(root, ".git/hooks")}
	for _, name := range settingsFiles {
		if text := w.Repo(".git").File(".git", name); text != nil {
			s.files[name] = text
		}
	}
	return s
}

// ResetGitDir puts the worktree's repository at a target's commit and branch, whatever state the agent left it in.
func (w *Dir) ResetGitDir(root *os.Root, to Target) error {
	return w.resetGitDir(root, to, w.index(to, w.Scanner.Latest, false))
}

// index describes a target's commit to git. For each file that is known to be as a checkout writes it, it has the stat
// data, so that `git status` is quick and clean. With synced, the scan is of a disk that was brought to the target.
func (w *Dir) index(to Target, disk *scan.Result, synced bool) []byte {
	names := slices.Clone(to.base.names)
	for name := range to.changed {
		if !to.base.Tracks(name) {
			names = append(names, name)
		}
	}
	if len(names) > len(to.base.names) {
		slices.Sort(names)
	}
	index := w.Vault.NewIndexFile(len(names))
	for _, name := range names {
		_, changed := to.changed[name]
		f, present := disk.Files[name]
		_, skipped := to.base.skipped[name]
		switch entry := to.entry(name); {
		case entry.Mode == vault.Absent:
		case f.Is(entry) || present && synced && (changed || !to.base.altered[name]):
			index.Add(name, entry, f.Stamp.Stat, false)
		default:
			index.Add(name, entry, vault.Stat{}, skipped && !present && !changed)
		}
	}
	return index.Bytes()
}

func (w *Dir) resetGitDir(root *os.Root, to Target, index []byte) error {
	err := errors.Join(confined.MakeDirs(root, ".git/refs/heads", w.Own),
		confined.MakeDirs(root, ".git/objects/pack", w.Own))
	if err != nil {
		return err
	}
	gitDir, err := root.OpenRoot(".git")
	if err != nil {
		return err
	}
	defer gitDir.Close()
	// Another user cannot change a file that is linked to the vault's. Salvage's own user could.
	made, err := w.Vault.ShareObjects(gitDir, w.Owner != nil)
	for _, dir := range made {
		err = errors.Join(err, w.Own(gitDir, dir))
	}
	ref, settings := "refs/heads/"+to.Branch, to.base.git
	unwanted := slices.Concat(leftovers, []string{ref + ".lock"})
	for _, hook := range confined.Names(gitDir, "hooks") {
		if info, err := gitDir.Lstat("hooks"); err == nil && info.IsDir() && !slices.Contains(settings.hooks, hook) {
			unwanted = append(unwanted, "hooks/"+hook)
		}
	}
	files := map[string][]byte{"index": index, ref: []byte(to.Commit + "\n"), "HEAD": []byte("ref: " + ref + "\n")}
	for _, followed := range w.Vault.Followed() {
		if ref := "refs/remotes/origin/" + followed.Name; followed.Tip != "" {
			files[ref], unwanted = []byte(followed.Tip+"\n"), append(unwanted, ref+".lock")
		}
	}
	for _, name := range settingsFiles {
		if text, wanted := settings.files[name]; wanted {
			files[name] = text
		} else {
			unwanted = append(unwanted, name)
		}
	}
	for _, name := range unwanted {
		_ = confined.Remove(gitDir, name) // fails only under a parent that is no directory, where there is nothing to remove
	}
	for name, content := range files {
		err = errors.Join(err, confined.Create(gitDir, name, vault.Regular, bytes.NewReader(content), w.Own))
	}
	w.Written.Commit, w.Written.Index = to.Commit, w.Repo(".git").Stat(".git", "index")
	return err
}
