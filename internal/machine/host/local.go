package host

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"path/filepath"
	"strings"
	"time"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

type local struct {
	Process
	run string
}

// Local is a laptop, or any CI but GitHub's.
func Local(p Process) Host { return local{p, runByTime()} }

func runByTime() string {
	return time.Now().UTC().Format("20060102.150405.") + strings.ToLower(rand.Text()[:4])
}

func (l local) Job() Job {
	return Job{Run: l.run, MatrixLimit: math.MaxInt, Isolation: Isolation{Landlock: proc.Landlock()}}
}

func (local) Shown(path string) string { return path }
func (local) Annotate([]work.Problem)  {}
func (local) HandOver(string) error    { return nil }

func (local) Upload(context.Context, string, string) (string, error) {
	return "", errors.ErrUnsupported
}

func (l local) StateRoot() (string, error) {
	if state := l.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "salvage"), nil
	}
	if home := l.Getenv("HOME"); home != "" {
		return filepath.Join(home, ".local", "state", "salvage"), nil
	}
	return "", fault.Refuse("HOME is not set, so there is no place for Salvage's state; pass --state-dir")
}

func (l local) GitHub(o config.Options) (c api.Config, links work.RunLinks, err error) {
	c = api.Config{Repo: o.Repo, APIURL: l.Getenv("GITHUB_API_URL"), GraphQLURL: l.Getenv("GITHUB_GRAPHQL_URL")}
	server := l.Getenv("GITHUB_SERVER_URL")
	switch {
	case o.Repo == "":
		return c, work.RunLinks{Run: l.run}, nil
	case (server == "") != (c.APIURL == ""):
		err = fault.Refuse("only one of GITHUB_SERVER_URL and GITHUB_API_URL is set; " +
			"set both for an Enterprise host, or neither for github.com")
	case o.AppID != "" && o.AppPrivateKey == "":
		err = fault.Refuse("--app-id needs the App's private key; put it in SALVAGE_APP_PRIVATE_KEY")
	case o.GitHubToken == "" && o.AppID == "":
		err = fault.Refuse("--repo %s needs a token; "+
			"set GITHUB_TOKEN, or leave --repo out to keep the work in the local repository", o.Repo)
	case server == "":
		server, c.APIURL, c.GraphQLURL = "https://github.com", "https://api.github.com", "https://api.github.com/graphql"
	}
	return c, work.RunLinks{Run: l.run, RepoURL: strings.TrimSuffix(server, "/") + "/" + o.Repo}, err
}

func (l local) Inspect(ctx context.Context, git vault.Git, wrecked bool) (vault.Source, error) {
	source, err := l.inspect(ctx, git, wrecked)
	if errors.Is(err, vault.ErrNoRepository) {
		err = fault.Refuse("%s is not in a git repository; "+
			"run Salvage inside the repository that the agent should work on", l.Dir)
	}
	return source, err
}
