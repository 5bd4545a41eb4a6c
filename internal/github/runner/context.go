// Package runner reads and writes the formats of the GitHub Actions runner: its variables, the event's payload,
// and the files that carry a step's outputs and summary.
package runner

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Context is what the runner tells a step. Off a runner its fields are empty. No URL has a default, so that a
// missing variable never sends a token to a host that nobody named.
type Context struct {
	// Repository is "owner/name".
	Repository string
	APIURL     string
	GraphQLURL string
	ServerURL  string

	EventName string
	Event     Event
	// SHA and RefName are those of the test merge on pull_request, and of the default branch on issue_comment.
	SHA     string
	RefName string
	// RefType is "branch" or "tag".
	RefType string

	RunID      int64
	RunAttempt int
	Workflow   string
	Job        string

	Workspace string
	TempDir   string

	OutputFile  string
	SummaryFile string
	StateFile   string
	EnvFile     string
	PathFile    string

	// RuntimeToken is a secret that lets its holder upload artifacts to ResultsURL. Steps of `run:` get neither.
	RuntimeToken string
	ResultsURL   string
	// RetentionDays is how long the repository keeps artifacts, or 0.
	RetentionDays int
}

// Read gathers the runner's variables and parses the event's payload.
func Read(getenv func(string) string) (Context, error) {
	c := Context{
		Repository:   getenv("GITHUB_REPOSITORY"),
		APIURL:       strings.TrimRight(getenv("GITHUB_API_URL"), "/"),
		GraphQLURL:   strings.TrimRight(getenv("GITHUB_GRAPHQL_URL"), "/"),
		ServerURL:    strings.TrimRight(getenv("GITHUB_SERVER_URL"), "/"),
		EventName:    getenv("GITHUB_EVENT_NAME"),
		SHA:          getenv("GITHUB_SHA"),
		RefName:      getenv("GITHUB_REF_NAME"),
		RefType:      getenv("GITHUB_REF_TYPE"),
		Workflow:     getenv("GITHUB_WORKFLOW"),
		Job:          getenv("GITHUB_JOB"),
		Workspace:    getenv("GITHUB_WORKSPACE"),
		TempDir:      getenv("RUNNER_TEMP"),
		OutputFile:   getenv("GITHUB_OUTPUT"),
		SummaryFile:  getenv("GITHUB_STEP_SUMMARY"),
		StateFile:    getenv("GITHUB_STATE"),
		EnvFile:      getenv("GITHUB_ENV"),
		PathFile:     getenv("GITHUB_PATH"),
		RuntimeToken: getenv("ACTIONS_RUNTIME_TOKEN"),
		ResultsURL:   getenv("ACTIONS_RESULTS_URL"),
	}
	c.RetentionDays, _ = strconv.Atoi(getenv("GITHUB_RETENTION_DAYS")) // else it is unknown
	var err error
	c.RunID, err = strconv.ParseInt(cmp.Or(getenv("GITHUB_RUN_ID"), "0"), 10, 64)
	if err != nil {
		return Context{}, fmt.Errorf("GITHUB_RUN_ID is %q, which is not a number", getenv("GITHUB_RUN_ID"))
	}
	c.RunAttempt, err = strconv.Atoi(cmp.Or(getenv("GITHUB_RUN_ATTEMPT"), "1"))
	if err != nil {
		return Context{}, fmt.Errorf("GITHUB_RUN_ATTEMPT is %q, which is not a number", getenv("GITHUB_RUN_ATTEMPT"))
	}
	if path := getenv("GITHUB_EVENT_PATH"); path != "" {
		c.Event, err = readEvent(path)
		if err != nil {
			return Context{}, fmt.Errorf("read the event that GITHUB_EVENT_PATH names: %w", err)
		}
	}
	return c, nil
}

// RepoURL is the repository's web address, which git also accepts. It is empty off a runner.
func (c Context) RepoURL() string {
	if c.ServerURL == "" || c.Repository == "" {
		return ""
	}
	return c.ServerURL + "/" + c.Repository
}

// RunURL is the page of this run. It is empty off a runner.
func (c Context) RunURL() string {
	if c.RepoURL() == "" || c.RunID == 0 {
		return ""
	}
	return fmt.Sprintf("%s/actions/runs/%d", c.RepoURL(), c.RunID)
}

// ArtifactURL is where people download an artifact of this run. It is empty off a runner.
func (c Context) ArtifactURL(id int64) string {
	if c.RunURL() == "" {
		return ""
	}
	return fmt.Sprintf("%s/artifacts/%d", c.RunURL(), id)
}
