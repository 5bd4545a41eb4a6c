package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"salvage/internal/artifact"
	"salvage/internal/forge"
	"salvage/internal/publish"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// runName is the runner's id and attempt or, off a runner, the time.
func (s Setting) runName() string {
	if s.Runner != nil && s.Runner.RunID != 0 {
		return fmt.Sprintf("%d-%d", s.Runner.RunID, max(s.Runner.RunAttempt, 1))
	}
	return time.Now().UTC().Format("20060102.150405.") + strings.ToLower(rand.Text()[:4])
}

// Connect gives the client of the repository on GitHub, or nil if work goes to the local one. It makes no request.
func (s Setting) Connect() (*forge.Client, work.RunLinks, error) {
	o, site := s.Options, work.RunLinks{Run: s.runName()}
	c := forge.Config{Token: o.GitHubToken, AppID: o.AppID, AppPrivateKey: o.AppPrivateKey, OnToken: s.Console.Mask}
	c.OnRateLimit = func(wait time.Duration) {
		s.Console.Say("GitHub's rate limit is reached; waiting %s.", wait.Round(time.Second))
	}
	switch {
	case s.Runner != nil:
		c.Repo, c.APIURL, c.GraphQLURL = s.Runner.Repository, s.Runner.APIURL, s.Runner.GraphQLURL
		site.RepoURL, site.RunURL = s.Runner.RepoURL(), s.Runner.RunURL()
		if c.Repo == "" || c.APIURL == "" || s.Runner.ServerURL == "" {
			return nil, site, Refuse("GITHUB_REPOSITORY, GITHUB_SERVER_URL and GITHUB_API_URL must be set, as a runner sets them; elsewhere use `salvage run`")
		}
		if c.Token == "" && c.AppID == "" {
			return nil, site, Refuse("github_token is empty; leave it out to use the job's token, check that the secret it names exists, or set app_id and app_private_key")
		}
	case o.Repo == "":
		return nil, site, nil
	default:
		c.Repo, c.APIURL, c.GraphQLURL = o.Repo, s.Getenv("GITHUB_API_URL"), s.Getenv("GITHUB_GRAPHQL_URL")
		server := s.Getenv("GITHUB_SERVER_URL")
		if (server == "") != (c.APIURL == "") {
			return nil, site, Refuse("only one of GITHUB_SERVER_URL and GITHUB_API_URL is set; set both for an Enterprise host, or neither for github.com")
		}
		if server == "" {
			server, c.APIURL, c.GraphQLURL = "https://github.com", "https://api.github.com", "https://api.github.com/graphql"
		}
		site.RepoURL = strings.TrimSuffix(server, "/") + "/" + o.Repo
		if c.AppID != "" && c.AppPrivateKey == "" {
			return nil, site, Refuse("--app-id needs the App's private key; put it in SALVAGE_APP_PRIVATE_KEY")
		}
		if c.Token == "" && c.AppID == "" {
			return nil, site, Refuse("--repo %s needs a token; set GITHUB_TOKEN, or leave --repo out to keep the work in the local repository", o.Repo)
		}
	}
	client, err := forge.New(c)
	return client, site, refusal(err)
}

// inspect finds the user's repository. A rescue on a runner goes on without one, since the other tool may have
// wrecked it.
func (s Setting) inspect(ctx context.Context, git vault.Git, wreckAllowed bool) (vault.Source, error) {
	dir, err := filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return vault.Source{}, Refuse("the workspace %q cannot be opened: %w", s.Dir, err)
	}
	source, err := git.Inspect(ctx, dir)
	missing := errors.Is(err, vault.ErrNoRepository) || err == nil && s.Runner != nil && source.Root != dir
	switch {
	case (missing || err != nil) && wreckAllowed && s.Runner != nil:
		return vault.Source{Root: dir, SHA256: len(s.Runner.SHA) == 64}, nil
	case missing && s.Runner != nil:
		return source, Refuse("the workspace %s is not a git repository; add actions/checkout, without `path`, before this step", s.Dir)
	case missing:
		return source, Refuse("%s is not in a git repository; run Salvage inside the repository that the agent should work on", s.Dir)
	case err != nil:
		return source, refusal(err)
	case source.Head == "" && !wreckAllowed:
		return source, Refuse("the git repository %s has no commit; commit something for the agent to start from", source.Root)
	}
	return source, nil
}

func (s *Session) remote() vault.Remote {
	if s.Forge == nil {
		return vault.Remote{URL: s.Source.CommonDir}
	}
	return vault.Remote{URL: s.Site.RepoURL + ".git", Token: s.Forge.Token}
}

func (s *Session) publishing() publish.Config {
	c := publish.Config{
		Vault: s.Vault, Secrets: s.Secrets, Site: s.Site, BundleDir: string(s.dir), Shown: s.shown,
		Labels: s.Options.PRLabels, Reviewers: s.Options.PRReviewers,
	}
	if s.Forge != nil {
		c.Forge = s.Forge
	}
	if runner := s.Runner; runner != nil {
		c.Upload = func(ctx context.Context, name, path string) (string, error) {
			id, err := artifact.Upload(ctx, artifact.Config{ResultsURL: runner.ResultsURL, Token: runner.RuntimeToken}, name, path)
			return cmp.Or(runner.ArtifactURL(id), runner.RunURL()), err
		}
	}
	return c
}

// Root is the top of the repository that the host's directory lies in.
func (h Host) Root(ctx context.Context) (string, error) {
	git, err := vault.NewGit(h.Environ)
	if err != nil {
		return "", refusal(err)
	}
	source, err := Setting{Host: h}.inspect(ctx, git, true)
	return source.Root, err
}
