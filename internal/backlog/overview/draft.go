package overview

import (
	"cmp"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// Draft is a pull request or, where there are none, a branch that awaits a person.
type Draft struct {
	Number int
	URL    string `mask:"-"`
	Head   string `mask:"-"`
	// Target is the branch that it merges into, and Root the one that the lowest draft of its chain does.
	Target, Root string `mask:"-"`
	// Parent is the slug of the task that it stands on, if any. From is the commit after which its own changes begin.
	Parent, From string `mask:"-"`

	// ParentUnready says that it merges, but only after a draft that needs a close look.
	ParentUnready bool

	Verdict work.Verdict
	// Complete says that its newest agent finished, and declared the task done.
	Complete bool
	work.Story
	// Proofs has what the tests showed of each of its commits, oldest first and without repeats.
	Proofs []work.ProofKind
	// ProofUnbuilt says that one of those rests only on tests that do not build without the change.
	ProofUnbuilt bool
	Warnings     []work.Warning
	Doubts       []Doubt
	// Objections are those for which a merge would be refused.
	Objections work.Objections

	// Changes are its own. They are nil until git has been asked.
	Changes  []work.Change
	Conflict Conflict
}

// Doubt is a reason not to trust a draft.
type Doubt string

// The doubts.
const (
	NotVerified Doubt = "not-verified" // its head has no verdict
	NotGreen    Doubt = "not-green"
	OnlyTests   Doubt = "only-tests"      // it changes only tests, and edits existing ones or turns a red base green
	TestsGone   Doubt = "tests-gone"      // tests that ran on the base no longer do
	TestsEdited Doubt = "tests-edited"    // it edits existing tests, and no test proves the change
	Markers     Doubt = "markers-added"   // it adds conflict markers
	Unfinished  Doubt = "unfinished"      // it adds stubs, skipped tests, debugger statements or TODOs
	Sensitive   Doubt = "sensitive-files" // it changes CI, Salvage's files, CODEOWNERS or agents' instructions
)

func newDraft(s plan.Status, verified map[string]work.Report) *Draft {
	if !s.InReview() {
		return nil
	}
	pull, runs := s.Draft(), s.DraftRuns()
	d := &Draft{Number: pull.Number, URL: pull.URL, Head: cmp.Or(s.BranchHead, pull.HeadSHA), Verdict: work.Unverified}
	var last history.Record
	for _, run := range s.EvidenceRuns() {
		d.add(run.Proved(), run.Warnings)
	}
	for _, last = range runs {
		d.Story = last.Story
		if !last.Updated {
			d.Complete = last.TaskDone()
		}
	}
	if last.Commit == d.Head {
		d.Verdict = last.Verdict
	}
	if fresh, found := verified[d.Head]; found {
		d.Verdict = fresh.Verdict
		if proof := fresh.Evidence.Proof.Kind; proof != "" { // it is of all commits together
			d.Proofs, d.ProofUnbuilt = nil, false
		}
		d.add(fresh.Evidence.Proof, fresh.Evidence.Warnings)
	}
	d.Target, d.Root, d.From = pull.BaseBranch, pull.BaseBranch, s.Upstream()
	if parent, stacked := strings.CutPrefix(d.Target, work.BranchPrefix); stacked {
		d.Parent, d.Root = parent, last.Parent.Root
	}
	d.Doubts, d.Objections = d.doubts(), s.Objections()
	return d
}

func (d *Draft) add(proof work.Proof, warnings []work.Warning) {
	if proof.Kind != "" && !slices.Contains(d.Proofs, proof.Kind) {
		d.Proofs = append(d.Proofs, proof.Kind)
	}
	d.ProofUnbuilt = d.ProofUnbuilt || proof.Unbuilt
	// Only the newest run's word on being done counts.
	d.Warnings = slices.DeleteFunc(d.Warnings, func(w work.Warning) bool { return w.Kind == work.WarnUndeclared })
	for _, w := range warnings {
		if !w.Kind.In(d.Warnings) {
			d.Warnings = append(d.Warnings, w)
		}
	}
}

// ProofLabels returns Proofs as people read them.
func (d *Draft) ProofLabels() (labels []string) {
	for _, kind := range d.Proofs {
		labels = append(labels, work.Proof{Kind: kind, Unbuilt: d.ProofUnbuilt && kind == work.Proved}.Label())
	}
	return labels
}

func (d *Draft) doubts() (doubts []Doubt) {
	has := func(kind work.WarningKind) bool { return kind.In(d.Warnings) }
	if d.Verdict == work.Unverified {
		doubts = append(doubts, NotVerified)
	} else if d.Verdict != work.Green {
		doubts = append(doubts, NotGreen)
	}
	edited := has(work.WarnTestsChanged)
	if slices.Equal(d.Proofs, []work.ProofKind{work.TestsOnly}) && (edited || has(work.WarnBaseRed)) {
		doubts = append(doubts, OnlyTests)
	} else if edited && !slices.Contains(d.Proofs, work.Proved) {
		doubts = append(doubts, TestsEdited)
	}
	if has(work.WarnTestsGone) {
		doubts = append(doubts, TestsGone)
	}
	if has(work.WarnConflictMarkers) {
		doubts = append(doubts, Markers)
	}
	if has(work.WarnUnfinished) {
		doubts = append(doubts, Unfinished)
	}
	if has(work.WarnSensitiveFiles) {
		doubts = append(doubts, Sensitive)
	}
	return doubts
}
