package bench

import (
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/repo"
)

// sample gives the replayed commits by their distance from the first. They are the oldest 30 that touch Go packages
// whose short tests take under 5 s each. The list is fixed, or the figures would vary with a machine's speed.
var sample = []int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 24, 34, 35, 37, 39, 43, 45, 46,
}

// change is a commit of this repository, to be replayed on its parent.
type change struct {
	commit, tree string
	// files are in the order of their paths.
	files, packages []string
	// results is a folder with the gate's exit code for each tree that it has run on.
	results string
}

func (c change) gate() string {
	return "go test -short -vet=off -failfast -timeout 1m " + strings.Join(c.packages, " ")
}

// clone is a clone of this repository, the program, and the environment in which its tests run without a network.
type clone struct {
	b *testing.B
	// The scripts add objects to dir. Runs start from pristine, so that Salvage has only what it captured itself.
	dir, pristine, program string
	env                    []string
}

func newClone(b *testing.B) clone {
	h := clone{b: b, dir: b.TempDir(), pristine: b.TempDir(), program: build(b)}
	top, err := filepath.Abs("..")
	must(b, err)
	output(b, command(h.pristine, gitEnv, "git", "clone", "-q", "--bare", "--no-local", "--single-branch", top, "."))
	h.git("clone", "-q", h.pristine, ".")
	places := strings.Fields(output(b, exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE")))
	h.env = slices.Concat(gitEnv, []string{
		"PATH=" + filepath.Join(places[0], "bin") + ":" + repo.Path(), "GOCACHE=" + places[1], "GOMODCACHE=" + places[2],
		"GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=-trimpath -buildvcs=false", "HOME=" + b.TempDir(),
		"SALVAGE_SANDBOX_ALLOW=" + places[1] + ":" + places[2],
	})
	return h
}

func (h clone) git(args ...string) string {
	h.b.Helper()
	return output(h.b, command(h.dir, gitEnv, append([]string{"git"}, args...)...))
}

// changes gives some of the sample, each commit with a gate that passes on it. The packages that test the whole
// program are left out of the gates.
func (h clone) changes(places []int) (changes []change) {
	commits := strings.Fields(h.git("rev-list", "--reverse", "--first-parent", "HEAD"))
	if len(commits) <= slices.Max(sample) {
		h.b.Fatalf("this clone has %d commits; fetch the whole history with git fetch --unshallow", len(commits))
	}
	for _, place := range places {
		commit := commits[place]
		changed := h.git("diff", "--name-only", "--no-renames", commit+"~", commit)
		c := change{
			commit: commit, tree: h.git("rev-parse", commit+"^{tree}"), files: strings.Split(changed, "\n"),
			results: h.b.TempDir(),
		}
		for _, file := range c.files {
			top, _, _ := strings.Cut(file, "/")
			if path.Ext(file) == ".go" && !slices.Contains([]string{"journeys", "e2e", "bench"}, top) {
				c.packages = append(c.packages, "./"+path.Dir(file))
			}
		}
		slices.Sort(c.packages)
		c.packages = slices.Compact(c.packages)
		h.git("checkout", "-qf", commit)
		output(h.b, command(h.dir, h.env, "sh", "-c", h.script("gate.sh", trial{stop: stop{change: c}}, h.b.TempDir())))
		changes = append(changes, c)
	}
	return changes
}
