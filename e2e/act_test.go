//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"salvage/internal/config"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/model"
)

// act runs workflows on an island, against its own GitHub and model server.
type act struct {
	t      *testing.T
	island *island
	hub    *hub.Hub
	engine string
	// flags are act's, and options the engine's, for every container.
	flags, options []string
	// action is the folder of OWNER/salvage@v1.
	action string
	// artifacts is where act's artifact server stores uploads.
	artifacts string
	// name starts those of the workflow's containers and volumes.
	name string
	runs int
}

// newAct has the example project, the examples' configuration and any other files.
func newAct(t *testing.T, files hub.Files) *act {
	t.Helper()
	all := project(files)
	all[config.DefaultFile] = read(t, root, "examples", config.DefaultFile)
	return newActOn(t, all)
}

func newActOn(t *testing.T, files hub.Files) *act {
	t.Helper()
	// act would build the Dockerfile again for each job.
	action := t.TempDir()
	prebuilt := replace(t, read(t, root, "action.yml"), "image: Dockerfile", "image: docker://"+image(t))
	write(t, filepath.Join(action, "action.yml"), prebuilt)
	check(t, os.CopyFS(filepath.Join(action, "action", "host"), os.DirFS(filepath.Join(root, "action", "host"))))
	a := &act{t: t, action: action, artifacts: t.TempDir(), name: unique()}
	a.flags = []string{"--local-repository", "OWNER/salvage@v1=" + action}
	// All of act's jobs share this volume, and two that made it at once would clash. It may be there already.
	_ = engine("volume", "create", "act-toolcache").Run()
	a.engine, a.island = engineAddress(t), newIsland(t)
	t.Cleanup(func() {
		for _, name := range a.containers() {
			removeContainer(name)
		}
	})
	a.hub = hub.New(t)
	a.hub.Commit(hub.DefaultBranch, files)
	a.setEnv(a.hub.Env())
	return a
}

func (a *act) setEnv(env []string) {
	for _, variable := range env {
		a.flags = append(a.flags, "--env", variable)
	}
}

// model starts the model server for Claude Code. The key is the workflow's secret, and so is not among the variables.
func (a *act) model(script ...model.Step) *model.Server {
	server := model.New(a.t, script...)
	env, _ := claude.at(server)
	a.setEnv(env[1:])
	return server
}

var workflowName = regexp.MustCompile(`(?m)^name: .*$`)

// start runs a workflow for an event, in a fresh checkout.
func (a *act) start(workflow string, event hub.Event) *process {
	a.t.Helper()
	a.runs++
	// act names containers after the workflow, so two of one name cannot run at once.
	file := filepath.Join(a.t.TempDir(), "workflow.yml")
	// act does not enforce `permissions`, so a step that hands its work over is given the token that they would make.
	const with = "with:\n          "
	workflow = strings.ReplaceAll(workflow, with+"handoff:", with+"github_token: "+hub.ReadToken+"\n          handoff:")
	write(a.t, file, workflowName.ReplaceAllString(workflow, "name: "+a.name))
	job := a.hub.NewJob(event, hub.CheckoutNoToken)
	cmd := command(a.t, "act", append([]string{
		event.Name, "--workflows", file, "--eventpath", job.Getenv("GITHUB_EVENT_PATH"), "--actor", event.Actor,
		"--env", fmt.Sprint("GITHUB_RUN_ID=", a.runs),
		"--secret", "GITHUB_TOKEN=" + hub.Token, "--secret", "ANTHROPIC_API_KEY=" + modelKey,
		"--platform", "ubuntu-latest=" + image(a.t), "--pull=false", "--action-offline-mode", "--no-cache-server", "--rm",
		"--network", "none", "--container-daemon-socket", "-",
		// act's own flag cannot name a container's network.
		"--container-options=--network=" + a.island.network + " " + strings.Join(a.options, " "),
		"--artifact-server-path", a.artifacts, "--artifact-server-addr", "127.0.0.1", "--artifact-server-port", freePort(a.t),
	}, a.flags...)...)
	cmd.Dir, cmd.Env = job.Workspace, append(cmd.Env, "ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST="+a.engine)
	return a.island.start(cmd)
}

// killSalvage kills the container of the step that is running.
func (a *act) killSalvage() {
	for _, name := range a.containers() {
		if strings.Contains(mustRun(a.t, engine("inspect", "--format", "{{.Path}}", name)), "salvage") {
			mustRun(a.t, engine("kill", name))
		}
	}
}

// containers lists those that act has made for this test and not removed.
func (a *act) containers() []string {
	names, _ := output(engine("ps", "--all", "--format", "{{.Names}}", "--filter", "name="+a.name))
	return strings.Fields(names)
}

// freePort is for a program that cannot be told to pick a port by itself.
func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}
