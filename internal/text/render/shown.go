package render

import (
	"time"

	"salvage/internal/work"
)

// TimedStep is one row of a run's timeline.
type TimedStep struct {
	Kind    work.SpanKind `json:"kind"`
	Label   string        `json:"label"`
	Start   time.Time     `json:"start"`
	Seconds float64       `json:"seconds"`
	// Result is an agent's ending or the gates' verdict. It is empty for other steps, and for one that has not ended.
	Result string `json:"result"`
	// Usage is set for an agent.
	Usage *work.Usage `json:"usage"`
}

// Log is one file of a run's output.
type Log struct {
	Path  string `json:"path" mask:"-"`
	Bytes int64  `json:"bytes"`
	// Text is all of it, if it was asked for.
	Text string `json:"text,omitempty"`
}

// Patch is the difference between two commits.
type Patch struct {
	From    string        `json:"from" mask:"-"`
	To      string        `json:"to" mask:"-"`
	Changes []work.Change `json:"changes"`
	Text    string        `json:"text"`
	// Cut says that Text is only the start.
	Cut bool `json:"cut"`
}

// Cleaned is what `salvage clean` did with the folder of one run.
type Cleaned struct {
	Path    string    `json:"path"`
	Run     string    `json:"run"`
	Changed time.Time `json:"changed"`
	Bytes   int64     `json:"bytes"`
	// Kept is the code of why it stays, or empty.
	Kept  string `json:"kept"`
	Error string `json:"error,omitempty"`
}

// Why a folder stays, besides the holds of package rundir.
const (
	KeptRecent = "recent"
	KeptFailed = "failed"
)
