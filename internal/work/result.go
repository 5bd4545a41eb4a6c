package work

import "slices"

// ResultSchema is the version of the JSON record.
const ResultSchema = 1

// Result is the record that --json prints and the action's `result` output names.
type Result struct {
	Schema int          `json:"schema"`
	Run    string       `json:"run"`
	Halted bool         `json:"halted"`
	Tasks  []TaskResult `json:"tasks"`
}

// TaskResult is one task in the record. Lists are never null.
type TaskResult struct {
	Task        string    `json:"task"`
	Outcome     Outcome   `json:"outcome"`
	Ending      Ending    `json:"ending"`
	Verdict     Verdict   `json:"verdict"`
	Reason      string    `json:"reason"`
	Base        string    `json:"base"`
	SHA         string    `json:"sha"`
	Branch      string    `json:"branch"`
	PullRequest string    `json:"pull_request"`
	Preserved   []string  `json:"preserved"`
	Bundle      string    `json:"bundle"`
	Attempts    int       `json:"attempts"`
	Repairs     int       `json:"repairs"`
	Rewound     bool      `json:"rewound"`
	Gates       []Gate    `json:"gates"`
	LeftOut     []LeftOut `json:"left_out"`
	Warnings    []Warning `json:"warnings"`
	Usage       Usage     `json:"usage"`
	Problems    []Problem `json:"problems"`

	Resumes       int            `json:"resumes"`
	Interruptions []Interruption `json:"interruptions"`
	Question      string         `json:"question"`
	Proof         ProofKind      `json:"proof"`
	ProvedBy      []string       `json:"proved_by"`
	ProofUnbuilt  bool           `json:"proof_unbuilt,omitempty"`
	SideWork      []SideWork     `json:"side_work"`
	Tree          string         `json:"tree"`
	Requirements  []Requirement  `json:"requirements"`
	Findings      []Finding      `json:"findings"`
	Parts         Parts          `json:"parts"`
}

// Result gives the report in the form of the record.
func (r Report) Result() TaskResult {
	return TaskResult{
		Task: r.Task.Name, Outcome: r.Outcome, Ending: r.Ending, Verdict: r.Verdict, Reason: r.Reason, Question: r.Question,
		Base: r.Base, SHA: r.Work.Commit, Tree: r.Work.Tree, Rewound: r.Rewound != nil,
		Branch: r.Delivery.Branch, PullRequest: r.Delivery.PullURL, Bundle: r.Delivery.Bundle,
		Preserved: NotNull(r.Preserved), LeftOut: r.LeftOut(), SideWork: NotNull(r.SideWork),
		Attempts: r.Attempts, Repairs: r.Repairs, Resumes: r.Resumes, Interruptions: NotNull(r.Interruptions),
		Gates: r.Evidence.Results(), Proof: r.Evidence.Proof.Word(), ProvedBy: NotNull(r.Evidence.Proof.By),
		Warnings: NotNull(r.Warnings), Problems: NotNull(r.Delivery.Problems), Usage: r.Usage,
		ProofUnbuilt: r.Evidence.Proof.Unbuilt,
		Requirements: NotNull(r.Judgement.Requirements), Findings: NotNull(r.Judgement.Findings), Parts: r.Parts,
	}
}

// Results returns the gates as JSON for scripts shows them, without their output.
func (e Evidence) Results() []Gate {
	gates := make([]Gate, len(e.Gates))
	for i, g := range e.Gates {
		gates[i] = g.Gate
	}
	return gates
}

// NotNull returns a copy of a list that is never null in JSON.
func NotNull[T any](list []T) []T { return append([]T{}, list...) }

// LeftOut lists what was left out of the work and of all side work. Another worktree's paths begin with its own.
func (r Report) LeftOut() []LeftOut {
	all := []LeftOut{}
	for _, side := range append([]SideWork{{Place: r.Work.Place, LeftOut: r.Work.LeftOut}}, r.SideWork...) {
		for _, left := range side.LeftOut {
			if side.Kind == InWorktree {
				left.Path = side.Name + "/" + left.Path
			}
			all = append(all, left)
		}
	}
	return all
}

// Broken reports whether Salvage itself failed on this task or could not publish it.
func (r Report) Broken() bool {
	return slices.ContainsFunc(r.Delivery.Problems, func(p Problem) bool { return p.Fatal })
}
