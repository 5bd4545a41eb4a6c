// Package handoff is the folder in which a job that cannot write leaves its work for one that can.
//
// The folder holds parcels. Each is a directory, or an artifact of the run, with a manifest and at most one git bundle.
// Whoever reads one takes it for an agent's own writing: it names no path, no address and no ref.
//
// The JSON names are a stored format: add to them, never rename.
package handoff

import "salvage/internal/work"

// Format is the version of the manifests that this release writes.
const Format = 1

const manifestName = "salvage-handoff.json"

// The limits of a folder.
const (
	maxManifest = 8 << 20
	maxBundle   = 4 << 30
	maxPieces   = 1000
	maxEntries  = 10_000
	maxDepth    = 4
)

// Manifest describes a parcel. Exactly one of Task and Step is set.
type Manifest struct {
	Format int `json:"format"`
	Origin
	// Serial counts the versions of the parcel.
	Serial int   `json:"serial"`
	Task   *Task `json:"task,omitempty"`
	Step   *Step `json:"step,omitempty"`
}

// Origin is the step that wrote a parcel.
type Origin struct {
	// Run is the run's name, and Writer tells the step from the run's others.
	Run    string `json:"run" mask:"-"`
	Writer string `json:"writer" mask:"-"`
	Mode   Mode   `json:"mode"`
	// JobIndex is the job's place in its matrix, or empty.
	JobIndex string `json:"job_index,omitempty" mask:"-"`
}

// Mode is what a step was started to do.
type Mode string

// The modes that hand something over.
const (
	Run    Mode = "run"
	Rescue Mode = "rescue"
	Report Mode = "report"
	Bot    Mode = "bot"
)

// Task is what one step made of one task.
type Task struct {
	Slug  string `json:"slug" mask:"-"`
	Issue int    `json:"issue,omitempty"`
	// Moved says that the task's draft is to leave the one that it was built on. If that took no commit, there is no
	// Account.
	Moved   bool     `json:"moved,omitempty"`
	Account *Account `json:"account,omitempty"`
	// Pieces are the commits to keep, and Bundle holds them.
	Pieces []Piece `json:"pieces,omitempty"`
	Bundle Bundle  `json:"bundle,omitzero"`
}

// Piece is a commit that one of the run's refs is to keep.
type Piece struct {
	// Label ends the ref's name.
	Label  string `json:"label" mask:"-"`
	Commit string `json:"commit" mask:"-"`
	// LFS is a commit whose files are the LFS objects that the piece adds.
	LFS string `json:"lfs,omitempty" mask:"-"`
}

// Bundle identifies the file beside the manifest.
type Bundle struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256" mask:"-"`
}

func (b Bundle) fileName() string { return b.SHA256[:12] + ".bundle" }

// Step is what a step has to say beyond its tasks' parcels.
// It is written before its first agent, and at its end.
type Step struct {
	// Unfinished marks the version from before its first agent. Incomplete says that it would have exited with a failure.
	Unfinished bool `json:"unfinished,omitempty"`
	Incomplete bool `json:"incomplete,omitempty"`
	// Tasks lists the slugs of the tasks that have a parcel.
	Tasks   []string  `json:"tasks,omitempty" mask:"-"`
	Skipped []Skipped `json:"skipped,omitempty"`
	// Halted says why a sweep stopped early.
	Halted string `json:"halted,omitempty"`
	// Verdicts are those on commits that the remote has, or can make: a head, or the result of a merge.
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// Failure is why a comment's command could not be carried out.
	Failure string `json:"failure,omitempty"`
}

// Skipped is a task that was not started.
type Skipped struct {
	Slug   string `json:"slug" mask:"-"`
	Reason string `json:"reason"`
	Fate   string `json:"fate,omitempty" mask:"-"`
}

// Verdict is what the gates said of a tree.
type Verdict struct {
	Tree     string        `json:"tree" mask:"-"`
	Evidence work.Evidence `json:"evidence"`
}

// name is that of the parcel's directory.
func (m Manifest) name() string {
	if m.Task == nil {
		return "step-" + m.Writer
	}
	return "task-" + m.Task.Slug + "-" + m.Writer
}
