package hub

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// CheckoutStyle is where actions/checkout leaves the job's token.
type CheckoutStyle int

// The styles.
const (
	// CheckoutV4 has the token in .git/config.
	CheckoutV4 CheckoutStyle = iota
	// CheckoutV6 has it in a file under RUNNER_TEMP, which .git/config includes.
	CheckoutV6
	// CheckoutNoToken is `persist-credentials: false`.
	CheckoutNoToken
)

// Job is a runner that has just run actions/checkout.
type Job struct {
	// Env is what the runner gives an action, as NAME=value. It has no INPUT_*, PATH or HOME.
	Env []string
	// Workspace holds a checkout of depth 1 whose origin is the hub.
	Workspace string
	Temp      string
	RunID     int64

	hub   *Hub
	event Event
	style CheckoutStyle
}

// NewJob prepares a run of its own for the event.
func (h *Hub) NewJob(e Event, style CheckoutStyle) *Job {
	h.t.Helper()
	defer h.lock()()
	return h.newJob(e, style, h.nextID(), "agent")
}

// Sibling prepares another job of the same run, on a runner of its own.
func (j *Job) Sibling(id string) *Job {
	j.hub.t.Helper()
	defer j.hub.lock()()
	return j.hub.newJob(j.event, j.style, j.RunID, id)
}

func (h *Hub) newJob(e Event, style CheckoutStyle, run int64, id string) *Job {
	h.t.Helper()
	dir := h.tempDir("job")
	j := &Job{
		Workspace: filepath.Join(dir, "workspace"), Temp: filepath.Join(dir, "temp"), RunID: run,
		hub: h, event: e, style: style,
	}
	eventPath := filepath.Join(j.Temp, "_github_workflow", "event.json")
	h.write(eventPath, e.Payload)
	name := strings.TrimPrefix(strings.TrimPrefix(e.Ref, "refs/heads/"), "refs/pull/")
	j.Env = append(h.Env(),
		"CI=true", "GITHUB_ACTIONS=true", "GITHUB_ACTION=salvage", "GITHUB_JOB="+id, "GITHUB_ACTOR="+e.Actor,
		"GITHUB_RUN_ID="+strconv.FormatInt(j.RunID, 10), "GITHUB_RUN_ATTEMPT=1",
		"GITHUB_EVENT_NAME="+e.Name, "GITHUB_EVENT_PATH="+eventPath,
		"GITHUB_SHA="+e.SHA, "GITHUB_REF="+e.Ref, "GITHUB_REF_NAME="+name, "GITHUB_REF_TYPE=branch",
		"GITHUB_WORKSPACE="+j.Workspace, "RUNNER_TEMP="+j.Temp,
		"ACTIONS_RESULTS_URL="+h.URL+"/", "ACTIONS_RUNTIME_TOKEN="+runtimeToken(fmt.Sprint("run-", run), filepath.Base(dir)))
	commandFiles := []string{"GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_STATE", "GITHUB_ENV", "GITHUB_PATH"}
	for _, variable := range commandFiles {
		h.write(j.commandFile(variable), nil)
		j.Env = append(j.Env, variable+"="+j.commandFile(variable))
	}
	h.checkout(j, e, style)
	return j
}

func (h *Hub) write(path string, data []byte) {
	h.must(os.MkdirAll(filepath.Dir(path), 0o755))
	h.must(os.WriteFile(path, data, 0o644))
}

// checkout fetches from the disk, so that it is in no log and meets no fault.
func (h *Hub) checkout(j *Job, e Event, style CheckoutStyle) {
	h.t.Helper()
	git := func(args ...string) {
		h.t.Helper()
		_, err := h.run(j.Workspace, nil, nil, args...)
		h.must(err)
	}
	h.must(os.Mkdir(j.Workspace, 0o755))
	git("init", "--quiet")
	branch, onBranch := strings.CutPrefix(e.Ref, "refs/heads/")
	if tracking := "refs/remotes/origin/" + branch; onBranch {
		git("fetch", "--quiet", "--no-tags", "--depth=1", "file://"+h.Dir, "+"+e.SHA+":"+tracking)
		git("checkout", "--quiet", "-B", branch, tracking)
	} else {
		tracking = "refs/remotes/" + strings.TrimPrefix(e.Ref, "refs/")
		git("fetch", "--quiet", "--no-tags", "--depth=1", "file://"+h.Dir, "+"+e.SHA+":"+tracking)
		git("checkout", "--quiet", "--detach", e.SHA)
	}

	config := fmt.Sprintf("[remote \"origin\"]\n\turl = %s\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n"+
		"[gc]\n\tauto = 0\n", h.RepoURL)
	credentials := fmt.Sprintf("[http \"%s/\"]\n\textraheader = AUTHORIZATION: basic %s\n",
		h.URL, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+Token)))
	switch style {
	case CheckoutV4:
		config += credentials
	case CheckoutV6:
		const file = "git-credentials-6f1c0e9a-52d7-4b7e-9d35-0c8a41f2b6e3.config"
		h.write(filepath.Join(j.Temp, file), []byte(credentials))
		const include = "[includeIf \"gitdir:%[1]s/.git\"]\n\tpath = %[2]s\n" +
			"[includeIf \"gitdir:%[1]s/.git/worktrees/*\"]\n\tpath = %[2]s\n"
		config += fmt.Sprintf(include, j.Workspace, filepath.Join(j.Temp, file))
		config += fmt.Sprintf(include, "/github/workspace", "/github/runner_temp/"+file)
	}
	h.must(appendFile(filepath.Join(j.Workspace, ".git", "config"), config))
}

func (j *Job) commandFile(variable string) string {
	return filepath.Join(j.Temp, "_runner_file_commands", strings.ToLower(variable))
}

func (j *Job) read(variable string) string {
	data, err := os.ReadFile(j.commandFile(variable))
	j.hub.must(err)
	return string(data)
}

// Getenv reads a variable of Env.
func (j *Job) Getenv(name string) (value string) {
	for _, entry := range j.Env {
		if v, found := strings.CutPrefix(entry, name+"="); found {
			value = v
		}
	}
	return value
}

// Summary gives the step's summary.
func (j *Job) Summary() string { return j.read("GITHUB_STEP_SUMMARY") }

// Outputs reads the step's outputs by the runner's rules. A file that would fail the step fails the test.
func (j *Job) Outputs() map[string]string {
	j.hub.t.Helper()
	outputs := map[string]string{}
	for rest := j.read("GITHUB_OUTPUT"); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, simple := strings.Cut(line, "=")
		switch {
		case line == "":
			continue
		case strings.Contains(name, "<<"):
			var delimiter string
			var closed bool
			name, delimiter, _ = strings.Cut(line, "<<")
			value, rest, closed = strings.Cut("\n"+rest+"\n", "\n"+delimiter+"\n")
			if !closed {
				j.hub.must(fmt.Errorf("the output %s has no matching delimiter", name))
			}
			value = strings.TrimPrefix(value, "\n")
		case !simple:
			j.hub.must(fmt.Errorf("the line %q of the outputs has an invalid format", line))
		}
		outputs[name] = value
	}
	return outputs
}
