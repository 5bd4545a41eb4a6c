// Package sandbox confines the agent, setup and the gates, and leaves the workspace as it found it.
//
// It gives each a HOME of its own and the rules that Landlock holds it to, and takes the checkout's stored token out
// of the workspace. Where Salvage is root on a runner, it also gives the workspace to a separate user and closes to
// that user the places that hold secrets or steer the runner.
// Each change is written down before it is made, so that the post step can undo it if this process is killed.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"sync"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/machine/home"
	"salvage/internal/machine/proc"
)

// UserName and fallbackID identify the separate user. The image has an account of this name; elsewhere the user is
// only a number.
const (
	UserName   = "salvage"
	fallbackID = 10001
)

// Config says what to protect.
type Config struct {
	Git vault.Git
	// Workspace is the checkout that the agent works in, or empty if that is one of Salvage's own.
	Workspace string
	// Scratch is a directory for the agent's home and files, and UndoFile a private place for the changes made.
	Scratch  string
	UndoFile string
	// Separate asks for the separate user, which takes root.
	Separate bool
	// Close lists the files, directories and sockets to close to that user. Those that do not exist are passed over.
	Close []string
	// Landlock is the ABI version to confine with, or zero.
	Landlock int
	// Users says what to lend and what to close of the user's. Cache is a folder that outlasts the run, if there is one.
	Users home.Config
	Cache string
}

// Sandbox is where untrusted code runs.
type Sandbox struct {
	// User is nil if untrusted code runs as Salvage's own user.
	User *proc.User
	// Credentials are those that were found in the workspace.
	Credentials []string
	Plan        *home.Plan

	layout
	landlock int
	// shortcut is a link to the homes, if their own path is long.
	scratch, shortcut string

	mu        sync.Mutex
	furnished []string
}

// undo is what Leave needs. It holds the checkout's credentials.
type undo struct {
	Workspace string     `json:"workspace"`
	Repos     []repo     `json:"repos"`
	Owners    *ownership `json:"owners,omitempty"`
	Access    []access   `json:"access,omitempty"`
	Remove    []string   `json:"remove,omitempty"`
}

// Enter prepares the sandbox. Leave must follow, even if it fails.
func Enter(ctx context.Context, c Config) (*Sandbox, error) {
	box, u := &Sandbox{landlock: c.Landlock, scratch: c.Scratch}, undo{Workspace: c.Workspace}
	if c.Separate {
		box.User = separateUser()
	}
	if box.ownHomes() {
		u.Remove = box.placeHomes(c)
	}
	if c.Workspace != "" {
		owners, gitDirs, err := survey(c.Workspace)
		if err != nil {
			return nil, err
		}
		if c.Separate {
			u.Owners = owners
		}
		u.Repos, err = readRepos(c.Workspace, gitDirs)
		if err != nil {
			return nil, err
		}
	}
	clean, found := withoutCredentials(ctx, c.Git, c.Workspace, u.Repos)
	box.Credentials = found.secrets
	if c.Separate {
		u.Access = plan(append(found.files, c.Close...), []string{c.Workspace, c.Scratch})
	}
	text, _ := json.Marshal(u) // it holds nothing that JSON cannot spell
	if err := os.WriteFile(c.UndoFile, text, 0o600); err != nil {
		return nil, err
	}
	for path, config := range clean {
		if err := os.WriteFile(path, config, 0o644); err != nil {
			return nil, err
		}
	}
	if err := box.lookAround(ctx, c, found.files); err != nil || !c.Separate {
		return box, err
	}
	return box, box.separate(u, c.Scratch)
}

func (b *Sandbox) separate(u undo, scratch string) error {
	for _, a := range u.Access {
		if err := a.apply(b.User.UID); err != nil {
			return fmt.Errorf("set the agent's access to %s: %w", a.Path, err)
		}
	}
	if err := os.Chmod(scratch, 0o755); err != nil || u.Workspace == "" {
		return err
	}
	return b.handOver(u.Workspace)
}

func separateUser() *proc.User {
	if account, err := user.Lookup(UserName); err == nil {
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		if uid != 0 && gid != 0 {
			return &proc.User{UID: uid, GID: gid}
		}
	}
	return &proc.User{UID: fallbackID, GID: fallbackID}
}

// Mkdir makes a directory that belongs to the user who runs untrusted code.
func (b *Sandbox) Mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil || b.User == nil {
		return err
	}
	return os.Lchown(path, b.User.UID, b.User.GID)
}

// Leave undoes what Enter did, whichever process that was. Nothing untrusted may be running.
func Leave(undoFile string) error {
	text, err := os.ReadFile(undoFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var u undo
	if err == nil {
		err = json.Unmarshal(text, &u)
	}
	if err != nil {
		return err
	}
	for _, r := range u.Repos {
		err = errors.Join(err, r.restore(u.Workspace))
	}
	if u.Owners != nil {
		err = errors.Join(err, handOver(u.Workspace, u.Owners.of, true))
	}
	for _, a := range u.Access {
		err = errors.Join(err, a.restore())
	}
	if err != nil {
		return fmt.Errorf("restore the workspace: %w", err)
	}
	for _, path := range u.Remove {
		if _, err := os.Lstat(path); err == nil {
			_ = confined.RemoveAll(path) // what is left is in a cache
		}
	}
	return os.Remove(undoFile)
}
