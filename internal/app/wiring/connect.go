package wiring

import (
	"cmp"
	"errors"
	"os"
	"time"

	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Connection is an invocation together with where its work goes.
type Connection struct {
	Invocation
	Links work.RunLinks
	// Client is nil, and Replies of no use, if work goes to the user's own repository.
	Client  *api.Client
	Replies forge.Replies
	// began is when the run's time did.
	began time.Time
}

// Connect makes no request. Even with an error, it returns the links.
func (in Invocation) Connect() (Connection, error) {
	o := in.Options
	if in.otherAppPublishes() {
		o.AppID = ""
	}
	settings, links, err := in.Host.GitHub(o)
	c := Connection{Invocation: in, Links: links, began: time.Now()}
	if err := cmp.Or(err, c.checkHandoff()); err != nil || links.Local() {
		return c, err
	}
	settings.Token, settings.AppID, settings.AppPrivateKey = o.GitHubToken, o.AppID, o.AppPrivateKey
	settings.Retry, settings.OnToken = in.Timing.Retry, in.Console.Mask
	c.Client, err = api.New(settings)
	var answered work.Comment
	if event := in.Host.Job().Event; in.Command == Bot {
		answered = work.Comment{ID: event.Comment, Issue: event.Issue.Number}
	}
	c.Replies = forge.NewReplies(c.Client, in.Secrets, links, answered, o.Publishes())
	return c, fault.Refusal(err)
}

// otherAppPublishes reports whether the options name an App only as the one that the second of two jobs will act as.
func (in Invocation) otherAppPublishes() bool {
	return in.Options.HandsOff() && in.Options.AppID != "" && in.Options.AppPrivateKey == ""
}

// checkHandoff refuses a folder that would fail only once there is work to put in it.
func (c Connection) checkHandoff() error {
	folder, option := c.Options.Handoff, c.Options.Spell("handoff")
	if folder == "" {
		return nil
	}
	info, err := os.Stat(c.Locate(folder))
	switch canBeFolder := err == nil && info.IsDir() || errors.Is(err, os.ErrNotExist); {
	case c.Links.Local():
		return fault.Refuse("%s is for work that goes to GitHub; add --repo OWNER/NAME", option)
	case c.Locate(folder) == c.Locate("."):
		return fault.Refuse("%s: %q is the checkout itself; name a folder of its own", option, folder)
	case !canBeFolder:
		return fault.Refuse("%s: %q cannot be a folder; name another", option, folder)
	}
	return nil
}

// remote returns the repository that work is pushed to.
func (c Connection) remote(source vault.Source) vault.Remote {
	if c.Links.Local() {
		return vault.Remote{URL: source.CommonDir}
	}
	return vault.Remote{URL: c.Links.RepoURL + ".git", Token: c.Client.Token, Retry: c.Timing.Retry}
}
