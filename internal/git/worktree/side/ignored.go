package side

import (
	"bytes"
	"cmp"
	"context"
	"hash/fnv"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/text/redact"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// How much of an agent's ignored files is kept. Beyond that they are output, not work.
const (
	maxIgnoredFile  = 1 << 20
	maxIgnoredTotal = 10 << 20
	maxInOneFolder  = 500
)

var (
	installs = regexp.MustCompile(`(^|/)(node_modules|site-packages|\.?venv|\.tox|\.bundle|\.yarn|vendor|Pods)(/|$)`)
	caches   = regexp.MustCompile(`(^|/)(__pycache__|\.(\w+_)?cache|\.(git|gradle|next|turbo|terraform))(/|$)|\.egg-info`)
	codeFile = regexp.MustCompile(`\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|c|cc|cpp|h|php|swift|sh|vue|svelte|s?css|sql)$`)
)

// IsInstall reports whether a path is, or lies in, a folder that a package manager fills.
func IsInstall(name string) bool { return installs.MatchString(name) }

// notAgents tells the agent's ignored files from all others. A later process reads it from the store.
type notAgents struct {
	// Paths holds the hash of each ignored path that was there when the agent started. A listing of `node_modules`
	// would be large.
	Paths map[uint64]bool
	// Filled holds the ignored paths that setup or the gates made.
	Filled map[string]bool
}

const notAgentsFile = "ignored"

func hashOf(name string) uint64 {
	sum := fnv.New64a()
	sum.Write([]byte(name))
	return sum.Sum64()
}

// walk visits what lies at or below a path, but for caches and other worktrees. Visit returns whether to go deeper.
func (f *Finder) walk(top string, visit func(name string, entry fs.DirEntry) bool) {
	dir := f.main.Dir.Path
	// This follows no link and reads no file. What cannot be listed is not found.
	_ = filepath.WalkDir(filepath.Join(dir, top), func(file string, entry fs.DirEntry, err error) error {
		name := file[len(dir)+1:]
		switch {
		case err != nil:
		case !entry.IsDir():
			visit(name, entry)
		case f.inside[name] || caches.MatchString(name) || confined.Exists(file+"/CACHEDIR.TAG") || !visit(name, entry):
			return fs.SkipDir
		}
		return nil
	})
}

// BeforeAgent notes which ignored files are there already. Found are the outermost ignored paths that the checkout
// came with.
func (f *Finder) BeforeAgent(found map[string]bool) error {
	f.notAgents = notAgents{Paths: map[uint64]bool{}, Filled: map[string]bool{}}
	for top := range f.main.Dir.Scanner.Latest.Ignored {
		f.Filled[top] = !found[top] && !f.Written[top]
		f.walk(top, func(name string, _ fs.DirEntry) bool {
			f.Paths[hashOf(name)] = !f.Written[name]
			return !f.Written[name]
		})
	}
	return f.main.Dir.Save(notAgentsFile, f.notAgents)
}

// AfterKill reads what BeforeAgent noted in another process. Without that, no ignored file counts as the agent's.
func (f *Finder) AfterKill() { _ = f.main.Dir.Load(notAgentsFile, &f.notAgents) }

// FindWritten sets Written from the latest scan. Main is the worktree's own capture.
func (f *Finder) FindWritten(ctx context.Context, main *snapshot.Tree) {
	f.Written, f.inside = map[string]bool{}, f.Inside()
	isUsed := sync.OnceValue(func() func(string) bool { return f.usedBy(ctx, main) })
	for top := range f.main.Dir.Scanner.Latest.Ignored {
		f.walk(top, func(name string, entry fs.DirEntry) bool {
			// Nothing tells a rescue who wrote a file, so it goes by what the work has begun to use.
			rescued := f.main.State.Rescued && !entry.IsDir() && codeFile.MatchString(name) && isUsed()(name)
			if rescued || f.Paths != nil && !f.Paths[hashOf(name)] {
				f.Written[name] = true
			}
			return !f.Written[name] && (f.Paths != nil || f.main.State.Rescued && !IsInstall(name))
		})
	}
}

// usedBy returns a test of whether the lines that some work adds name a file, as a path or an import would.
func (f *Finder) usedBy(ctx context.Context, main *snapshot.Tree) func(name string) bool {
	added, _ := f.main.Dir.Vault.Read().AddedLines(ctx, f.main.State.Commit, main.OID) // then no file is used
	return func(name string) bool {
		stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
		if f.main.Dir.Scanner.Latest.Ignored[name] {
			return strings.Contains(added, stem)
		}
		folder := path.Base(path.Dir(name))
		return slices.ContainsFunc([]string{"/", ".", "::", " import "}, func(between string) bool {
			return strings.Contains(added, folder+between+stem)
		})
	}
}

// ignoredWork captures the text files among those that the agent wrote under an ignored name.
func (f *Finder) ignoredWork(ctx context.Context, root *os.Root) (Work, error) {
	s := f.main.State.NewSurvey(&scan.Result{}, nil)
	for _, top := range slices.Sorted(maps.Keys(f.Written)) {
		if files := f.filesIn(top); len(files) > maxInOneFolder {
			s.Left[top+"/"] = work.LeftTooMany
		} else {
			s.Edits = append(s.Edits, files...)
		}
	}
	slices.SortStableFunc(s.Edits, func(a, b snapshot.Edit) int { return cmp.Compare(a.Size, b.Size) })
	var secrets []string
	room := int64(maxIgnoredTotal)
	s.Edits = slices.DeleteFunc(s.Edits, func(e snapshot.Edit) bool {
		const enoughToTell = 8000
		fits := e.Size <= min(room, maxIgnoredFile)
		text, err := confined.ReadRegular(root, e.Path, enoughToTell)
		if err != nil || bytes.IndexByte(text, 0) >= 0 {
			return true
		} else if !fits {
			s.Left[e.Path] = work.LeftTooLarge
			return true
		}
		// A file is often ignored because it holds a credential, and Salvage may know nothing of that one.
		text, _ = confined.ReadRegular(root, e.Path, maxIgnoredFile)
		secrets, room = append(secrets, redact.FromFile(e.Path, string(text))...), room-e.Size
		return false
	})
	tree, err := f.builder.Keep(ctx, root, s, secrets...)
	tree.LeftOut = slices.DeleteFunc(tree.LeftOut, func(l work.LeftOut) bool {
		return l.Reason == work.LeftExcluded || l.Reason == work.LeftPreExisting // nobody wants those
	})
	f.ignoredLeftOut = tree.LeftOut
	places := slices.Sorted(maps.Keys(tree.Entries))
	if places == nil {
		places = work.PathsOf(tree.LeftOut)
	}
	return Work{Tree: tree, Place: work.Place{Kind: work.InIgnoredFiles, Name: spell.Few(places)}}, err
}

// filesIn lists the regular files at or below a path that the agent wrote, outside the folders that tools fill.
func (f *Finder) filesIn(top string) (files []snapshot.Edit) {
	if pathset.Holds(f.Filled, top+"/") || f.main.Dir.Excluded(top) {
		return nil
	}
	f.walk(top, func(name string, entry fs.DirEntry) bool {
		if IsInstall(name) || len(files) > maxInOneFolder {
			return false
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			mode := vault.Regular
			if info.Mode()&0o100 != 0 {
				mode = vault.Executable
			}
			files = append(files, snapshot.Edit{Path: name, Mode: mode, Size: info.Size()})
		}
		return true
	})
	return files
}

// IgnoredSince lists the ignored files that were written since a moment, and the ignored directories that hold one, as
// of the latest scan. No commit has them, though a gate may need them.
func (f *Finder) IgnoredSince(since scan.Time) []string {
	found := map[string]bool{}
	for top := range f.main.Dir.Scanner.Latest.Ignored {
		f.walk(top, func(name string, entry fs.DirEntry) bool {
			var info unix.Stat_t
			file := filepath.Join(f.main.Dir.Path, name)
			if !entry.IsDir() && !found[top+"/"] && unix.Lstat(file, &info) == nil && scan.Time(info.Ctim.Nano()) >= since {
				found[name[:min(len(name), len(top)+1)]] = true
			}
			return !found[top+"/"]
		})
	}
	return slices.Sorted(maps.Keys(found))
}
