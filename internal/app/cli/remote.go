package cli

import (
	"cmp"
	"context"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/deliver/publish"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// remote is where work goes: a repository on GitHub, or the user's own.
type remote struct {
	links work.RunLinks
	// opened is when the run's time began.
	opened      time.Time
	git         func(vault.Source) vault.Remote
	tracker     func(backlog.Repository) backlog.Tracker
	destination func(config.Options) publish.Destination
	board       command.Board
	rules       command.Rules
	account     command.Account
	signer      publish.Signer
	probe       func(ctx context.Context, baseBranch string) []error
}

// connect makes no request.
func (in invocation) connect() (remote, error) {
	_, links, err := in.host.GitHub(in.withOwnCredentials())
	if err != nil || !links.Local() {
		to, _, _, err := in.connectGitHub()
		return to, err
	}
	return remote{
		links: links, opened: time.Now(), tracker: backlog.Local, rules: command.NoRules{},
		board: publish.Local{}, account: command.NoAccount{},
		destination: func(config.Options) publish.Destination { return publish.Local{} },
		git:         func(s vault.Source) vault.Remote { return vault.Remote{URL: s.CommonDir} },
		probe:       func(context.Context, string) []error { return nil },
	}, in.checkHandoff(links)
}

// withOwnCredentials leaves out an App that is named only as the one that will publish.
func (in invocation) withOwnCredentials() config.Options {
	o := in.options
	if o.HandsOff() && o.AppPrivateKey == "" {
		o.AppID = ""
	}
	return o
}

func (in invocation) connectGitHub() (remote, *api.Client, *publish.GitHub, error) {
	o := in.withOwnCredentials()
	c, links, err := in.host.GitHub(o)
	if err := cmp.Or(err, in.checkHandoff(links)); err != nil {
		return remote{links: links}, nil, nil, err
	}
	c.Token, c.AppID, c.AppPrivateKey, c.OnToken = o.GitHubToken, o.AppID, o.AppPrivateKey, in.Console.Mask
	c.OnRateLimit = func(wait time.Duration) {
		in.Console.Say("GitHub's rate limit is reached; waiting %s.", wait.Round(time.Second))
	}
	c.Retry = in.Timing.Retry
	client, err := api.New(c)
	github := func(o config.Options) *publish.GitHub {
		g := publish.NewGitHub(client, in.Secrets, links, o.PRLabels, o.PRReviewers)
		if event := in.host.Job().Event; in.command == "bot" {
			g.Answer(work.Comment{ID: event.Comment, Issue: event.Issue.Number})
		}
		if o.Publishes() {
			g.Repeatable()
		}
		return g
	}
	to := remote{
		links: links, opened: time.Now(), probe: client.Probe, rules: client, board: github(o),
		account: client, signer: client,
		destination: func(o config.Options) publish.Destination { return github(o) },
		git: func(vault.Source) vault.Remote {
			return vault.Remote{URL: links.RepoURL + ".git", Token: client.Token, Retry: in.Timing.Retry}
		},
		tracker: func(r backlog.Repository) backlog.Tracker { return backlog.GitHub(client, r) },
	}
	if o.HandsOff() {
		to.board = publish.Local{}
	}
	if o.AppID != in.options.AppID {
		to.rules = unknownBypass{client}
	}
	return to, client, github(o), fault.Refusal(err)
}
