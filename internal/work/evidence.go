package work

import (
	"cmp"
	"maps"
	"slices"
)

// GateStatus is how one gate ended.
type GateStatus string

// The statuses of a gate.
const (
	GatePassed      GateStatus = "passed"
	GateFailed      GateStatus = "failed"
	GateCouldNotRun GateStatus = "could-not-run"
	GateTimedOut    GateStatus = "timed-out"
)

// Gate is the result of one gate, as the JSON record shows it.
type Gate struct {
	Command string     `json:"command"`
	Status  GateStatus `json:"status"`
	// ExitCode follows the shell: 128 plus the signal for a gate that was killed.
	ExitCode int     `json:"exit_code"`
	Seconds  float64 `json:"seconds"`
	// Tests is set if the gate reported on its tests.
	Tests *Tests `json:"tests,omitempty"`
}

// GateRun is a gate's result with the end of its output, secrets masked.
type GateRun struct {
	Gate
	Tail string `json:"tail,omitempty"`
	// Failures are the first of its failing tests, with their own messages.
	Failures []TestFailure `json:"messages,omitempty"`
	// Cases has every test by name, for comparing two passes of one run.
	Cases map[string]TestStatus `json:"-"`
	// ReportNotes name, each in a lower-case clause, the reports that were missing, stale, cut off or too large.
	ReportNotes []string `json:"report_notes,omitempty"`
	// CasesPartial says that a report was cut off or too large, so that a test may have run though Cases lacks it.
	CasesPartial bool `json:"cases_partial,omitempty"`
	// Unbuilt says that the gate failed, at least in part, because code did not compile or load.
	Unbuilt bool `json:"unbuilt,omitempty"`
	// Closed says, in a lower-case clause, what of the user's a gate that failed has likely missed, and the remedy.
	Closed string `json:"closed,omitempty"`
	// FailsOnBase says that the base fails this gate too.
	FailsOnBase bool `json:"fails_on_base,omitempty"`
}

// NeverStarted reports whether the shell could not find or execute the gate's program.
func (g Gate) NeverStarted() bool { return g.ExitCode == 126 || g.ExitCode == 127 }

// Evidence is what the gates said about one commit.
type Evidence struct {
	Commit  string    `json:"commit" mask:"-"`
	Verdict Verdict   `json:"verdict"`
	Gates   []GateRun `json:"gates,omitempty"`
	// Detail says, in a lower-case clause, why the verdict is void, unverified or could-not-run.
	Detail   string    `json:"detail,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
	// BaseTests is the run of the gates with the base's versions of the tests that the work changed.
	BaseTests *Evidence `json:"base_tests,omitempty"`
	// Fresh says that the gates ran in a fresh checkout.
	Fresh bool `json:"fresh,omitempty"`
	// Mended lists the tracked files that setup changed, though it leaves them alone on the base.
	Mended []string `json:"mended,omitempty"`
	// Unresolved says that no gate ran, since the conflicts of a merge are still open.
	Unresolved bool `json:"unresolved,omitempty"`
	// SameOnBase says that all that failed fails on the base too, and in the same way.
	SameOnBase bool  `json:"same_on_base,omitempty"`
	Proof      Proof `json:"proof,omitzero"`
	// Dropped lists the passes for which there was no time.
	Dropped []PassKind `json:"dropped,omitempty"`
}

// PassKind says on what, and where, the gates are run once.
type PassKind string

// The passes.
const (
	PassWorkspace    PassKind = "workspace"     // the commit, where the agent worked
	PassFresh        PassKind = "fresh"         // the commit, in a fresh checkout
	PassFreshAgain   PassKind = "fresh-again"   // the same, when it failed and the workspace did not
	PassBaseFresh    PassKind = "base-fresh"    // the base, in a fresh checkout
	PassEarlierFiles PassKind = "earlier-files" // the commit, in a fresh checkout that borrows earlier steps' files
	PassBaseTests    PassKind = "base-tests"    // the commit with the base's versions of the tests that it changed
	PassProof        PassKind = "proof"         // the commit, less its changes to the source
	PassProofAgain   PassKind = "proof-again"   // the base with the commit's tests, if the proof may have failed by chance
)

// ProofKind says what the tests show about a change.
type ProofKind string

// The kinds of proof.
const (
	Proved       ProofKind = "proved"
	Unproved     ProofKind = "unproved"
	Untested     ProofKind = "untested"
	TestsOnly    ProofKind = "tests-only"
	ProofUnknown ProofKind = "unknown"
)

// Proof is what the tests show about green work.
type Proof struct {
	Kind ProofKind `json:"kind"`
	// By names the first of the tests that fail without the change and pass with it, or with ByGates the gates.
	By      []string `json:"by,omitempty"`
	ByGates bool     `json:"by_gates,omitempty"`
	// Tests names all of those tests, up to a thousand. If they do not build, it has the new ones that pass.
	Tests []string `json:"tests,omitempty"`
	// Unbuilt says that without the change they merely do not build.
	Unbuilt bool `json:"unbuilt,omitempty"`
	// Detail says, in a lower-case clause, why the proof is unknown, or unproved though something fails.
	Detail string `json:"detail,omitempty"`
}

// Label is the kind as people read it in a table or a list.
func (p Proof) Label() string {
	if p.Unbuilt {
		return string(p.Kind) + " (the tests merely do not build without the change)"
	}
	return string(p.Kind)
}

// Word is the kind, which is unknown where no proof was tried.
func (p Proof) Word() ProofKind { return cmp.Or(p.Kind, ProofUnknown) }

// SetupFailed reports whether the gates never ran, because setup failed.
func (e Evidence) SetupFailed() bool { return e.Verdict == CouldNotRun && len(e.Gates) == 0 }

// Passed lists, in order, the tests that passed. Only the process that ran the gates knows them.
func (e Evidence) Passed() (names []string) {
	for _, gate := range e.Gates {
		names = append(names, gate.Named(TestPassed)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Named lists, in order, the gate's tests that have one of some statuses.
func (g GateRun) Named(statuses ...TestStatus) []string {
	hasOther := func(name string) bool { return !slices.Contains(statuses, g.Cases[name]) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Cases)), hasOther)
}

// Failing lists the gates that did not pass.
func (e Evidence) Failing() []GateRun {
	return slices.DeleteFunc(slices.Clone(e.Gates), func(g GateRun) bool { return g.Status == GatePassed })
}

// WarningKind names a reason to doubt a verdict.
type WarningKind string

// The warnings.
const (
	WarnTestsChanged    WarningKind = "tests-changed"
	WarnBaseRed         WarningKind = "base-red"
	WarnBaseGreen       WarningKind = "base-green"
	WarnIgnoredFiles    WarningKind = "ignored-files"
	WarnUndeclared      WarningKind = "undeclared"
	WarnFlaky           WarningKind = "flaky"
	WarnInPlace         WarningKind = "in-place"
	WarnTestsGone       WarningKind = "tests-gone"
	WarnConflictMarkers WarningKind = "conflict-markers"
	WarnStrayFiles      WarningKind = "stray-files"
	WarnSideTaken       WarningKind = "side-taken"
	WarnUnjudged        WarningKind = "unjudged"
	WarnUnfinished      WarningKind = "unfinished"
	WarnSensitiveFiles  WarningKind = "sensitive-files"
	// The next two keep green work from being completed.
	WarnOutsidePaths WarningKind = "outside-paths"
	WarnBoxesLeft    WarningKind = "boxes-left"
)

// In reports whether one of the warnings is of this kind.
func (k WarningKind) In(warnings []Warning) bool {
	return slices.ContainsFunc(warnings, func(w Warning) bool { return w.Kind == k })
}

// Warning tells a reviewer what a verdict is worth.
type Warning struct {
	Kind   WarningKind `json:"kind"`
	Detail string      `json:"detail"`
	// Commit is set if the warning is about an earlier commit of the draft.
	Commit string `json:"commit,omitempty" mask:"-"`
}

// Tests counts the tests of one gate. Failures names the first of those that failed, and is never null.
type Tests struct {
	Passed   int      `json:"passed"`
	Failed   int      `json:"failed"`
	Skipped  int      `json:"skipped"`
	Failures []string `json:"failures"`
}

// TestStatus is how one test ended. The zero TestStatus is that of a test that did not run.
type TestStatus int8

// The statuses of a test, from the least to the most telling.
const (
	TestSkipped TestStatus = iota + 1
	TestPassed
	TestFailed
)

// TestFailure is a test that failed, with its own message.
type TestFailure struct {
	Name    string `json:"name"`
	Message string `json:"message,omitempty"`
	// OnBase says that it fails on the base too.
	OnBase bool `json:"on_base,omitempty"`
}
