package work

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"time"
)

// Task is one job for an agent, with everything that judges it. It is fixed before the agent starts.
type Task struct {
	Name   string `json:"name" mask:"-"`
	Title  string `json:"title"`
	Prompt string `json:"prompt"`
	// TitleGiven says that the task's file sets the title, which is otherwise taken from its text.
	TitleGiven bool `json:"title_given,omitempty"`

	// Hash identifies the task's text. A task whose hash changes is due again.
	Hash string `json:"hash" mask:"-"`
	// HashWithTicks counts the text's ticks and its status too, as the hashes in older records do.
	HashWithTicks string `json:"-" mask:"-"`
	// File is the task file, with slashes and relative to the repository's root unless it lies outside.
	File   string `json:"file,omitempty" mask:"-"`
	Status string `json:"status,omitempty"`
	// Issue is the issue or pull request that gets the verdict, or 0.
	Issue int      `json:"issue,omitempty"`
	Gates []string `json:"gates"`
	// Agents are entries of the option agent, each NAME or NAME:MODEL, in order of preference.
	Agents []string `json:"agents,omitempty" mask:"-"`
	// AllowedPaths are globs outside which the work may change nothing. With none, it may change anything.
	AllowedPaths []string `json:"allowed_paths,omitempty"`
	// Reports are globs of the JUnit XML files that the gates write.
	Reports []string `json:"reports,omitempty"`
	Limits  Limits   `json:"limits"`
	Policy  Policy   `json:"policy"`
	// Needs names the tasks that must come first, and Priority orders the rest, highest first. Neither is in the hash.
	Needs    []string `json:"needs,omitempty" mask:"-"`
	Priority int      `json:"priority,omitempty"`
	// Alias is another word by which needs may name the task: the id that another tool has given it.
	Alias string `json:"-" mask:"-"`
	// Every, if set, makes the task due again this long after its last run was dealt with. It is not in the hash.
	Every time.Duration `json:"every,omitempty"`
	// PullBranch is set for `/salvage fix`. It is the head of the pull request Issue, which stands in for a draft.
	PullBranch string `json:"pull_branch,omitempty" mask:"-"`
}

// HasHash reports whether a record's hash is that of the task's present text.
func (t Task) HasHash(hash string) bool {
	return hash == t.Hash || hash != "" && hash == t.HashWithTicks
}

// Limits bound one task. A zero Timeout, MaxTokens or MaxCostUSD means no limit.
type Limits struct {
	Stall      time.Duration `json:"stall"`
	Tool       time.Duration `json:"tool"`
	Timeout    time.Duration `json:"timeout"`
	Verify     time.Duration `json:"verify"`
	Streams    bool          `json:"streams"`
	MaxTokens  int64         `json:"max_tokens"`
	MaxCostUSD float64       `json:"max_cost_usd"`
}

// OnTimeout is what happens after an interrupted coding step.
type OnTimeout string

// The values of on_timeout.
const (
	Salvage       OnTimeout = "salvage"
	SalvageIfDone OnTimeout = "salvage-if-done"
	Retry         OnTimeout = "retry"
	Defer         OnTimeout = "defer"
)

// BaseCheck is what the gates must say of the base before an agent runs.
type BaseCheck string

// The values of base_check.
const (
	BaseReport  BaseCheck = "report"
	BaseGreen   BaseCheck = "green"
	BaseOff     BaseCheck = "off"
	BaseCompare BaseCheck = "compare"
)

// Policy says how hard Salvage tries for green.
type Policy struct {
	OnTimeout   OnTimeout `json:"on_timeout"`
	MaxAttempts int       `json:"max_attempts"`
	Repairs     int       `json:"repairs"`
	Resumes     int       `json:"resumes,omitempty"`
	Rewind      int       `json:"rewind"`
	MaxRuns     int       `json:"max_runs"`
	BaseCheck   BaseCheck `json:"base_check"`
	// CleanVerify says where the gates run: On only in a fresh checkout, Auto there and, if they fail, in the
	// workspace.
	CleanVerify Switch `json:"clean_verify"`
	Prove       bool   `json:"prove,omitempty"`
	// Judge is Auto for agents that are known to take a prompt, and Split for tasks that are plans.
	Judge        Switch `json:"judge,omitempty"`
	Split        Switch `json:"split,omitempty"`
	PlanPrompt   string `json:"plan_prompt,omitempty"`
	TestsPrompt  string `json:"tests_prompt,omitempty"`
	ReviewPrompt string `json:"review_prompt,omitempty"`
}

// Namespaces of Salvage's branches and refs.
const (
	BranchPrefix = "salvage/"
	RefPrefix    = "refs/salvage/"
)

// Branch is where the task's green work goes.
func (t Task) Branch() string { return cmp.Or(t.PullBranch, BranchPrefix+Slug(t.Name)) }

// Refs is the prefix, ending in a slash, of the refs that keep the task's attempts and records.
func (t Task) Refs() string { return RefPrefix + Slug(t.Name) + "/" }

var unsafeInRef = regexp.MustCompile(`[^A-Za-z0-9_.-]+|\.{2,}`)

// Slug turns a name into one component of a ref that is also safe in a shell line and a URL. A name that had to be
// changed gains a hash of the original, so that two tasks never share a branch. A slug is its own slug.
// Stored refs are found by it, so the mapping must not change.
func Slug(name string) string {
	const longest = 80
	slug := strings.Trim(unsafeInRef.ReplaceAllString(name, "-"), "-.")
	if slug == name && slug != "" && len(slug) <= longest && !strings.HasSuffix(slug, ".lock") {
		return slug
	}
	const hashLength = 8
	slug = strings.TrimRight(slug[:min(len(slug), longest-hashLength-1)], "-.")
	if slug == "" {
		slug = "task"
	}
	return slug + "-" + Hash(name)[:hashLength]
}

// Hash identifies a text. Line endings and surrounding space do not count.
func Hash(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write([]byte(strings.TrimSpace(strings.ReplaceAll(part, "\r\n", "\n")) + "\x00"))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Switch is an option that is on, off, or left to Salvage.
type Switch string

// The settings.
const (
	Auto Switch = "auto"
	On   Switch = "true"
	Off  Switch = "false"
)
