// Package vault is Salvage's own git repository, and the only place that runs git.
//
// The vault has its own objects, indexes and configuration. Whatever an agent does to the worktree's `.git` cannot
// reach it, none of the worktree's hooks, filters or settings is ever run, and only commands that talk to the remote
// get a credential.
package vault

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"salvage/internal/work"
)

// Vault is a private bare repository that starts with the objects of the user's.
type Vault struct {
	*repository
	// followed is what Follow was last given in this process, and followedFile has it for the next.
	followed     atomic.Pointer[[]Branch]
	followedFile string
}

// repository is what all tasks of a run share of the vault.
type repository struct {
	git    Git
	dir    string
	source Source
	remote Remote

	// parents gives the first parent of each commit that this process made, which for a note is "".
	parents sync.Map
	// pushed is set once the remote holds work of ours, from which git can tell what it need not send.
	pushed atomic.Bool
	// newest is the last snapshot that was made. Its diffstat is asked for again, for warnings and for reports.
	newest atomic.Pointer[snapshotOn]
	// uploaded holds the LFS objects that the remote is known to have, and unfetched those that it would not give.
	uploaded, unfetched sync.Map
	// promised gives, by branch, the commit that another job is to put there.
	promised sync.Map
}

type snapshotOn struct {
	base, commit string
	changes      []work.Change
}

// Open returns the vault that Create made in dir.
func Open(git Git, dir string, source Source, remote Remote) *Vault {
	return &Vault{repository: &repository{git: git, dir: dir, source: source, remote: remote}, followedFile: "followed"}
}

// Create makes a vault in dir. Objects are linked or copied, never borrowed: alternates would break
// when an agent deletes `.git`.
func Create(ctx context.Context, git Git, dir string, source Source, remote Remote) (*Vault, error) {
	v := Open(git, dir, source, remote)
	for _, sub := range []string{"objects/pack", "objects/info", "imports/pack", "refs", "info", "tmp"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o755); err != nil {
			return nil, err
		}
	}
	settings := append(v.format(), [][2]string{
		{"core.bare", "true"}, {"core.hooksPath", os.DevNull}, {"core.excludesFile", filepath.Join(dir, "excludes")},
		{"core.safecrlf", "false"}, {"core.fsync", "none"}, {"gc.auto", "0"}, {"maintenance.auto", "false"},
		{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "120"},
		{"user.name", "Salvage"}, {"user.email", "salvage@localhost"}, {"remote.origin.url", remote.URL},
	}...)
	if source.Partial {
		settings = append(settings,
			[2]string{"remote.origin.promisor", "true"}, [2]string{"remote.origin.partialCloneFilter", "blob:none"})
	}
	excludes, _ := os.ReadFile(source.Excludes) // most users have none; an agent must not add to the copy
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "excludes"), excludes, 0o644),
		os.WriteFile(filepath.Join(dir, "objects", "info", "alternates"), []byte("../imports\n"), 0o644),
		os.WriteFile(filepath.Join(dir, "config"), ConfigFile(settings), 0o644),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o644))
	if err != nil || source.CommonDir == "" {
		return v, err
	}
	if err := v.adopt(source.CommonDir); err != nil {
		return nil, fmt.Errorf("copy the objects of %s: %w", source.Root, err)
	}
	if source.Head == "" {
		return v, nil
	}
	// A fetch tells the remote only about commits that a ref names.
	return v, v.SetRef(ctx, "refs/source", source.Head)
}

// format is the configuration that the vault shares with the checkouts made from it.
func (v *Vault) format() [][2]string {
	settings := [][2]string{{"core.repositoryFormatVersion", "0"}}
	if v.source.SHA256 {
		settings = [][2]string{{"core.repositoryFormatVersion", "1"}, {"extensions.objectFormat", "sha256"}}
	}
	return append(settings, v.source.Conversion...)
}

// CheckoutConfig is the `.git/config` of a checkout of Salvage's own. It names origin so that `setup` can fetch
// submodules and LFS files, and pushing there is switched off.
func (v *Vault) CheckoutConfig() []byte {
	settings := v.checkoutSettings(v.source.Origin)
	if v.source.Partial {
		settings = append(settings, [2]string{"remote.origin.promisor", "true"})
	}
	return ConfigFile(settings)
}

// SubmoduleConfig is the same for a submodule. It takes only the origin from the configuration of the original.
func (v *Vault) SubmoduleConfig(ctx context.Context, original []byte) []byte {
	settings := v.checkoutSettings(WithoutCredential(v.settingsIn(ctx, original)["remote.origin.url"]))
	return ConfigFile(append(settings, [2]string{"remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"},
		[2]string{"core.alternateRefsCommand", "true"})) // of the original, only the objects can be read
}

func (v *Vault) checkoutSettings(origin string) [][2]string {
	settings := append(v.format(), [2]string{"core.bare", "false"}, [2]string{"core.logAllRefUpdates", "true"})
	if origin != "" {
		settings = append(settings,
			[2]string{"remote.origin.url", origin}, [2]string{"remote.origin.pushurl", "salvage-does-the-pushing"})
	}
	return settings
}

func (v *Vault) adopt(gitDir string) error {
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		text, err := os.ReadFile(filepath.Join(gitDir, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(v.dir, name), text, 0o644)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	root, err := os.OpenRoot(v.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	stores := []string{filepath.Join(gitDir, "objects")}
	for i := 0; i < len(stores); i++ {
		// Like git, go on without an alternate that is gone.
		if _, err := fillObjects(stores[i], root, true); err != nil && (i == 0 || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		alternates, _ := os.ReadFile(filepath.Join(stores[i], "info", "alternates")) // most stores have none
		for line := range strings.Lines(string(alternates)) {
			store := filepath.Clean(strings.TrimSpace(line))
			if !filepath.IsAbs(store) {
				store = filepath.Join(stores[i], store)
			}
			if !strings.HasPrefix(line, "#") && !slices.Contains(stores, store) {
				stores = append(stores, store)
			}
		}
	}
	return nil
}

// Source is the repository that the vault was made from.
func (v *Vault) Source() Source { return v.source }

// Local reports whether the remote is the user's own repository.
func (v *Vault) Local() bool { return v.remote.Token == nil }

// run runs a command in the vault. A call with a directory has that as its worktree.
func (v *Vault) run(ctx context.Context, c call) (string, error) {
	c.env = slices.Concat(isolated, []string{"GIT_DIR=" + v.dir}, c.env)
	if c.dir == "" {
		c.dir = v.dir
	} else {
		c.env = append(c.env, "GIT_WORK_TREE="+c.dir)
	}
	return v.git.run(ctx, c)
}

// line runs a command that prints one line.
func (v *Vault) line(ctx context.Context, c call) (string, error) {
	out, err := v.run(ctx, c)
	return strings.TrimSpace(out), err
}

// Scratch is a private directory for a moment's use.
type Scratch struct{ *os.Root }

// Scratch makes one. The caller removes it.
func (v *Vault) Scratch() (Scratch, error) {
	dir, err := os.MkdirTemp(filepath.Join(v.dir, "tmp"), "")
	if err != nil {
		return Scratch{}, err
	}
	root, err := os.OpenRoot(dir)
	return Scratch{root}, err
}

// Remove removes the directory. What it cannot goes with the vault.
func (s Scratch) Remove() {
	s.Close()
	_ = os.RemoveAll(s.Name())
}

// BlobHash starts the hash whose sum, once size bytes are written to it, is their object id.
func (v *Vault) BlobHash(size int64) hash.Hash {
	sum := v.newHash()
	fmt.Fprintf(sum, "blob %d\x00", size)
	return sum
}

func (v *Vault) newHash() hash.Hash {
	if v.source.SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// SetRef points a ref of the vault at a commit.
func (v *Vault) SetRef(ctx context.Context, ref, commit string) error {
	_, err := v.run(ctx, call{args: []string{"update-ref", ref, commit}})
	return err
}

func (v *Vault) shallow() bool {
	_, err := os.Stat(filepath.Join(v.dir, "shallow"))
	return err == nil
}

// Room is an amount of disk space.
type Room struct{ Bytes, Files int64 }

// Holds reports whether there is that much room.
func (r Room) Holds(need Room) bool { return r.Bytes >= need.Bytes && r.Files >= need.Files }

// RoomAt is what any user may still write to the file system of a directory. Where that sets no limit, or does not
// tell, there is room for anything.
func RoomAt(dir string) Room {
	room, _ := roomAt(dir)
	return room
}

func roomAt(dir string) (room Room, forRoot int64) {
	room = Room{math.MaxInt64, math.MaxInt64}
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil {
		return room, 0
	}
	if fs.Blocks > 0 {
		room.Bytes, forRoot = int64(fs.Bavail*uint64(fs.Bsize)), int64(fs.Bfree*uint64(fs.Bsize))
	}
	if fs.Files > 0 {
		room.Files = int64(min(fs.Ffree, math.MaxInt64))
	}
	return room, forRoot
}

// Room is what the vault may still write. Once root has eaten into its own share of a disk, what was given up for the
// vault is no longer reported as available, so a little of that share counts.
func (v *Vault) Room() Room {
	room, forRoot := roomAt(v.dir)
	if room.Bytes == 0 {
		room.Bytes = min(forRoot, 4<<20)
	}
	return room
}

// Stored reports whether an earlier snapshot has written a blob. It starts no git and writes nothing.
func (v *Vault) Stored(oid string) bool {
	if len(oid) < 40 {
		return false
	}
	_, err := os.Stat(filepath.Join(v.dir, "objects", oid[:2], oid[2:]))
	return err == nil
}
