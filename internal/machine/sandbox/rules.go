package sandbox

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"salvage/internal/machine/home"
	"salvage/internal/machine/proc"
)

// Role is who runs in a checkout. Gates stands for setup too.
type Role string

// The roles.
const (
	Agent Role = "agent"
	Gates Role = "gates"
)

// Checkout is a directory in which untrusted code runs.
type Checkout struct {
	Dir string
	// Fresh marks one in which no agent has worked before the gates run.
	Fresh bool
	// LinksInto is a worktree to whose files it has links, if any. Borrows lists git objects that it reads elsewhere.
	LinksInto string
	Borrows   []string
}

// layout is where things lie on the machine. Its paths have no links in them.
type layout struct {
	// closed are the user's and Salvage's private places, and temporary the system's folders for everybody.
	closed, temporary []string
	// readable are toolchains and the like, and allowed is what the user has opened, with the usual devices.
	readable, allowed []string
	// sockets are those of the system's name services, and of servers that setup has started.
	sockets []string
	// homes has a folder for each checkout of this run, and caches outlasts the run.
	homes, caches string
}

// quarters holds the HOME and TMPDIR of one role in one checkout. Its name is short, as a socket's path must be.
func (l layout) quarters(dir string, role Role) string {
	return filepath.Join(l.homes, fmt.Sprintf("%.4x", sha256.Sum256([]byte(dir))), string(role))
}

// cache keeps apart what an agent can write, itself or through the gates of its worktree, and what fresh checkouts use.
func (l layout) cache(c Checkout, role Role) string {
	if c.Fresh && role == Gates {
		return filepath.Join(l.caches, "fresh")
	}
	return filepath.Join(l.caches, "worktree")
}

// rules returns all that a role may do in a checkout. Entries lists the names in a directory.
func (l layout) rules(c Checkout, role Role, entries func(dir string) []string) (rules []proc.Rule) {
	open := func(access proc.Access, paths ...string) {
		for _, path := range slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "" }) {
			rules = append(rules, proc.Rule{Path: path, Access: access})
		}
	}
	open(proc.Read, l.around("/", entries)...)
	for _, dir := range l.temporary {
		open(proc.Read|proc.Write, l.around(dir, entries)...)
	}
	open(proc.Read, slices.Concat(l.readable, c.Borrows)...)
	open(proc.Connect, l.sockets...)
	open(proc.Full, l.allowed...)
	open(proc.Full, c.Dir, l.quarters(c.Dir, role), l.cache(c, role))
	if role == Gates {
		open(proc.Full, c.LinksInto)
		return rules
	}
	// An agent uses what setup has installed or started for its checkout. The gates get nothing of the agent's.
	open(proc.Full, l.quarters(c.Dir, Gates))
	open(proc.Read, c.LinksInto, l.cache(c, Gates))
	return rules
}

// around returns the paths that make up a directory, less what is closed. Landlock can only open a folder with all
// below it, so one that holds a closed path is opened entry by entry, and nothing new can be made in it.
func (l layout) around(dir string, entries func(dir string) []string) (paths []string) {
	switch {
	case slices.Contains(l.closed, dir):
		return nil
	case !slices.ContainsFunc(l.closed, func(closed string) bool { return home.Within(closed, dir) }):
		return []string{dir}
	}
	for _, name := range entries(dir) {
		paths = append(paths, l.around(filepath.Join(dir, name), entries)...)
	}
	return paths
}

// Gaps lists, as clauses, what stays open to confined code under a version of Landlock.
func Gaps(landlock int) (gaps []string) {
	for _, gap := range []struct {
		closedFrom int
		what       string
	}{
		{3, "emptying a file that it cannot read (until Linux 6.2)"},
		{6, "abstract sockets, such as a desktop session's (until Linux 6.12)"},
		{9, "sockets such as Docker's and your SSH agent's, by their paths (until Landlock ABI 9)"},
	} {
		if landlock < gap.closedFrom {
			gaps = append(gaps, gap.what)
		}
	}
	return gaps
}
