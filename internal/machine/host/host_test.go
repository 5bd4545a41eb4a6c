package host_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/github/runner"
	"salvage/internal/machine/host"
	"salvage/internal/testkit/repo"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

func with(environ ...string) host.Process { return host.Process{Environ: environ} }

func refused(err error) bool { return err != nil && fault.ExitCode(err) == work.ExitRefused }

func TestShown(t *testing.T) {
	onRunner := host.Actions(with("RUNNER_WORKSPACE=/home/runner/work/widgets"), runner.Context{})
	for _, c := range []struct {
		host       host.Host
		path, want string
	}{
		{onRunner, "/github/runner_temp/run/a.bundle", "/home/runner/work/_temp/run/a.bundle"},
		{onRunner, "/github/home/run/a.bundle", "/home/runner/work/_temp/_github_home/run/a.bundle"},
		{onRunner, "/github/homely/a.bundle", "/github/homely/a.bundle"},
		{host.Actions(with(), runner.Context{}), "/github/runner_temp/a.bundle", "../../_temp/a.bundle"},
		{host.Local(with()), "/github/home/a.bundle", "/github/home/a.bundle"},
	} {
		if got := c.host.Shown(c.path); got != c.want {
			t.Errorf("%s is shown as %s, want %s", c.path, got, c.want)
		}
	}
}

func TestStateRoot(t *testing.T) {
	temp := t.TempDir()
	underAct := runner.Context{TempDir: temp, OutputFile: "/var/run/act/workflow/out"}
	for want, h := range map[string]host.Host{
		"/state/salvage":               host.Local(with("HOME=/home/a", "XDG_STATE_HOME=/state")),
		"/home/a/.local/state/salvage": host.Local(with("HOME=/home/a")),
		"":                             host.Local(with()),
		temp:                           host.Actions(with("HOME=/home/a"), runner.Context{TempDir: temp}),
		"/var/run/act":                 host.Actions(with(), underAct),
	} {
		if got, err := h.StateRoot(); got != want || refused(err) != (want == "") {
			t.Errorf("%q, %v, want %q", got, err, want)
		}
	}
}

func TestTheEvent(t *testing.T) {
	issue := work.Issue{Number: 12, Title: "Fix it"}
	asIssue := work.Issue{Number: 13, Title: "Fix", Body: "All of it.", Author: "ann", Open: true, IsPull: true}
	for _, c := range []struct {
		name, refType, ref string
		payload            runner.Event
		want               work.Event
	}{
		{"push", "branch", "topic", runner.Event{}, work.Event{Branch: "topic", OnBranch: true}},
		{"push", "tag", "v1", runner.Event{}, work.Event{Branch: "main"}},
		{"issues", "branch", "main", runner.Event{Action: "opened", Sender: "ann", Issue: &issue},
			work.Event{Branch: "main", OnBranch: true, Issue: issue}},
		{"issues", "branch", "main", runner.Event{Action: "labeled", Sender: "ann", Issue: &issue},
			work.Event{Branch: "main", OnBranch: true, Issue: issue, Labeller: "ann"}},
		{"pull_request", "branch", "13/merge", runner.Event{Issue: &asIssue, Fork: true},
			work.Event{Branch: "main", Issue: asIssue, Fork: true}},
	} {
		c.payload.DefaultBranch = "main"
		c.want.Name, c.want.Job, c.want.SHA = c.name, "fix", "c0ffee"
		inJob := runner.Context{
			EventName: c.name, Event: c.payload, RefType: c.refType, RefName: c.ref, Job: "fix", SHA: "c0ffee",
		}
		if diff := cmp.Diff(c.want, host.Actions(with(), inJob).Job().Event); diff != "" {
			t.Errorf("%s of %s (-want +got):\n%s", c.name, c.ref, diff)
		}
	}
}

func TestOnlyTheStepsOfAWorkflowsJobShareAName(t *testing.T) {
	if job := host.Actions(with(), runner.Context{RunID: 7}).Job(); job.Run != "7-1" || job.Shared != "7-1" {
		t.Errorf("on a runner: %+v", job)
	}
	for _, h := range []host.Host{host.Local(with()), host.Actions(with(), runner.Context{})} {
		if job := h.Job(); job.Run == "" || job.Run != h.Job().Run || job.Shared != "" {
			t.Errorf("without a run's id: %+v", job)
		}
	}
}

func TestWhereWorkGoes(t *testing.T) {
	const server, api = "http://127.0.0.1:1", "http://127.0.0.1:1/api"
	enterprise := host.Local(with("GITHUB_SERVER_URL="+server+"/", "GITHUB_API_URL="+api))
	inJob := runner.Context{Repository: "a/b", ServerURL: server, APIURL: api}
	token := config.Options{Repo: "a/b", GitHubToken: "token"}
	for name, c := range map[string]struct {
		host    host.Host
		options config.Options
		// want is "local", "refused" or the repository's address.
		want string
	}{
		"no repo":               {enterprise, config.Options{GitHubToken: "token"}, "local"},
		"a repo":                {enterprise, token, server + "/a/b"},
		"no token":              {enterprise, config.Options{Repo: "a/b"}, "refused"},
		"an App with no key":    {enterprise, config.Options{Repo: "a/b", AppID: "1"}, "refused"},
		"half a host":           {host.Local(with("GITHUB_SERVER_URL=" + server)), token, "refused"},
		"a runner":              {host.Actions(with(), inJob), token, server + "/a/b"},
		"a runner and no token": {host.Actions(with(), inJob), config.Options{}, "refused"},
		"no runner":             {host.Actions(with(), runner.Context{}), token, "refused"},
	} {
		forge, links, err := c.host.GitHub(c.options)
		got := links.RepoURL
		switch {
		case refused(err):
			got = "refused"
		case links.Local():
			got = "local"
		case forge.APIURL != api:
			got = forge.APIURL
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestOnARunnerOnlyARescueMakesDoWithoutARepository(t *testing.T) {
	user := repo.New(t, map[string]string{"sub/a": "old\n"})
	git, err := vault.NewGit(append(user.Env(), "PATH="+repo.Path()))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		dir         string
		run, rescue bool
	}{
		"a repository":    {user.Dir, true, true},
		"a part of one":   {filepath.Join(user.Dir, "sub"), false, true},
		"only files":      {t.TempDir(), false, true},
		"not even a path": {filepath.Join(t.TempDir(), "gone"), false, false},
	} {
		for rescue, want := range map[bool]bool{false: c.run, true: c.rescue} {
			p := host.Process{Dir: c.dir}
			source, err := host.Actions(p, runner.Context{}).Inspect(t.Context(), git, rescue)
			if refused(err) == want || want && (source.Root != p.Locate(".") || (source.GitDir != "") != c.run) {
				t.Errorf("%s, rescue %t: %+v, %v", name, rescue, source, err)
			}
		}
	}
}

func TestLocateFollowsLinksInAsMuchOfAPathAsExists(t *testing.T) {
	target, p := host.Process{}.Locate(t.TempDir()), host.Process{Dir: t.TempDir()}
	if err := os.Symlink(target, filepath.Join(p.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	if got := p.Locate("link/not/yet/"); got != filepath.Join(target, "not", "yet") {
		t.Errorf("%s is not in %s", got, target)
	}
}
