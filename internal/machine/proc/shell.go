// Package proc runs untrusted commands so that every process they start can be watched and ended.
//
// Each command runs under a keeper: this binary, started again as a child subreaper. Orphans fall to the keeper
// whatever session they moved to, and when it has no child left to wait for, the tree is known to be empty. Salvage
// itself cannot do that job, because reaping any child would steal exit codes from os/exec.
package proc

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// User is the identity that commands run under.
type User struct{ UID, GID int }

// Shell is where and as whom untrusted commands run.
type Shell struct {
	Dir string
	// Env is the whole environment: nothing is inherited. Programs are looked up in its PATH.
	Env []string
	// User, if set, replaces Salvage's own identity, with no supplementary groups. Setting it takes root.
	User  *User
	Walls Walls
	// Sandbox is nil for a shell that has the user's own HOME.
	Sandbox Sandbox
}

// Getenv returns a variable of the shell's environment. Its last value counts.
func (s Shell) Getenv(name string) string {
	for _, entry := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// With returns a copy of the shell in which a variable has this value.
func (s Shell) With(name, value string) Shell {
	s = s.Without(name)
	s.Env = append(s.Env, name+"="+value)
	return s
}

// Without returns a copy of the shell that lacks these variables.
func (s Shell) Without(names ...string) Shell {
	s.Env = slices.DeleteFunc(slices.Clone(s.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
	return s
}

// environ lists each variable once, since programs disagree on which of two values counts.
func (s Shell) environ() []string {
	var once Shell
	for _, entry := range s.Env {
		if name, value, ok := strings.Cut(entry, "="); ok {
			once = once.With(name, value)
		}
	}
	return once.Env
}

// Has reports whether a program is on the shell's PATH.
func (s Shell) Has(program string) bool { return len(s.candidates(program)) > 0 }

// candidates lists every match on PATH, because the shell's user may be unable to reach the first. Relative entries
// are passed over: they would let the worktree supply the program.
func (s Shell) candidates(program string) []string {
	if strings.Contains(program, "/") {
		return []string{program}
	}
	path := s.Getenv("PATH")
	if path == "" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	var found []string
	for _, dir := range filepath.SplitList(path) {
		file := filepath.Join(dir, program)
		if info, err := os.Stat(file); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&0o111 != 0 {
			found = append(found, file)
		}
	}
	return found
}

// Command is something to run in a Shell.
type Command struct {
	// Args is the program and its arguments.
	Args []string
	// Script, if not empty, is given to the program, which must be bash, as if by -c. It may be of any length.
	Script string
	// Stdin is what the command reads before EOF. It need not read it. Empty means /dev/null.
	Stdin string
	// Input, if set, takes the place of Stdin for a command that is talked to. The caller must bring it to its end.
	Input io.Reader
	// Stdout gets the output; so does Stderr, unless it is nil and both streams share Stdout in their true order.
	// Each is written by one goroutine, and not after the command has ended. Their errors are ignored.
	Stdout, Stderr io.Writer
	// Linger lets the processes that the command leaves behind live until Stop. Their output is thrown away.
	Linger bool
}

// Bash returns the command that runs a script under bash with these flags.
func Bash(script string, flags ...string) Command {
	if script == "" {
		script = ":"
	}
	return Command{Args: append([]string{"bash"}, flags...), Script: script}
}

// Access is a set of things that a confined command may do with a path, and with all below it.
type Access uint8

// Read includes listing and running. Connect is for Unix sockets.
const (
	Read Access = 1 << iota
	Write
	Connect
	Full = Read | Write | Connect
)

// Rule opens one path. It opens nothing if the path is missing or has a link in it, since confined code may have put
// that link there.
type Rule struct {
	Path   string
	Access Access
}

// Walls confine a command, and all that it starts, to what their rules open.
type Walls struct {
	// Landlock is the ABI version to ask the kernel for. With zero, nothing is confined.
	Landlock int
	Rules    []Rule
}

// Sandbox is what the maker of a shell with a HOME of its own does for those who use that shell.
type Sandbox interface {
	// Lend returns the shell with some of the user's own files and folders, named from their home or from the root.
	Lend(s Shell, paths ...string) (Shell, error)
	// Explain returns a clause on the closed path that a failure's text points to, with the remedy, or "".
	Explain(s Shell, text string) string
}

// Explain is that of the shell's sandbox, if it has one.
func (s Shell) Explain(text string) string {
	if s.Sandbox == nil {
		return ""
	}
	return s.Sandbox.Explain(s, text)
}
