package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/github/artifact"
	"salvage/internal/github/runner"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Where the runner mounts its temp folder and a home for Docker actions, and where act shares files between steps.
const (
	containerTemp = "/github/runner_temp"
	containerHome = "/github/home"
	actShared     = "/var/run/act"
)

type actions struct {
	Process
	runner runner.Context
	job    Job
}

// Actions is a runner of GitHub Actions.
func Actions(p Process, runner runner.Context) Host {
	a := actions{Process: p, runner: runner}
	a.job = Job{Event: eventOf(runner), MatrixLimit: 256, Isolation: Isolation{
		OwnsCheckout: true, SeparateUser: os.Geteuid() == 0, Closed: a.closedPaths(),
		Private: a.runnersFolders(), Landlock: proc.Landlock(),
	}}
	a.job.Artifacts = artifact.Config{ResultsURL: runner.ResultsURL, Token: runner.RuntimeToken, Retry: p.Timing.Retry}
	a.job.Artifacts.Retention = time.Duration(runner.RetentionDays) * 24 * time.Hour
	if runner.RunID != 0 {
		a.job.Shared = fmt.Sprintf("%d-%d", runner.RunID, max(runner.RunAttempt, 1))
	}
	a.job.Run = cmp.Or(a.job.Shared, runByTime())
	return a
}

func eventOf(r runner.Context) work.Event {
	e := work.Event{Name: r.EventName, Job: r.Job, SHA: r.SHA, Branch: r.Event.DefaultBranch, Fork: r.Event.Fork}
	e.Workflow = r.Workflow
	if r.RefType != "tag" && r.RefName != "" && !e.AboutPull() {
		e.Branch, e.OnBranch = r.RefName, r.SHA != ""
	}
	if (e.Name == work.CommentEvent || e.Name == work.ReviewEvent) && r.Event.Comment != nil {
		e.Comment = r.Event.Comment.ID
	}
	if r.Event.Action == "labeled" {
		e.Labeller = r.Event.Sender
	}
	e.Issue = *cmp.Or(r.Event.Issue, &work.Issue{})
	return e
}

// closedPaths are those of a runner that hold secrets, steer later steps or control the machine.
func (a actions) closedPaths() []string {
	r := a.runner
	closed := []string{"/var/run/docker.sock"}
	if socket, ok := strings.CutPrefix(a.Getenv("DOCKER_HOST"), "unix://"); ok {
		closed = append(closed, socket)
	}
	for _, file := range []string{r.OutputFile, r.EnvFile, r.PathFile, r.StateFile, r.SummaryFile} {
		closed = append(closed, file)
		if file != "" && filepath.Dir(file) != r.TempDir {
			closed = append(closed, filepath.Dir(file))
		}
	}
	if r.TempDir == containerTemp {
		return append(closed, containerTemp, containerHome)
	}
	// On the host, the temp folder also has tools that earlier steps installed. The scripts of `run:` steps have
	// secrets written into them.
	entries, _ := os.ReadDir(r.TempDir) // without the folder there is nothing to close
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "git-credentials-") || strings.HasSuffix(name, ".sh") {
			closed = append(closed, filepath.Join(r.TempDir, name))
		}
	}
	return closed
}

// runnersFolders returns its temp folder, the one above with its actions and other checkouts, and the one above that
// if the runner is installed there, with its own credentials.
func (a actions) runnersFolders() []string {
	folders, jobs := []string{a.runner.TempDir}, filepath.Dir(a.runner.TempDir)
	if filepath.Base(a.runner.TempDir) == "_temp" {
		folders = append(folders, jobs)
	}
	if _, err := os.Stat(filepath.Join(jobs, "..", ".runner")); err == nil {
		folders = append(folders, filepath.Dir(jobs))
	}
	return folders
}

func (a actions) Job() Job { return a.job }

// StateRoot must be a folder that the post step's container gets too.
func (a actions) StateRoot() (string, error) {
	_, noTemp := os.Stat(a.runner.TempDir)
	_, noHome := os.Stat(containerHome)
	switch {
	case strings.HasPrefix(a.runner.OutputFile, actShared+"/"):
		return actShared, nil
	case noTemp != nil && noHome == nil: // older runners do not mount their temp folder
		return containerHome, nil
	}
	return cmp.Or(a.runner.TempDir, os.TempDir()), nil
}

// Shown translates paths on the way out of a container, which the runner does only on the way in. Its temp folder lies
// beside the folder that holds the workspace.
func (a actions) Shown(path string) string {
	hostTemp := filepath.Join("..", "..", "_temp")
	if parent := a.Getenv("RUNNER_WORKSPACE"); parent != "" {
		hostTemp = filepath.Join(filepath.Dir(parent), "_temp")
	}
	if rest, ok := strings.CutPrefix(path, containerTemp+"/"); ok {
		return filepath.Join(hostTemp, rest)
	}
	if rest, ok := strings.CutPrefix(path, containerHome+"/"); ok {
		return filepath.Join(hostTemp, "_github_home", rest)
	}
	return path
}

func (a actions) GitHub(o config.Options) (c api.Config, links work.RunLinks, err error) {
	r := a.runner
	switch {
	case r.Repository == "" || r.APIURL == "" || r.ServerURL == "":
		err = fault.Refuse("GITHUB_REPOSITORY, GITHUB_SERVER_URL and GITHUB_API_URL must be set, as a runner sets them; " +
			"elsewhere use `salvage run`")
	case o.GitHubToken == "" && o.AppID == "":
		err = fault.Refuse("github_token is empty; leave it out to use the job's token, " +
			"check that the secret it names exists, or set app_id and app_private_key")
	}
	c = api.Config{Repo: r.Repository, APIURL: r.APIURL, GraphQLURL: r.GraphQLURL}
	return c, work.RunLinks{Run: a.job.Run, RunURL: r.RunURL(), RepoURL: r.RepoURL()}, err
}

func (a actions) Inspect(ctx context.Context, git vault.Git, wrecked bool) (vault.Source, error) {
	source, err := a.inspect(ctx, git, wrecked)
	dir := a.Locate(".")
	missing := errors.Is(err, vault.ErrNoRepository) || source.Root != "" && source.Root != dir
	switch _, gone := os.Stat(dir); {
	case gone != nil: // not even files are left
	case wrecked && (missing || err != nil):
		return vault.Source{Root: dir, SHA256: len(a.runner.SHA) == 64}, nil
	case missing:
		err = fault.Refuse("the workspace %s is not a git repository; "+
			"add actions/checkout, without `path`, before this step", a.Dir)
	}
	return source, err
}

func (a actions) Upload(ctx context.Context, name, path string) (string, error) {
	stored, err := artifact.Upload(ctx, a.job.Artifacts, name, path)
	return cmp.Or(a.runner.ArtifactURL(stored.ID), a.runner.RunURL()), err
}

func (a actions) Annotate(problems []work.Problem) {
	for _, problem := range problems {
		annotate := a.Console.Warn
		if problem.Fatal {
			annotate = a.Console.Error
		}
		annotate("%s", strings.TrimSpace(problem.What+" "+problem.Remedy))
	}
}

// HandOver gives the files to the workspace's owner, so that later steps can read them and the runner can remove them.
func (a actions) HandOver(dir string) error {
	info, err := os.Stat(a.Dir)
	if _, gone := os.Stat(dir); err != nil || gone != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}
