package workspace_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/testkit/repo"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

const ours, forks, unreadable = 1, 2, 3

func pullOf(_ context.Context, number int, _ work.Issue) (work.Pull, error) {
	if number == unreadable {
		return work.Pull{}, errors.New("down")
	}
	return work.Pull{Number: number, Fork: number == forks}, nil
}

func onPull(name string, number int) work.Event {
	issue := work.Issue{Number: number, IsPull: true}
	return work.Event{Name: name, SHA: "event", Issue: issue, Fork: number == forks}
}

func comment(number int, isPull bool) work.Event {
	return work.Event{Name: "issue_comment", SHA: "event", Issue: work.Issue{Number: number, IsPull: isPull}}
}

func TestAdmit(t *testing.T) {
	// Each verdict has a letter for a checkout of the event's commit, of a branch's tip, and of any other commit.
	checkouts := []string{"event", "tip", "other"}
	const all, none, ourCheckouts, onlyTips = "yyy", "nnn", "yyn", "nyn"
	afterFork := work.Event{Name: "workflow_run", SHA: "event", Fork: true}
	for name, c := range map[string]struct {
		event                    work.Event
		ownTask, rescued, unread string
	}{
		"the command line":       {work.Event{}, all, all, onlyTips},
		"a push":                 {work.Event{Name: "push", SHA: "event"}, all, all, ourCheckouts},
		"our pull":               {onPull("pull_request", ours), all, all, onlyTips},
		"a fork's pull":          {onPull("pull_request", forks), onlyTips, none, onlyTips},
		"a review of it":         {onPull("pull_request_review", forks), onlyTips, none, onlyTips},
		"its target":             {onPull("pull_request_target", forks), ourCheckouts, none, ourCheckouts},
		"a run that follows it":  {afterFork, ourCheckouts, none, ourCheckouts},
		"a comment on an issue":  {comment(forks, false), all, all, ourCheckouts},
		"one on our pull":        {comment(ours, true), all, all, ourCheckouts},
		"one on a fork's":        {comment(forks, true), ourCheckouts, none, ourCheckouts},
		"one on an unknown pull": {comment(unreadable, true), ourCheckouts, none, ourCheckouts},
	} {
		for _, o := range []struct {
			workspace.Origin
			want string
		}{
			{workspace.Origin{}, c.ownTask},
			{workspace.Origin{Pulls: []work.Pull{{}, {Number: ours}}}, c.ownTask},
			{workspace.Origin{Rescued: true}, c.rescued},
			{workspace.Origin{Unread: 9}, c.unread},
			{workspace.Origin{Pulls: []work.Pull{{Number: ours}, {Number: forks, Fork: true}}}, none},
			{workspace.Origin{Untrusted: true}, none},
		} {
			for i, head := range checkouts {
				w := workspace.New(workspace.Config{
					Event: c.event, Source: vault.Source{Head: head}, Tips: map[string]string{"main": "tip"}, PullOf: pullOf,
				})
				permit, err := w.Admit(t.Context(), o.Origin)
				want := o.want[i] == 'y'
				if permit.Granted() != want || (err == nil) != want || !want && fault.ExitCode(err) != work.ExitRefused {
					t.Errorf("%s, checkout of %s, %+v: granted %t, %v", name, head, o.Origin, permit.Granted(), err)
				}
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAShellTakesAPermitAndGetsOnlyItsOwnKeys(t *testing.T) {
	const token, key = "ghs_token-of-the-job", "key-of-the-model"
	user := repo.New(t, map[string]string{"a": "old\n"})
	p := host.Process{Dir: user.Dir, Secrets: redact.New(), Environ: append(user.Env(), "PATH="+repo.Path(),
		"INPUT_GITHUB_TOKEN="+token, "MIRROR=https://x:"+token+"@localhost", "ANTHROPIC_API_KEY="+key, "CI=true")}
	p.Console = logs.NewConsole(io.Discard, p.Secrets, logs.Options{})
	git, err := vault.NewGit(p.Environ)
	must(t, err)
	source, err := git.Inspect(t.Context(), user.Dir)
	must(t, err)
	folder, err := rundir.Create(t.Context(), t.TempDir(), "1-1")
	must(t, err)
	defer folder.Unlock()
	v, err := vault.Create(t.Context(), git, folder.Private("vault"), source, vault.Remote{URL: user.Dir})
	must(t, err)
	w := workspace.New(workspace.Config{
		Process: p, Options: config.Options{GitHubToken: token}, Folder: folder, Git: git, Vault: v, Source: source,
	})
	tree, err := w.CheckOut(t.Context(), source.Head, "salvage/fix")
	must(t, err)
	defer func() { must(t, w.Leave(t.Context())) }()
	if strings.HasPrefix(tree.Dir(), source.Root) || user.Git("branch", "--show-current") != "main" {
		t.Errorf("the user's own checkout is used, as %s", tree.Dir())
	}

	refused, _ := w.Admit(t.Context(), workspace.Origin{Untrusted: true})
	_, noAgent := w.AgentShell(refused, tree.Dir())
	_, noGate := w.GateShell(refused, tree.Dir())
	if noAgent == nil || noGate == nil {
		t.Errorf("without a permit: %v, %v", noAgent, noGate)
	}

	permit, err := w.Admit(t.Context(), workspace.Origin{})
	must(t, err)
	agent, noAgent := w.AgentShell(permit, tree.Dir())
	gate, noGate := w.GateShell(permit, tree.Dir())
	must(t, errors.Join(noAgent, noGate))
	for who, env := range map[string][]string{"agent": agent.Env, "gate": gate.Env} {
		all := strings.Join(env, " ")
		if strings.Contains(all, token) || strings.Contains(all, key) != (who == "agent") || !strings.Contains(all, "CI=") {
			t.Errorf("the %s gets %s", who, all)
		}
	}
}
