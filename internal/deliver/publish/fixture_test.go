package publish_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/config"
	"salvage/internal/deliver/publish"
	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

const branch = "salvage/fix"

// job is a run on a hub, with a vault and a store of artifacts.
type job struct {
	*hub.Hub
	t       *testing.T
	github  *forge.GitHub
	secrets *redact.Secrets
	base    string
	vault   *vault.Vault
	// uploadErr is the answer to each upload.
	uploadErr error
}

func newJob(t *testing.T) *job {
	t.Helper()
	t.Parallel()
	j := &job{Hub: hub.New(t), t: t, secrets: redact.New()}
	j.base = j.Commit(hub.DefaultBranch, hub.Files{"a": "old\n"})
	git, err := vault.NewGit([]string{"PATH=" + repo.Path()})
	must(t, err)
	source, err := git.Inspect(t.Context(), j.NewJob(j.ScheduleEvent(), hub.CheckoutNoToken).Workspace)
	must(t, err)
	remote := vault.Remote{URL: j.RepoURL, Token: func(context.Context) (string, error) { return hub.Token, nil }}
	j.vault, err = vault.Create(t.Context(), git, filepath.Join(t.TempDir(), "vault"), source, remote)
	must(t, err)
	client, err := api.New(api.Config{APIURL: j.APIURL, GraphQLURL: j.GraphQLURL, Repo: hub.Repo, Token: hub.Token})
	must(t, err)
	links := work.RunLinks{Run: "1-1", RepoURL: j.RepoURL, RunURL: j.RepoURL + "/actions/runs/1"}
	options := config.Options{PRLabels: []string{"agent"}, PRReviewers: []string{hub.Writer}}
	replies := forge.NewReplies(client, j.secrets, links, work.Comment{}, false)
	j.github = forge.NewGitHub(replies, forge.Repository{Vault: j.vault, Options: options}, time.Now())
	return j
}

func (j *job) Shown(path string) string { return path }

func (j *job) Upload(_ context.Context, name, _ string) (string, error) {
	return j.URL + "/" + name, j.uploadErr
}

// publisher is that of the run 1-1, with the default branch for a base.
func (j *job) publisher(target work.Target) *publish.Publisher {
	target.Run, target.BaseBranch = "1-1", hub.DefaultBranch
	c := publish.Config{Vault: j.vault, Destination: j.github, Secrets: j.secrets, BundleDir: j.t.TempDir(), Artifacts: j}
	c.History = &history.Index{}
	return publish.New(c, target)
}

// tree is the base's, with new content in some files.
func (j *job) tree(paths ...string) string {
	j.t.Helper()
	oid, err := j.vault.Store(j.t.Context(), []byte("new\n"))
	must(j.t, err)
	entries := map[string]vault.Entry{}
	for _, path := range paths {
		entries[path] = vault.Entry{Mode: vault.Regular, OID: oid}
	}
	tree, err := j.vault.Patch(j.t.Context(), j.base, entries)
	must(j.t, err)
	return tree
}

// green is the report of completed work on some files.
func (j *job) green(paths ...string) work.Report {
	j.t.Helper()
	r := work.Report{
		Task: work.Task{Name: "fix", Title: "Fix it", Hash: "1"}, Base: j.base,
		BaseBranch: hub.DefaultBranch,
		Facts:      work.Facts{Outcome: work.Completed, Ending: work.Finished, Verdict: work.Green},
	}
	var err error
	r.Work, err = j.publisher(
		work.Target{},
	).Commit(
		j.t.Context(),
		j.base,
		"",
		j.tree(paths...),
		render.CommitWords{Task: r.Task},
	)
	must(j.t, err)
	r.Evidence = work.Evidence{Commit: r.Work.Commit, Verdict: work.Green}
	return r
}

func (j *job) history() history.History {
	j.t.Helper()
	index, err := history.Load(j.t.Context(), j.vault)
	must(j.t, err)
	return index.Of("fix")
}

// problems lists the kinds of a delivery's problems, with a "!" after the fatal ones.
func problems(d work.Delivery) string {
	var kinds []string
	for _, p := range d.Problems {
		kinds = append(kinds, string(p.Kind)+map[bool]string{true: "!"}[p.Fatal])
	}
	return strings.Join(kinds, " ")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
