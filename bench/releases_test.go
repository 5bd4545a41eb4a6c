package bench

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/repo"
)

// project is a public project whose releases ship their tests.
type project struct {
	name, gate string
	// source is the file that holds most of its code, and tests a git pathspec for its tests.
	source, tests string
	// pairs are consecutive releases between which both the source and the tests changed.
	pairs [][2]string
	// fetch unpacks a release into an empty folder.
	fetch func(b *testing.B, release, dir string)
}

func consecutive(versions ...string) (pairs [][2]string) {
	for i := range len(versions) - 1 {
		pairs = append(pairs, [2]string{versions[i], versions[i+1]})
	}
	return pairs
}

var projects = []project{
	{
		name: "github.com/mattn/go-shellwords", gate: "go test -json ./...",
		source: "shellwords.go", tests: "*_test.go", fetch: fetchModule,
		pairs: consecutive("v1.0.1", "v1.0.3", "v1.0.4", "v1.0.6", "v1.0.10", "v1.0.12", "v1.0.13", "v1.0.14", "v1.0.15",
			"v1.0.16", "v1.0.17"),
	},
	{
		name: "minimist", gate: "tape test/*.js", source: "index.js", tests: "test", fetch: fetchPackage,
		pairs: append(consecutive("0.0.9", "0.0.10", "0.1.0", "0.2.0", "1.0.0", "1.1.0", "1.1.1", "1.1.2", "1.1.3", "1.2.0",
			"1.2.1", "1.2.2", "1.2.3"), [2]string{"1.2.5", "1.2.6"}),
	},
}

// tape is the version that the oldest releases of minimist ask for. They fail under one that compares more strictly.
const tape = "tape@1.0.4"

// registry runs a registry's client. Unlike a project's own code, it gets this machine's settings.
func registry(b *testing.B, dir string, args ...string) string {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	return output(b, cmd)
}

func fetchModule(b *testing.B, release, dir string) {
	var module struct{ Dir, GoMod string }
	must(b, json.Unmarshal([]byte(registry(b, dir, "go", "mod", "download", "-json", release)), &module))
	must(b, os.CopyFS(dir, os.DirFS(module.Dir)))
	// A release from before modules gets the go.mod that the proxy makes up for it.
	content, err := os.ReadFile(module.GoMod)
	must(b, err)
	must(b, os.WriteFile(filepath.Join(dir, "go.mod"), content, 0o644))
}

func fetchPackage(b *testing.B, release, dir string) {
	registry(b, dir, "npm", "pack", "--silent", "--ignore-scripts", release)
	sh(b, dir, "tar xzf ./*.tgz --strip-components 1 --no-same-owner; rm ./*.tgz")
}

// history makes a repository with a branch for each release that the pairs name.
func (p project) history(b *testing.B) string {
	clone := b.TempDir()
	sh(b, clone, "git init -q --bare")
	var fetched []string
	for _, pair := range p.pairs {
		for _, version := range pair {
			if slices.Contains(fetched, version) {
				continue
			}
			fetched = append(fetched, version)
			dir := b.TempDir()
			p.fetch(b, p.name+"@"+version, dir)
			sh(b, dir, "git init -q; git add -Af; git commit -qm Release; git push -q "+clone+" HEAD:refs/heads/"+version)
		}
	}
	return clone
}

// projectEnv has the projects' test runners, and no way to a registry.
func projectEnv(b *testing.B) []string {
	tools := b.TempDir()
	registry(b, tools, "npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", ".", tape)
	modules := filepath.Join(tools, "node_modules")
	goRoot, goCache, _ := strings.Cut(registry(b, tools, "go", "env", "GOROOT", "GOCACHE"), "\n")
	node := filepath.Dir(registry(b, tools, "node", "-p", "process.execPath"))
	return slices.Concat(gitEnv, []string{
		"PATH=" + strings.Join([]string{goRoot + "/bin", modules + "/.bin", node, repo.Path()}, ":"),
		"HOME=" + b.TempDir(), "NODE_PATH=" + modules, "SHELL=/bin/sh",
		"GOCACHE=" + goCache, "GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=-buildvcs=false",
		"SALVAGE_SANDBOX_ALLOW=" + goCache,
	})
}
