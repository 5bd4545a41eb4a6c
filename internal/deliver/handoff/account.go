package handoff

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"

	"salvage/internal/work"
)

// Account is the first job's word on a task: the part of a report that only that job can know.
type Account struct {
	// Hash identifies the text that the agent was given.
	Hash string `json:"hash" mask:"-"`
	// Title and Prompt are that text.
	Title  string `json:"title,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	work.Facts
	work.Details

	// Work is the label of the piece that was judged or kept. Without one, Unchanged says that the tree is the base's.
	Work      string `json:"work,omitempty" mask:"-"`
	Unchanged bool   `json:"unchanged,omitempty"`
	// Rewound says that the work is an earlier checkpoint, and Rest is the label of what it lacks.
	Rewound  bool            `json:"rewound,omitempty"`
	Rest     string          `json:"rest,omitempty" mask:"-"`
	Place    work.Place      `json:"place,omitzero"`
	Apart    []work.Place    `json:"apart,omitempty"`
	LeftOut  []work.LeftOut  `json:"left_out,omitempty"`
	SideWork []work.SideWork `json:"side_work,omitempty"` // each Ref is a label
	// Extra is the artifact that holds the files which were left out.
	Extra    Extra          `json:"extra,omitzero"`
	Problems []work.Problem `json:"problems,omitempty"`
}

// The handoff's format has a name of its own for the agent's closing message.
const closingMessage, storedClosingMessage = `"final_message":`, `"said":`

// plainAccount is an Account without the two methods below.
type plainAccount Account

// MarshalJSON writes the account in the handoff's format.
func (a Account) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(plainAccount(a))
	return bytes.ReplaceAll(text, []byte(closingMessage), []byte(storedClosingMessage)), err
}

// UnmarshalJSON reads what MarshalJSON writes.
func (a *Account) UnmarshalJSON(text []byte) error {
	text = bytes.ReplaceAll(text, []byte(storedClosingMessage), []byte(closingMessage))
	return json.Unmarshal(text, (*plainAccount)(a))
}

// Extra names a ref of a bundle. That is in an artifact of the run or, with none, in the handoff's folder.
type Extra struct {
	Artifact string `json:"artifact" mask:"-"`
	Ref      string `json:"ref" mask:"-"`
	LFS      bool   `json:"lfs,omitempty"`
}

// AccountOf gives the account of a report, whose refs begin with a prefix and end with their labels.
func AccountOf(r work.Report, prefix string) Account {
	label := func(ref string) string { return strings.TrimPrefix(ref, prefix) }
	a := Account{
		Hash: r.Task.Hash, Title: r.Task.Title, Prompt: r.Task.Prompt, Facts: r.Facts, Details: r.Details,
		Work: label(r.Ref), Unchanged: r.Work.Commit != "" && r.Work.Empty(),
		Place: r.Work.Place, Apart: r.Work.Apart, LeftOut: few(r.Work.LeftOut),
	}
	a.Agent.Conversation = ""
	a.Problems = r.Delivery.Without(work.ProblemUnpreserved).Problems // whoever reads this has the work
	if r.Rewound != nil {
		a.Rewound, a.Rest = true, label(r.Rewound.Ref)
	}
	for _, side := range r.SideWork {
		a.SideWork = append(a.SideWork, work.SideWork{Place: side.Place, Ref: label(side.Ref), LeftOut: few(side.LeftOut)})
	}
	if d := r.Delivery; d.Bundle != "" {
		hasLFS := d.Bundled[d.BundleRef+work.LFSSuffix] != ""
		a.Extra = Extra{d.Artifact, strings.TrimPrefix(d.BundleRef, r.Task.Refs()), hasLFS}
	}
	return a
}

// few keeps a manifest within its limit. What is not merely excluded comes first, since that decides the outcome.
func few(left []work.LeftOut) []work.LeftOut {
	const most = 2000
	if len(left) <= most {
		return left
	}
	var lacking, excluded []work.LeftOut
	for _, l := range left {
		if l.Reason == work.LeftExcluded {
			excluded = append(excluded, l)
		} else {
			lacking = append(lacking, l)
		}
	}
	return append(lacking, excluded...)[:most]
}

// Report returns the first job's report of a task, short of its commits, refs and targets. Folder is the option
// `handoff`.
func (p Parcel) Report(task work.Task, links work.RunLinks, folder string) work.Report {
	a := p.Task.Account
	if textHasChanged := a.Hash != task.Hash; textHasChanged && a.Prompt != "" {
		task.Title, task.Prompt = a.Title, a.Prompt
	}
	task.Hash = a.Hash
	r := work.Report{
		Task: task, Facts: a.Facts, Details: a.Details,
		Work:     work.Snapshot{Place: a.Place, Apart: a.Apart, LeftOut: a.LeftOut},
		Delivery: work.Delivery{Problems: a.Problems},
	}
	if a.Rewound {
		r.Rewound = &work.Rewind{}
	}
	if a.Extra.Ref == "" {
		return r
	}
	d := &r.Delivery
	d.Bundle, d.BundleRef, d.BundleHasLFS = work.Slug(task.Name)+".bundle", task.Refs()+a.Extra.Ref, a.Extra.LFS
	if a.Extra.Artifact != "" {
		d.Artifact, d.ArtifactURL = a.Extra.Artifact, links.RunURL
	} else {
		d.Bundle = filepath.Join(folder, filesName(p.Writer), d.Bundle)
	}
	return r
}
