package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/git/worktree/confined"
	"salvage/internal/machine/home"
	"salvage/internal/machine/proc"
)

var (
	// devices are all that is open of /dev, which also has the disks.
	devices = regexp.MustCompile(`^(null|zero|full|u?random|tty|ptmx|pts|kvm|dri|kfd|dxg|nvidia.*)$`)
	// nameServices are the sockets through which the C library looks up hosts and users.
	nameServices = []string{"/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes"}
)

// placeHomes chooses the folders for caches and HOMEs, and returns what Leave must remove. They are in the user's own
// cache folder if there is one, and not in the run's, since that path is too long for a socket in a TMPDIR.
func (b *Sandbox) placeHomes(c Config) (remove []string) {
	base := c.Scratch
	if c.Cache != "" && !c.Separate && os.MkdirAll(c.Cache, 0o700) == nil {
		base = c.Cache
	}
	base, name := home.Real(base), strings.ToLower(rand.Text()[:6])
	repository := fmt.Sprintf("%s-%.4x", filepath.Base(c.Users.User.Dir), sha256.Sum256([]byte(c.Users.User.Dir)))
	b.homes, b.caches = filepath.Join(base, name), filepath.Join(base, repository)
	const longestForSockets = 44
	if len(b.homes) > longestForSockets {
		b.shortcut = "/tmp/salvage-" + name
	}
	return []string{b.homes, b.shortcut}
}

// lookAround finds what of the machine is to be open and closed, before any untrusted code has run.
func (b *Sandbox) lookAround(ctx context.Context, c Config, credentialFiles []string) error {
	users := c.Users
	users.Credentials.Add(b.Credentials...)
	private := []string{"/dev", c.Scratch, filepath.Dir(b.homes)}
	for _, path := range slices.Concat(users.Closed, credentialFiles, c.Close, private) {
		users.Closed = append(users.Closed, home.Real(path))
	}
	for _, file := range []string{users.Home + "/.config/git/config", users.Home + "/.gitconfig"} {
		if users.Home != "" {
			settings, _ := c.Git.Settings(ctx, cmp.Or(users.User.Getenv("GIT_CONFIG_GLOBAL"), file)) // there may be none
			users.Git = append(users.Git, settings...)
		}
	}

	b.Plan = home.NewPlan(users)
	if !b.ownHomes() {
		return nil
	}
	b.readable, b.allowed = b.Plan.Readable, slices.Clone(users.Allowed)
	// Closing a path has a price for the folders above it, which one that holds no secret is not worth.
	b.closed = slices.DeleteFunc(slices.Clone(b.Plan.Closed), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir() && !info.Mode().IsRegular()
	})
	b.temporary = []string{home.Real("/tmp"), home.Real("/var/tmp"), "/dev/shm"}
	if dir := home.Real(users.User.Getenv("TMPDIR")); dir != "" && !home.Within(dir, b.closed...) {
		b.temporary = append(b.temporary, dir)
	}
	for _, name := range entries("/dev") {
		if devices.MatchString(name) {
			b.allowed = append(b.allowed, "/dev/"+name)
		}
	}
	// Processes name their threads and enter user namespaces there. Root could set up the kernel.
	if c.Separate || os.Geteuid() != 0 {
		b.allowed = append(b.allowed, "/proc")
	}
	if b.shortcut != "" && os.Symlink(b.homes, b.shortcut) != nil {
		b.shortcut = ""
	}
	return errors.Join(os.MkdirAll(b.homes, 0o711), os.MkdirAll(b.caches, 0o711))
}

func entries(dir string) (names []string) {
	if folder, err := os.Open(dir); err == nil { // what cannot be listed stays closed
		names, _ = folder.Readdirnames(-1)
		folder.Close()
	}
	return names
}

// Shell runs commands as a role in a checkout, with an environment that Environ has cleaned.
func (b *Sandbox) Shell(c Checkout, role Role, environ []string) (proc.Shell, error) {
	shell := proc.Shell{Dir: c.Dir, Env: environ, User: b.User}.With("PWD", c.Dir)
	if !b.ownHomes() {
		return shell, nil
	}
	c.Dir = filepath.Join(home.Real(filepath.Dir(c.Dir)), filepath.Base(c.Dir))
	quarters, cache := b.quarters(c.Dir, role), b.cache(c, role)
	gates := b.quarters(c.Dir, Gates)
	if err := errors.Join(b.furnish(gates, b.cache(c, Gates)), b.furnish(quarters, cache)); err != nil {
		return shell, fmt.Errorf("make a HOME for the %s: %w", role, err)
	}
	if role == Agent {
		home.Mirror(gates+"/home", quarters+"/home")
		home.Mirror(gates+"/tmp", quarters+"/tmp")
	}
	temp := cmp.Or(b.shortcut, b.homes) + strings.TrimPrefix(quarters, b.homes) + "/tmp"
	shell = b.Plan.Enter(shell, quarters+"/home", temp, cache)
	if b.User != nil {
		shell = shell.Without("DOCKER_HOST").With("USER", UserName).With("LOGNAME", UserName)
	}
	now := b.layout
	now.sockets = slices.Clone(nameServices)
	for _, socket := range proc.OwnSockets() {
		if home.Within(home.Real(socket), b.temporary...) && !home.Within(home.Real(socket), b.closed...) {
			now.sockets = append(now.sockets, home.Real(socket))
		}
	}
	shell.Sandbox, shell.Walls = b, proc.Walls{Landlock: b.landlock, Rules: now.rules(c, role, entries)}
	return shell, nil
}

func (b *Sandbox) ownHomes() bool { return b.User != nil || b.landlock > 0 }

// furnish fills a HOME and its cache, each the first time that it is asked for.
func (b *Sandbox) furnish(quarters, cache string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(b.furnished, cache) {
		b.furnished = append(b.furnished, cache)
		if err := errors.Join(b.Plan.FurnishCache(cache), b.handOver(cache)); err != nil {
			return fmt.Errorf("%w; delete %s", err, cache)
		}
	}
	if _, err := os.Lstat(quarters); err == nil {
		return nil
	}
	return errors.Join(os.MkdirAll(quarters+"/tmp", 0o711), b.Plan.Furnish(quarters+"/home", cache), b.handOver(quarters))
}

func (b *Sandbox) handOver(dir string) error {
	if b.User == nil {
		return nil
	}
	return handOver(dir, func(string) owner { return owner{b.User.UID, b.User.GID} }, false)
}

// Forget removes the HOMEs of a checkout. What it fails to remove goes with the others, in Leave.
func (b *Sandbox) Forget(dir string) {
	if b.ownHomes() {
		_ = confined.RemoveAll(filepath.Dir(b.quarters(home.Real(dir), Gates)))
	}
}

// Lend implements proc.Sandbox. A folder can be changed, since a login renews itself there. A file cannot.
func (b *Sandbox) Lend(shell proc.Shell, paths ...string) (_ proc.Shell, err error) {
	rules := slices.Clone(shell.Walls.Rules)
	for _, name := range paths {
		path := home.Real(name)
		if filepath.IsLocal(name) && name != "." && b.User == nil {
			path = home.Real(b.Plan.Users(name))
			err = errors.Join(err, home.Lend(shell.Getenv("HOME"), name, path))
		}
		if info, missing := os.Stat(path); missing != nil || !info.IsDir() {
			rules = append(rules, proc.Rule{Path: path, Access: proc.Read})
			continue
		}
		rules = append(rules, proc.Rule{Path: path, Access: proc.Full})
		// A manager of dotfiles links ~/.claude/skills to ~/dotfiles/claude/skills. Any other link may be an agent's.
		for _, entry := range entries(path) {
			target := home.Real(filepath.Join(path, entry))
			if !home.Within(target, path) && strings.HasSuffix(target, strings.Trim(filepath.Base(name), ".")+"/"+entry) {
				rules = append(rules, proc.Rule{Path: target, Access: proc.Read})
			}
		}
	}
	shell.Walls.Rules = rules
	return shell, err
}
