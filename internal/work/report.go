package work

import (
	"slices"
	"time"
)

// Report is all that is known about one task in one run. Every text that people read is rendered from it.
type Report struct {
	Task Task
	// IssueIsPull is true when the task's issue is a pull request, which a draft must never close.
	IssueIsPull bool
	Outcome     Outcome
	// Ending and Verdict are empty for a skipped task.
	Ending  Ending
	Verdict Verdict
	// Reason is one plain-text sentence that explains the outcome.
	Reason string
	// Agent is the run that Ending describes, and Step its purpose.
	Agent AgentRun
	Step  Step

	// Base is the parent of the work's commit, and BaseBranch the branch that a draft targets.
	Base       string
	BaseBranch string
	// Work is the commit that was judged or kept, and Ref the ref that holds it on the remote, if any.
	Work     Snapshot
	Ref      string
	Evidence Evidence
	Warnings []Warning
	// Subjects are those of the commits that the agent made itself.
	Subjects []string
	// Timeline has a plain-text sentence for each attempt, repair, rewind and review, where there was more than one run.
	Timeline []string
	// Rewound is set when Work is an earlier checkpoint.
	Rewound *Rewind
	// Recovered is set when Work is what the agent had taken off the disk again: a stash, or the last snapshot before.
	Recovered bool
	Preserved []string
	Delivery  Delivery

	Attempts int
	Repairs  int
	Usage    Usage
	Spans    []Span
}

// Rewind describes the later work that a rewound draft lacks.
type Rewind struct {
	Commit string
	Ref    string
	// Missing is the difference between the draft and Commit.
	Missing []Change
}

// Delivery is where the work went.
type Delivery struct {
	// Branch is set once the verified commit is on it.
	Branch      string `json:"branch,omitempty"`
	Pull        int    `json:"pull,omitempty"`
	PullURL     string `json:"pull_url,omitempty"`
	CompareURL  string `json:"compare_url,omitempty"`
	Bundle      string `json:"bundle,omitempty"`
	BundleRef   string `json:"bundle_ref,omitempty"`
	Artifact    string `json:"artifact,omitempty"`
	ArtifactURL string `json:"artifact_url,omitempty"`
	// Bundled gives the commit of each ref in the bundle. BundleRef is the one that was added last.
	Bundled map[string]string `json:"bundled,omitempty"`
	// Issue is the issue that Salvage opened for the task, and CommentURL where the verdict can be read.
	Issue      int       `json:"issue,omitempty"`
	CommentURL string    `json:"comment_url,omitempty"`
	Problems   []Problem `json:"problems,omitempty"`
}

// With gives the delivery with one more problem, unless it has that one already.
func (d Delivery) With(problem Problem) Delivery {
	if !slices.Contains(d.Problems, problem) {
		d.Problems = append(slices.Clone(d.Problems), problem)
	}
	return d
}

// Problem is something that went wrong, and what mends it. Both texts are plain sentences.
type Problem struct {
	What   string `json:"what"`
	Remedy string `json:"remedy,omitempty"`
	// Fatal marks a failure of Salvage or of publishing, which makes the exit code 3.
	Fatal bool `json:"fatal,omitempty"`
}

// SpanKind is how a stretch of time was spent.
type SpanKind string

// The kinds of span. A stall is the quiet end of an agent run, and is not also counted as agent time.
const (
	SpanSetup SpanKind = "setup"
	SpanAgent SpanKind = "agent"
	SpanStall SpanKind = "stall"
	SpanGates SpanKind = "gates"
)

// Span is a stretch of a task's time. Its label is Salvage's own word, such as "repair" or "base".
type Span struct {
	Kind  SpanKind  `json:"kind"`
	Label string    `json:"label"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// RunLinks is where a run takes place, for links and commands in rendered text.
type RunLinks struct {
	Run    string `json:"run"`
	RunURL string `json:"run_url,omitempty"`
	// RepoURL is the repository's web address. It is empty when work goes to the local repository.
	RepoURL string `json:"repo_url,omitempty"`
}
