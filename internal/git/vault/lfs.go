package vault

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/git/lfs"
	"salvage/internal/text/glob"
)

// LFS is the vault's Git LFS objects, and their way to the remote and back.
type LFS struct {
	lfs.Store
	vault *Vault
}

// LFS gives them.
func (v *Vault) LFS() LFS { return LFS{lfs.Store(v.dir), v} }

// made is the directory with a copy of each pointer that work has added, under the name of its blob.
func (l LFS) made() string { return filepath.Join(l.vault.dir, "lfs", "made") }

// Note says that the remote may lack a pointer's object. That now goes before any commit that has the pointer.
func (l LFS) Note(blob string, p lfs.Pointer) error {
	file := filepath.Join(l.made(), blob)
	return errors.Join(os.MkdirAll(l.made(), 0o700), os.WriteFile(file, []byte(p.String()), 0o600))
}

// madeFor gives the noted pointers that a commit adds to its parent, by their paths.
func (l LFS) madeFor(ctx context.Context, commit string) (map[string]lfs.Pointer, error) {
	if _, err := os.Stat(l.made()); err != nil {
		return nil, nil
	}
	entries, err := l.vault.Read().Diff(ctx, commit+"^", commit)
	pointers := map[string]lfs.Pointer{}
	for path, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(l.made(), entry.OID)) // most files are no pointer
		if p, noted := lfs.Parse(text); noted {
			pointers[path] = p
		}
	}
	return pointers, err
}

// upload gives the remote the objects of a commit.
func (l LFS) upload(ctx context.Context, commit string) error {
	byPath, err := l.madeFor(ctx, commit)
	if err != nil {
		return err
	}
	pending := slices.DeleteFunc(distinct(slices.Collect(maps.Values(byPath))), func(p lfs.Pointer) bool {
		_, done := l.vault.uploaded.Load(p)
		return done
	})
	if len(pending) == 0 {
		return nil
	}
	if l.vault.Local() {
		err = l.giveTo(lfs.Store(l.vault.remote.URL), pending)
	} else {
		err = l.client(l.settings(ctx)).Upload(ctx, pending)
	}
	if err == nil {
		for _, p := range pending {
			l.vault.uploaded.Store(p, true)
		}
		return nil
	}
	failure := &PushError{Text: err.Error(), Cause: cmp.Or(CauseOf(err), Unreachable)}
	if refusal, ok := errors.AsType[*lfs.Refusal](err); ok {
		maps.DeleteFunc(byPath, func(_ string, p lfs.Pointer) bool {
			return !refusal.Covers(p) || !slices.Contains(pending, p)
		})
		failure.Cause, failure.Paths = RefusedLFS, slices.Sorted(maps.Keys(byPath))
	}
	return failure
}

func distinct(pointers []lfs.Pointer) []lfs.Pointer {
	slices.SortFunc(pointers, func(a, b lfs.Pointer) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.OID, b.OID))
	})
	return slices.Compact(pointers)
}

// giveTo copies objects into the user's own repository.
func (l LFS) giveTo(own lfs.Store, pointers []lfs.Pointer) error {
	missing := &lfs.Refusal{Message: "no object was found for a pointer"}
	for _, p := range slices.DeleteFunc(slices.Clone(pointers), own.Has) {
		content, err := l.Open(p)
		if err != nil {
			missing.OIDs = append(missing.OIDs, p.OID)
		} else if err := errors.Join(own.Put(p, content), content.Close()); err != nil {
			return err
		}
	}
	if len(missing.OIDs) > 0 {
		return missing
	}
	return nil
}

// settings are those that clones of the target branch have, under the user's own. The work's `.lfsconfig` is never
// read.
func (l LFS) settings(ctx context.Context) map[string]string {
	v := l.vault
	settings := v.settingsIn(ctx, v.Read().File(ctx, cmp.Or(v.Target().Tip, v.source.Head, "HEAD"), ".lfsconfig"))
	maps.Copy(settings, v.source.LFSFilters)
	return settings
}

func (l LFS) client(settings map[string]string) lfs.Client {
	v := l.vault
	return lfs.Client{
		Endpoint: cmp.Or(settings["lfs.url"], settings["remote.origin.lfsurl"], v.remote.URL+"/info/lfs"),
		Login:    lfs.Login{Repository: v.remote.URL, Token: v.remote.Token}, Store: l.Store, Retry: v.remote.Retry,
	}
}

// MaxLFS bounds the LFS content of one snapshot, and what one checkout downloads.
const MaxLFS = 2 << 30

// Fetched is what came of a Fetch.
type Fetched struct {
	// Bytes were downloaded. Missing counts the files that were wanted and whose objects could not be had.
	Bytes   int64
	Missing int
	Err     error
}

// Fetch stores what it can of some files' objects: from the user's repository or else, the smallest first, from the
// remote. Like git-lfs, it downloads none that lfs.fetchinclude and lfs.fetchexclude rule out.
func (l LFS) Fetch(ctx context.Context, files map[string]lfs.Pointer) (f Fetched) {
	v, room, files := l.vault, min(MaxLFS, l.vault.Room().Bytes/4), maps.Clone(files)
	maps.DeleteFunc(files, func(_ string, p lfs.Pointer) bool { return l.Has(p) || l.takeFromSource(p) })
	if len(files) == 0 {
		return f
	}
	settings := l.settings(ctx)
	globs := func(key string) []string {
		return strings.FieldsFunc(commas.ReplaceAllString(settings[key], ","), func(c rune) bool { return c == ',' })
	}
	include, exclude := globs("lfs.fetchinclude"), globs("lfs.fetchexclude")
	maps.DeleteFunc(files, func(name string, _ lfs.Pointer) bool {
		return len(include) > 0 && !glob.Match(include, name) || glob.Match(exclude, name)
	})
	var wanted []lfs.Pointer
	for _, p := range distinct(slices.Collect(maps.Values(files))) {
		if _, failed := v.unfetched.Load(p); !failed && !v.git.skipsLFS && !v.Local() && p.Size <= room {
			wanted, room = append(wanted, p), room-p.Size
		}
	}
	f.Err = l.client(settings).Download(ctx, wanted)
	_, refused := errors.AsType[*lfs.Refusal](f.Err)
	for _, p := range wanted {
		if l.Has(p) {
			f.Bytes += p.Size
		} else if refused {
			v.unfetched.Store(p, true)
		}
	}
	f.Missing = len(slices.DeleteFunc(slices.Collect(maps.Values(files)), l.Has))
	return f
}

var commas = regexp.MustCompile(`\s*,\s*`)

// takeFromSource may read the agent's `.git`. What is not the pointer's content is not stored.
func (l LFS) takeFromSource(p lfs.Pointer) bool {
	if l.vault.source.CommonDir == "" {
		return false
	}
	content, err := os.OpenFile(filepath.Join(l.vault.source.CommonDir, p.Path()), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer content.Close()
	info, err := content.Stat()
	return err == nil && info.Mode().IsRegular() && l.Put(p, content) == nil
}

// Commit makes a commit for a bundle, which has the objects of another as files, laid out as in a git directory. It
// gives "" if there are none.
func (l LFS) Commit(ctx context.Context, of string) (string, error) {
	byPath, err := l.madeFor(ctx, of)
	maps.DeleteFunc(byPath, func(_ string, p lfs.Pointer) bool { return !l.Has(p) })
	pointers := distinct(slices.Collect(maps.Values(byPath)))
	if err != nil || len(pointers) == 0 {
		return "", err
	}
	message := "Hold the LFS objects of " + of + "\n"
	empty, err := l.vault.EmptyCommit(ctx, message)
	if err != nil {
		return "", err
	}
	return l.vault.Import(ctx, empty, message, func(add AddFile) error {
		for _, p := range pointers {
			content, err := l.Open(p)
			if err != nil {
				return err
			}
			if err := errors.Join(add(p.Path(), Regular, p.Size, content), content.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}

func skipsLFS(pair string) bool {
	value, set := strings.CutPrefix(pair, "GIT_LFS_SKIP_SMUDGE=")
	return set && slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}
