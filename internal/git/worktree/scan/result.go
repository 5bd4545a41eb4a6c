package scan

import (
	"maps"

	"salvage/internal/git/pathset"
)

// Result is one scan of the worktree. It never includes `.git` or goes into what is ignored.
type Result struct {
	Files map[string]File
	Dirs  map[string]bool
	// Ignored holds the outermost ignored paths.
	Ignored map[string]bool
	// Nested holds the directories that have a `.git` of their own, and Unreadable those that could not be listed.
	Nested     map[string]bool
	Unreadable map[string]bool
	// Pipes holds the named pipes. They are never work, but git would wait for ever on one named `.gitignore`.
	Pipes map[string]bool
	// Newest is the latest change time of any file or directory.
	Newest int64
}

// Clone gives a copy whose files, directories and repositories may be changed.
func (s *Result) Clone() *Result {
	c := *s
	c.Files, c.Dirs, c.Nested = maps.Clone(s.Files), maps.Clone(s.Dirs), map[string]bool{}
	maps.Copy(c.Nested, s.Nested)
	return &c
}

// Blocks reports whether a file could be written at a path only by removing something else.
func (s *Result) Blocks(name string) bool {
	for dir := range pathset.Parents(name) {
		if _, isFile := s.Files[dir]; isFile {
			return true
		}
	}
	return s.Dirs[name]
}
