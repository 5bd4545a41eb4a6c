//go:build e2e

package e2e

import (
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v4"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// runnerID is the user and the group of GitHub's runner.
const runnerID = 1001

// runner starts the image as GitHub's runner does, from which act differs in its mounts, its variables and its signals.
type runner struct {
	t   testing.TB
	hub *hub.Hub
	job *hub.Job
	// mounts maps the host's paths to the container's, the inner ones first.
	mounts [][2]string
	// socket stands in for the engine's.
	socket  string
	network string
	// options are for the engine, and env has the step's variables, with the host's paths.
	options, env []string
	inputs       stage.Inputs
	// image is the one that steps start, and container the name of the step that was started last.
	image, container string
}

// Whether a runner's containers have a network. Only those on an island may have a real agent.
const (
	onAnIsland = true
	online     = false
)

// newRunner has checked out the example, with the token stored as actions/checkout@v6 stores it.
func newRunner(t testing.TB, sealed bool, files hub.Files, arrange ...func(*hub.Hub)) *runner {
	t.Helper()
	built, network := image(t), "host"
	if sealed {
		network = newIsland(t).network
	}
	r := &runner{t: t, hub: newHub(t, files), image: built, network: network, socket: dummySocket(t)}
	for _, change := range arrange {
		change(r.hub)
	}
	r.job = r.hub.NewJob(r.hub.ScheduleEvent(), hub.CheckoutV6)

	// The runner's temp folder is `_temp`, beside the folder that RUNNER_WORKSPACE names.
	jobs := filepath.Dir(r.job.Temp)
	check(t, errors.Join(os.Symlink(r.job.Temp, filepath.Join(jobs, "_temp")), os.Chown(jobs, runnerID, runnerID)))
	check(t, os.Mkdir(filepath.Join(r.job.Temp, "_github_home"), 0o755))
	r.env = slices.Concat(r.job.Env, []string{"RUNNER_WORKSPACE=" + filepath.Join(jobs, hub.Name), "HOME=/github/home"})
	r.mounts = [][2]string{
		{r.socket, "/var/run/docker.sock"},
		{filepath.Join(r.job.Temp, "_github_home"), "/github/home"},
		{filepath.Join(r.job.Temp, "_github_workflow"), "/github/workflow"},
		{filepath.Join(r.job.Temp, "_runner_file_commands"), "/github/file_commands"},
		{r.job.Temp, "/github/runner_temp"},
		{r.job.Workspace, "/github/workspace"},
	}
	r.walk(func(path string, _ fs.FileInfo) { check(t, os.Lchown(path, runnerID, runnerID)) })
	return r
}

// dummySocket makes one that leads nowhere, and that every user may connect to.
func dummySocket(t testing.TB) string {
	t.Helper()
	path := filepath.Join(scratch, unique()+".sock")
	listener, err := net.Listen("unix", path)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	check(t, os.Chmod(path, 0o666))
	return path
}

func (r *runner) walk(visit func(string, fs.FileInfo)) {
	for _, dir := range []string{r.job.Workspace, r.job.Temp} {
		check(r.t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				visit(path, info)
			}
			return err
		}))
	}
}

// wantOwned checks that the runner could clean up all that is in the workspace and the temp folder.
func (r *runner) wantOwned() {
	r.t.Helper()
	r.walk(func(path string, info fs.FileInfo) {
		if stat := info.Sys().(*syscall.Stat_t); stat.Uid != runnerID || stat.Gid != runnerID {
			r.t.Errorf("%s belongs to %d:%d, not to the runner", path, stat.Uid, stat.Gid)
		}
	})
}

// manifest is what the runner reads of action.yml.
type manifest struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Image string
		Args  []string
		Post  string `yaml:"post-entrypoint"`
	}
}

func (r *runner) manifest() (m manifest) {
	check(r.t, yaml.Unmarshal([]byte(read(r.t, root, "action.yml")), &m))
	return m
}

// main starts the main step for the example's task, whose inputs the others change.
func (r *runner) main(others stage.Inputs) *process {
	r.t.Helper()
	r.inputs = stage.Inputs{}
	for name, input := range r.manifest().Inputs {
		r.inputs[name] = input.Default
	}
	maps.Copy(r.inputs, stage.Inputs{
		"github_token": hub.Token, "job_index": "", "name": "fix", "prompt": prompt, "verify": "node --test",
	})
	maps.Copy(r.inputs, others)
	return r.step()
}

// post starts the post step, in a new container.
func (r *runner) post() *process {
	r.t.Helper()
	return r.step("--entrypoint", r.manifest().Runs.Post)
}

func (r *runner) step(options ...string) *process {
	r.t.Helper()
	r.container = container(r.t)
	args := slices.Concat([]string{
		"run", "--name", r.container, "--workdir", "/github/workspace", "--rm", "--network", r.network,
	}, options, r.options)
	env := slices.Clone(r.env)
	for name, value := range r.inputs {
		env = append(env, "INPUT_"+strings.ToUpper(name)+"="+value)
	}
	for _, variable := range env {
		args = append(args, "--env", r.translate(variable))
	}
	for _, mount := range r.mounts {
		args = append(args, "--volume", mount[0]+":"+mount[1])
	}
	cmd := command(r.t, engineName(), slices.Concat(args, []string{r.image}, r.manifest().Runs.Args)...)
	cmd.Env = engineEnv()
	return start(r.t, cmd)
}

// translate rewrites a value that starts with a mounted path.
func (r *runner) translate(variable string) string {
	name, value, _ := strings.Cut(variable, "=")
	for _, mount := range r.mounts {
		if rest, ok := strings.CutPrefix(value, mount[0]); ok {
			return name + "=" + mount[1] + rest
		}
	}
	return variable
}

// later runs a script as a later `run:` step would: in the workspace, as the runner's user, with the host's paths.
func (r *runner) later(script string) string {
	r.t.Helper()
	jobs := filepath.Dir(r.job.Temp)
	return mustRun(r.t, engine("run", "--rm", "--name", container(r.t), "--network", r.network,
		"--user", "1001:1001", "--env", "HOME=/tmp",
		"--volume", jobs+":"+jobs, "--workdir", r.job.Workspace, "--entrypoint", "bash", image(r.t), "-e", "-c", script))
}

// result reads the record, as a later step does.
func (r *runner) result() work.Result {
	r.t.Helper()
	return stage.ParseResult(r.t, []byte(r.later("cat "+r.job.Outputs()["result"])))
}
