package bench

import (
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/stage"
)

// sample gives the replayed commits by their distance from the first. They are the oldest 30 that touch Go packages
// whose short tests take under 5 s each. The list is fixed, or the figures would vary with a machine's speed.
var sample = []int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 24, 34, 35, 37, 39, 43, 45, 46,
}

// change is a commit of this repository, to be replayed on its parent.
type change struct {
	commit, gate string
	// files are in the order of their paths.
	files []string
}

// clone is a clone of this repository, the program, and the environment in which its tests run without a network.
type clone struct {
	b            *testing.B
	dir, program string
	env          []string
}

func newClone(b *testing.B) clone {
	h := clone{b: b, dir: b.TempDir(), program: build(b)}
	top, err := filepath.Abs("..")
	must(b, err)
	output(b, command(h.dir, gitEnv, "git", "clone", "-q", top, "."))
	places := strings.Fields(output(b, exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE")))
	h.env = slices.Concat(gitEnv, []string{
		"PATH=" + filepath.Join(places[0], "bin") + ":" + stage.Path(), "GOCACHE=" + places[1], "GOMODCACHE=" + places[2],
		"GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=-trimpath -buildvcs=false", "HOME=" + b.TempDir(),
	})
	return h
}

func (h clone) git(args ...string) string {
	h.b.Helper()
	return output(h.b, command(h.dir, gitEnv, append([]string{"git"}, args...)...))
}

// changes gives the sample, each commit with a gate that passes on it. The packages that test the whole program are
// left out of the gates.
func (h clone) changes() (changes []change) {
	commits := strings.Fields(h.git("rev-list", "--reverse", "--first-parent", "HEAD"))
	if len(commits) <= slices.Max(sample) {
		h.b.Fatalf("this clone has %d commits; fetch the whole history with git fetch --unshallow", len(commits))
	}
	for _, place := range sample {
		commit := commits[place]
		changed := h.git("diff", "--name-only", "--no-renames", commit+"~", commit)
		c := change{commit: commit, files: strings.Split(changed, "\n")}
		var packages []string
		for _, file := range c.files {
			top, _, _ := strings.Cut(file, "/")
			if path.Ext(file) == ".go" && !slices.Contains([]string{"journeys", "e2e", "bench"}, top) {
				packages = append(packages, "./"+path.Dir(file))
			}
		}
		slices.Sort(packages)
		c.gate = "go test -short -vet=off -failfast -timeout 1m " + strings.Join(slices.Compact(packages), " ")
		h.git("checkout", "-qf", commit)
		output(h.b, command(h.dir, h.env, "sh", "-c", c.gate))
		changes = append(changes, c)
	}
	return changes
}
