// Package scan lists a directory as git would see it, without running git there. It never enters `.git` or what is
// ignored, and reads a file only when its content is asked for.
package scan

import (
	"context"
	"os"

	"salvage/internal/git/vault"
)

// Scanner scans one directory, again and again. It is not safe for concurrent use.
type Scanner struct {
	Dir   string
	Vault *vault.Vault
	// Store is a private directory, whose change time serves as the file system's clock.
	Store string
	// Latest is the latest scan. Its sums spare the next one from reading files that have not changed.
	Latest *Result

	notice *notice
}

// Known is what counts whatever the ignore rules say now: what is tracked, what was there before, and what is Also
// wanted. What was ignored before stays so, or an agent that deletes `.gitignore` would publish `.env`.
type Known struct {
	Tracked, Also map[string]vault.Entry
	Disk          *Result
	// IsByproduct reports whether a file that last changed at some time is to count as ignored.
	IsByproduct func(name string, changed Time) bool
}

// Owner is a user and a group.
type Owner struct{ UID, GID int }

// Scan lists the directory. With force it opens what is closed to its owner, which is only safe once the agent is gone.
func (sc *Scanner) Scan(ctx context.Context, root *os.Root, known Known, force bool) (*Result, error) {
	if sc.notice != nil && !force {
		return sc.notice.scan(sc, known, func() (*Result, error) { return sc.newWalker(root, known).walk(ctx) })
	}
	sc.StopNoticing()
	s := sc.newWalker(root, known)
	s.force = force
	disk, err := s.walk(ctx)
	if err == nil && s.opened {
		return sc.Scan(ctx, root, known, false)
	}
	return disk, err
}

// ScanFor lists the directory, and gives all that is in it to an owner, unless that is nil.
func (sc *Scanner) ScanFor(ctx context.Context, root *os.Root, known Known, owner *Owner) (*Result, error) {
	s := sc.newWalker(root, known)
	s.giveTo = owner
	return s.walk(ctx)
}
