package work

import "slices"

// Story is what is said of a task's work as a whole, however many runs have added to it.
type Story struct {
	Description Description `json:"description,omitzero"`
	Judgement   Judgement   `json:"judgement,omitzero"`
	Parts       Parts       `json:"parts,omitzero"`
}

// Description is what a draft and its commit say of the work. Both texts are an agent's.
type Description struct {
	// Title is empty where the task's title serves.
	Title string `json:"title,omitempty"`
	// Summary is Markdown.
	Summary string `json:"summary,omitempty"`
	// ByJudge says that all of the summary is the judge's. Otherwise it ends with the coding agent's closing message.
	ByJudge bool `json:"by_judge,omitempty"`
}

// Opinion is all that a judge has said.
type Opinion struct {
	Judgement   Judgement   `json:"judgement"`
	Description Description `json:"description"`
}

// Judgement is what the judge found. It is zero for work that needed none.
type Judgement struct {
	Requirements []Requirement `json:"requirements,omitempty"`
	Findings     []Finding     `json:"findings,omitempty"`
	// Missing says, in a lower-case clause, why work that was to be judged was not.
	Missing string `json:"missing,omitempty"`
}

// Given reports whether a judge has read the work.
func (j Judgement) Given() bool { return len(j.Requirements)+len(j.Findings) > 0 }

// Unmet lists the requirements that are not met.
func (j Judgement) Unmet() []Requirement {
	return slices.DeleteFunc(slices.Clone(j.Requirements), func(r Requirement) bool { return r.Met })
}

// Blocking lists the findings for which a maintainer would send the work back.
func (j Judgement) Blocking() []Finding {
	return slices.DeleteFunc(slices.Clone(j.Findings), func(f Finding) bool { return !f.Blocking })
}

// Remarks lists the other findings.
func (j Judgement) Remarks() []Finding {
	return slices.DeleteFunc(slices.Clone(j.Findings), func(f Finding) bool { return f.Blocking })
}

// OpenPoints counts what keeps the work from being completed.
func (j Judgement) OpenPoints() int { return len(j.Unmet()) + len(j.Blocking()) }

// Requirement is one thing that a task asks for. Support is Salvage's own word, and the rest the judge's.
type Requirement struct {
	Text string `json:"text"`
	Met  bool   `json:"met"`
	// Test names a test that checks it, and Note says what is missing.
	Test    string  `json:"test"`
	Note    string  `json:"note,omitempty"`
	Support Support `json:"evidence"`
}

// Support says what the gates' results show of a requirement's test.
type Support string

// The kinds of support, from the strongest to the weakest.
const (
	FailsWithout Support = "fails-without" // the test passes with the change, and fails without it
	Passes       Support = "passes"
	OnlyRead     Support = "read" // no such test is known to have passed, so there is only the judge's opinion
)

// Finding is a fault that the judge saw.
type Finding struct {
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Text     string `json:"text"`
	Blocking bool   `json:"blocking"`
}

// Parts says how much of a plan is done. It is zero for a task that is no plan.
type Parts struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

// Left reports whether any part is still to do.
func (p Parts) Left() bool { return p.Done < p.Total }
