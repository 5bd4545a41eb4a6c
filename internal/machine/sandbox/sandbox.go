// Package sandbox keeps credentials from the agent, setup and the gates, and leaves the workspace as it found it.
//
// Everywhere, it takes the checkout's stored token out of the workspace. Where Salvage is root on a runner, it also
// gives the workspace to a separate user and closes to that user the places that hold secrets or steer the runner.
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
	"path/filepath"
	"strconv"

	"salvage/internal/git/vault"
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
}

// Sandbox is where untrusted code runs.
type Sandbox struct {
	// User is nil if untrusted code runs as Salvage's own user.
	User *proc.User
	// Credentials are those that were found in the workspace.
	Credentials []string
	home        string
	// copies pairs variables with the separate user's copies of the files that they name.
	copies [][2]string
}

// undo is what Leave needs. It holds the checkout's credentials.
type undo struct {
	Workspace string     `json:"workspace"`
	Repos     []repo     `json:"repos"`
	Owners    *ownership `json:"owners,omitempty"`
	Access    []access   `json:"access,omitempty"`
}

// Enter prepares the sandbox. Leave must follow, even if it fails.
func Enter(ctx context.Context, c Config) (*Sandbox, error) {
	box, u := &Sandbox{}, undo{Workspace: c.Workspace}
	if c.Separate {
		box.User, box.home = separateUser(), filepath.Join(c.Scratch, "home")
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
	if !c.Separate {
		return box, nil
	}
	return box, box.separate(u, c.Scratch)
}

func (b *Sandbox) separate(u undo, scratch string) error {
	for _, a := range u.Access {
		if err := a.apply(b.User.UID); err != nil {
			return fmt.Errorf("set the agent's access to %s: %w", a.Path, err)
		}
	}
	if err := errors.Join(os.Chmod(scratch, 0o755), b.Mkdir(b.home), b.Mkdir(filepath.Join(b.home, "tmp"))); err != nil {
		return err
	}
	if u.Workspace == "" {
		return nil
	}
	return handOver(u.Workspace, func(string) owner { return owner{b.User.UID, b.User.GID} }, false)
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

// Shell runs commands in a directory with an environment that Environ has cleaned.
func (b *Sandbox) Shell(dir string, environ []string) proc.Shell {
	shell := proc.Shell{Dir: dir, Env: environ, User: b.User}.With("PWD", dir)
	if b.User == nil {
		return shell
	}
	temp := filepath.Join(b.home, "tmp")
	shell = shell.Without(ownersNames...).With("HOME", b.home).With("RUNNER_TEMP", temp).
		With("USER", UserName).With("LOGNAME", UserName)
	for _, pair := range b.copies {
		shell = shell.With(pair[0], pair[1])
	}
	// This user installs tools here. They come last, so that none can stand in for a program that a gate names.
	if path := shell.Getenv("PATH"); path != "" {
		shell = shell.With("PATH", path+":"+filepath.Join(b.home, ".local", "bin"))
	}
	if shell.Getenv("TMPDIR") != "" {
		shell = shell.With("TMPDIR", temp)
	}
	return shell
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
	return os.Remove(undoFile)
}
