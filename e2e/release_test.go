//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v4"

	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

// release is what the release workflow makes of this repository's HEAD, on servers of its own.
type release struct {
	t testing.TB
	// clone has the tag, and action is what a runner downloads of it.
	clone, action string
	// image is the one that the tag's action.yml names, and url the folder of its archives.
	image, url string
	// cut is how many downloads are still to break off, and altered makes each one wrong.
	cut     atomic.Int32
	altered atomic.Bool
}

func newRelease(t testing.TB) *release {
	t.Helper()
	r := &release{t: t, clone: t.TempDir(), action: t.TempDir()}
	archives, repository := released(t), newRegistry(t)
	downloads := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		file, _ := os.ReadFile(filepath.Join(archives, filepath.Base(q.URL.Path))) // a wrong name fails the checksum
		if r.altered.Load() {
			file = append(file, 0)
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(file)))
		if r.cut.Add(-1) >= 0 {
			file = file[:len(file)/2]
		}
		_, _ = w.Write(file)
	}))
	t.Cleanup(downloads.Close)
	r.url = downloads.URL + "/" + releaseVersion

	pushed := repository + ":" + releaseVersion + "-" + runtime.GOARCH
	mustRun(t, engine("tag", image(t), pushed))
	t.Cleanup(func() { _ = engine("rmi", "--no-prune", pushed).Run() })
	if engineName() == "podman" {
		mustRun(t, engine("push", "--format", "v2s2", pushed))
	} else {
		mustRun(t, engine("push", pushed))
	}
	source, err := filepath.Abs(root)
	check(t, err)
	mustRun(t, r.script(`git clone --quiet --no-tags --depth 1 "$1" .
		image=$(.ci/release-image "$2" "$3" "$4")
		.ci/release-commit "$2" "$5" "$6" "$image"
		git archive "$2" | tar -x -C "$7"`,
		"file://"+source, releaseVersion, repository, runtime.GOARCH, archives, r.url, r.action))

	var m manifest
	check(t, yaml.Unmarshal([]byte(read(t, r.action, "action.yml")), &m))
	r.image = strings.TrimPrefix(m.Runs.Image, "docker://")
	if !strings.HasPrefix(m.Runs.Image, "docker://"+repository+"@sha256:") {
		t.Fatalf("the release runs %s, want a digest in %s", m.Runs.Image, repository)
	}
	t.Cleanup(func() { _ = engine("rmi", "--no-prune", r.image).Run() })
	return r
}

// script runs in the clone. Docker's client handles manifests by itself, and is given no engine.
func (r *release) script(script string, args ...string) *exec.Cmd {
	settings := filepath.Join(r.t.TempDir(), "gitconfig")
	// Under sudo, the checkout is another user's.
	write(r.t, settings, "[safe]\n\tdirectory = *\n[user]\n\tname = Releaser\n\temail = releaser@localhost\n")
	cmd := command(r.t, "bash", append([]string{"-e", "-o", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir = r.clone
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+settings, "DOCKER_HOST=unix://"+filepath.Join(scratch, "none.sock"))
	return cmd
}

// hostStep starts the host action of a copy of Salvage, for an agent's command, on a runner that has no Go.
func hostStep(t testing.TB, action string, h *hub.Hub, agent string, env ...string) *process {
	t.Helper()
	job, bin := h.NewJob(h.ScheduleEvent(), hub.CheckoutNoToken), t.TempDir()
	for _, name := range []string{"git", "bash", "grep", "date"} {
		program, err := exec.LookPath(name)
		check(t, err)
		check(t, os.Symlink(program, filepath.Join(bin, name)))
	}
	check(t, os.Chmod(filepath.Dir(bin), 0o755))
	cmd := command(t, "node", filepath.Join(action, "action", "host", "main.js"))
	cmd.Dir, cmd.Env = job.Workspace, slices.Concat(cmd.Env, job.Env, []string{
		"PATH=" + bin, "GOPROXY=off", "INPUT_GITHUB_TOKEN=" + hub.Token, "INPUT_NAME=fix", "INPUT_PROMPT=" + prompt,
		"INPUT_COMMAND=" + agent, "INPUT_VERIFY=grep -q match slugify.js", "INPUT_BASE_CHECK=off",
	}, env)
	return start(t, cmd)
}

func TestAReleaseNeedsNoBuild(t *testing.T) {
	t.Parallel()
	r := newRelease(t)

	t.Run("its commit lies beside the branch", func(t *testing.T) {
		changed := mustRun(t, r.script(`test "$(git rev-parse "$1^")" = "$(git rev-parse HEAD)"
			git branch --contains "$1"; git status --porcelain; git diff --name-only HEAD "$1"`, releaseVersion))
		if changed != "action.yml\naction/host/release.json" {
			t.Errorf("the release is on a branch, or changes:\n%s", changed)
		}
	})
	t.Run("the script refuses what it cannot pin", func(t *testing.T) {
		for want, args := range map[string][]string{
			"never made twice":         {releaseVersion, released(t), r.url, r.image},
			"not an archive of v2.0.0": {"v2.0.0", released(t), r.url, r.image},
			"A tag could be moved":     {"v2.0.0", released(t), r.url, "salvage:v2.0.0"},
			"Run .ci/release first":    {"v2.0.0", t.TempDir(), r.url, r.image},
		} {
			wantText(t, start(t, r.script(`.ci/release-commit "$@"`, args...)).exits(2).log(), want)
		}
	})
	t.Run("the container comes from the registry", func(t *testing.T) {
		job := newRunner(t, online, nil)
		job.image = r.image
		job.main(map[string]string{"command": writes(fixed), "clean_verify": "false", "prove": "false"}).exits(work.ExitOK)
		wantDraft(t, job.hub, "fix")
	})
	t.Run("a cut download is tried again", func(t *testing.T) {
		h := newHub(t, nil)
		r.cut.Store(1)
		wantText(t, hostStep(t, r.action, h, writes(fixed)).exits(work.ExitOK).log(), "Trying again")
		wantDraft(t, h, "fix")
	})
	t.Run("a wrong checksum is refused", func(t *testing.T) {
		h := newHub(t, nil)
		r.altered.Store(true)
		wantText(t, hostStep(t, r.action, h, writes(fixed)).exits(work.ExitFailed).log(), "::error::", "has the checksum")
		if len(h.Calls()) > 0 {
			t.Errorf("Salvage ran: %v", h.Calls())
		}
	})
	t.Run("its parent still builds", func(t *testing.T) {
		wantText(t, read(t, r.clone, "action.yml"), "image: Dockerfile")
		log := hostStep(t, r.clone, newHub(t, nil), writes(fixed)).exits(work.ExitRefused).log()
		wantText(t, log, "Build Salvage", "GOPROXY is off")
	})
}
