package bench

import (
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/stage"
)

const (
	// firstCommits pins the part of this repository's history that is searched, and replayed how many are taken from it.
	firstCommits = 60
	replayed     = 30
	// slowest is how long the tests of one package may take.
	slowest = "5s"
)

// change is a commit of this repository, to be replayed on its parent.
type change struct {
	commit, gate string
	// files are in the order of their paths.
	files []string
}

// history is a clone of this repository, the program, and the environment in which its tests run without a network.
type history struct {
	b            *testing.B
	dir, program string
	env          []string
}

func newHistory(b *testing.B) history {
	h := history{b: b, dir: b.TempDir(), program: build(b)}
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

func (h history) git(args ...string) string {
	h.b.Helper()
	return output(h.b, command(h.dir, gitEnv, append([]string{"git"}, args...)...))
}

// eligible gives the oldest commits that touch Go files in packages whose short tests pass at that commit, in time.
// The packages that test the whole program are left out.
func (h history) eligible() (changes []change) {
	commits := strings.Fields(h.git("rev-list", "--reverse", "--first-parent", "HEAD"))
	for _, commit := range commits[1:min(len(commits), firstCommits)] {
		c := change{commit: commit, files: strings.Split(h.git("diff", "--name-only", "--no-renames", commit+"~", commit), "\n")}
		var packages []string
		for _, file := range c.files {
			top, _, _ := strings.Cut(file, "/")
			if path.Ext(file) == ".go" && !slices.Contains([]string{"journeys", "e2e", "bench"}, top) {
				packages = append(packages, "./"+path.Dir(file))
			}
		}
		if slices.Sort(packages); len(packages) == 0 {
			continue
		}
		c.gate = fmt.Sprintf("go test -short -vet=off -failfast -timeout %s %s", slowest, strings.Join(slices.Compact(packages), " "))
		if h.git("checkout", "-qf", commit); command(h.dir, h.env, "sh", "-c", c.gate).Run() != nil {
			continue
		}
		// Under Salvage, other runs share the machine, and only a test that hangs should be stopped.
		c.gate = strings.Replace(c.gate, slowest, "1m", 1)
		if changes = append(changes, c); len(changes) == replayed {
			break
		}
	}
	return changes
}
