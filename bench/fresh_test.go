package bench

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
)

// costs are the times that one thing took in each round, on the clock and on the processors.
type costs struct{ wall, cpu []time.Duration }

// add runs something. The processor time is that of this process and of the children that it waited for.
func (c *costs) add(b *testing.B, do func()) {
	used := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			must(b, syscall.Getrusage(who, &usage))
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	start, before := time.Now(), used()
	do()
	c.wall, c.cpu = append(c.wall, time.Since(start)), append(c.cpu, used()-before)
}

func (c *costs) String() string {
	return fmt.Sprintf("%.2f s (CPU %.2f s)", median(c.wall).Seconds(), median(c.cpu).Seconds())
}

// medianRatio compares round by round, since a machine's speed drifts.
func medianRatio(ours, theirs []time.Duration) float64 {
	ratios := make([]float64, len(ours))
	for i := range ours {
		ratios[i] = float64(ours[i]) / float64(theirs[i])
	}
	return median(ratios)
}

// BenchmarkFresh times a fresh checkout until a gate could start in it, against `git worktree add`.
func BenchmarkFresh(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			h, dir := largeHub(b, count), b.TempDir()
			h.Commit(hub.DefaultBranch, hub.Files{".gitattributes": "* text=auto\n*.bat eol=crlf\n", "run.bat": "rem\n"})
			sh(b, dir, "git clone -q --no-local --no-checkout "+h.Dir+" .")
			b.Run("same-user", func(b *testing.B) { compareFresh(b, dir, false) })
			b.Run("separate-user", func(b *testing.B) {
				if os.Geteuid() != 0 {
					b.Skip("this takes root")
				}
				compareFresh(b, dir, true)
			})
		})
	}
}

func openWorkspace(b *testing.B, dir string, separate bool) *workspace.Workspace {
	p := host.Process{Dir: dir, Secrets: redact.New(), Environ: []string{"PATH=" + repo.Path(), "GIT_CONFIG_NOSYSTEM=1"}}
	p.Console = logs.NewConsole(io.Discard, p.Secrets, logs.Options{})
	git, err := vault.NewGit(p.Environ)
	must(b, err)
	source, err := git.Inspect(b.Context(), dir)
	must(b, err)
	folder, err := rundir.Create(b.Context(), b.TempDir(), "1-1")
	must(b, err)
	v, err := vault.Create(b.Context(), git, folder.Private("vault"), source, vault.Remote{URL: dir})
	must(b, err)
	space := workspace.New(workspace.Config{
		Process: p, Isolation: host.Isolation{SeparateUser: separate}, Folder: folder, Git: git, Vault: v, Source: source,
	})
	b.Cleanup(func() {
		must(b, space.Leave(context.Background()))
		_, err := folder.CleanUp(func(string) {})
		must(b, err)
		folder.Unlock()
	})
	return space
}

// compareFresh takes turns between git and Salvage. Each starts once the other's files are gone.
func compareFresh(b *testing.B, dir string, separate bool) {
	space, plain := openWorkspace(b, dir, separate), filepath.Join(b.TempDir(), "plain")
	var theirs, ours, after, removal costs
	for range rounds {
		sh(b, dir, "git worktree prune; sync")
		theirs.add(b, func() { sh(b, dir, "git worktree add -q --detach "+plain) })
		must(b, confined.RemoveAll(plain))
		sh(b, dir, "sync")
		freshCheckout(b, space, &ours, &after, &removal)
	}
	fmt.Printf("%s: git %s; after the gate %s, then removal %s\n", b.Name(), &theirs, &after, &removal)
	wall, cpu := medianRatio(ours.wall, theirs.wall), medianRatio(ours.cpu, theirs.cpu)
	report(wall <= 1.5, "%s: Salvage %s, %.2f times git's CPU time and %.2f times its time (at most 1.5)",
		b.Name(), &ours, cpu, wall)
}

// freshCheckout goes through a pass of one gate that does nothing, and waits until the checkout is gone.
func freshCheckout(b *testing.B, space *workspace.Workspace, before, after, removal *costs) {
	const branch = "salvage/fresh"
	ctx, commit := b.Context(), space.Source.Head
	var pinned *worktree.Pinned
	var remove func()
	var dir string
	before.add(b, func() {
		checkout, removeIt, err := space.Fresh(ctx, commit, branch)
		must(b, err)
		tree, err := checkout.Baseline(ctx)
		must(b, err)
		pinned, err = tree.Pin(ctx, commit, branch)
		must(b, err)
		remove, dir = removeIt, tree.Dir()
	})
	after.add(b, func() {
		changes, err := pinned.TrackedChanges(ctx, func() {})
		must(b, err)
		if changes != "" {
			b.Fatal(changes)
		}
		must(b, pinned.Unpin(ctx))
		remove()
	})
	removal.add(b, func() {
		for _, err := os.Stat(dir); err == nil; _, err = os.Stat(dir) {
			time.Sleep(10 * time.Millisecond)
		}
	})
}
