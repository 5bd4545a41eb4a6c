package status

import (
	"cmp"
	"time"

	"salvage/internal/backlog/overview"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

type statusEntry struct {
	Task     string         `json:"task"`
	Title    string         `json:"title"`
	File     string         `json:"file"`
	State    overview.State `json:"state"`
	Lead     overview.Lead  `json:"lead"`
	Reason   string         `json:"reason"`
	Question string         `json:"question"`
	Draft    *draftEntry    `json:"draft"`
	// Kept is the ref of the newest work that is in no draft.
	Kept    string     `json:"kept"`
	LastRun *runEntry  `json:"last_run"`
	Usage   work.Usage `json:"usage"`
	// CostUnknown counts the runs whose price Usage lacks.
	CostUnknown int `json:"cost_unknown"`
}

type draftEntry struct {
	Branch       string           `json:"branch"`
	SHA          string           `json:"sha"`
	PullRequest  string           `json:"pull_request"`
	Target       string           `json:"target"`
	Verdict      work.Verdict     `json:"verdict"`
	Proofs       []work.ProofKind `json:"proofs"`
	Warnings     []work.Warning   `json:"warnings"`
	Doubts       []overview.Doubt `json:"doubts"`
	Conflicts    []string         `json:"conflicts"`
	Changes      []work.Change    `json:"changes"`
	ProofUnbuilt bool             `json:"proof_unbuilt,omitempty"`
}

type runEntry struct {
	Run     string       `json:"run"`
	Time    time.Time    `json:"time"`
	Outcome work.Outcome `json:"outcome"`
	Ending  work.Ending  `json:"ending"`
	Verdict work.Verdict `json:"verdict"`
}

// JSON is the record for scripts.
func (s Statuses) JSON() any {
	entries, order := []statusEntry{}, []string{}
	for _, t := range s.Tasks {
		e := statusEntry{
			Task: t.Name, Title: cmp.Or(t.Title, t.Name), File: t.File, State: t.State, Reason: render.Standing(t),
			Lead: t.Lead(), Question: t.Question, Kept: t.Kept.Ref, Usage: t.Cost.Usage, CostUnknown: t.Cost.Unknown,
		}
		if r := t.Last; r.Run != "" {
			e.LastRun = &runEntry{r.Run, r.Time, r.Outcome, r.Ending, r.Verdict}
		}
		if d := t.Draft; d != nil {
			e.Draft = &draftEntry{
				t.Branch(), d.Head, d.URL, d.Target, d.Verdict, work.NotNull(d.Proofs), work.NotNull(d.Warnings),
				work.NotNull(d.Doubts), work.NotNull(d.Conflict.Paths), work.NotNull(d.Changes), d.ProofUnbuilt,
			}
		}
		entries = append(entries, e)
		if t.State == overview.Ready {
			order = append(order, t.Name)
		}
	}
	return map[string]any{"schema": 1, "tasks": entries, "merge_order": order}
}

// ShownJSON is the record for scripts. Its `result` is the task's entry in the run's result, as far as that is known.
func ShownJSON(s render.Shown) any {
	var result *work.TaskResult
	if r := s.Record; s.Report != nil {
		result = new(s.Report.Result())
	} else if r.Run != "" {
		report := r.Report(s.Task.Task)
		if s.Pruned {
			report.Preserved = nil
		}
		result = new(report.Result())
	}
	runs := []runEntry{}
	for _, r := range s.Runs {
		runs = append(runs, runEntry{r.Run, r.Time, r.Outcome, r.Ending, r.Verdict})
	}
	return struct {
		Schema   int                `json:"schema"`
		Task     string             `json:"task"`
		State    overview.State     `json:"state"`
		Run      string             `json:"run"`
		Runs     []runEntry         `json:"runs"`
		Folder   string             `json:"folder"`
		Live     bool               `json:"live"`
		Result   *work.TaskResult   `json:"result"`
		Timeline []render.TimedStep `json:"timeline"`
		Logs     []render.Log       `json:"logs"`
		Diff     *render.Patch      `json:"diff"`
	}{
		1, s.Task.Name, s.Task.State, s.Record.Run, runs, s.Folder, s.Live, result,
		work.NotNull(s.Steps), work.NotNull(s.Logs), s.Patch,
	}
}
