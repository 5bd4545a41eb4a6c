package engine_test

import (
	"context"
	"testing"

	"salvage/internal/agent"
	"salvage/internal/work"
)

func TestWorkFollowsABaseThatMoves(t *testing.T) {
	const start = "restore @, agent code, capture, "
	for name, c := range map[string]struct {
		arrange     func(w *world)
		calls, base string
	}{
		"before it is preserved": {
			func(w *world) { w.moves = map[string]int{"preserve": 1} },
			start + "carry @^, preserve @^fix, restore @^fix, verify @^fix, publish @^fix, announce completed", "@^",
		},
		"after it was green": {
			func(w *world) { w.moves = map[string]int{"publish": 1} },
			start + "preserve @fix, verify @fix, carry @^, preserve @^fix, restore @^fix, verify @^fix, publish @^fix, " +
				"announce completed", "@^",
		},
		"the new base is checked too": {
			func(w *world) {
				w.moves, w.brief.Task.Policy.BaseCheck = map[string]int{"preserve": 1}, work.BaseReport
			},
			"restore @, verify @, agent code, capture, carry @^, preserve @^fix, restore @^, verify @^, " +
				"restore @^fix, verify @^fix, publish @^fix, announce completed", "@^",
		},
		"a repair works on the new base": {
			func(w *world) {
				w.moves, w.brief.Task.Policy.Repairs, w.agent = map[string]int{"preserve": 1}, 1, w.writes("bug", "^fix")
			},
			start + "carry @^, preserve @^bug, restore @^bug, verify @^bug, agent repair, capture, preserve @^fix, " +
				"verify @^fix, publish @^fix, announce completed", "@^",
		},
		"the next attempt starts there": {
			func(w *world) {
				w.moves, w.brief.Task.Policy.MaxAttempts, w.agent = map[string]int{"preserve": 1}, 2, w.writes("bug", "^fix")
			},
			start + "carry @^, preserve @^bug, restore @^bug, verify @^bug, restore @^, agent code, capture, " +
				"preserve @^fix, verify @^fix, publish @^fix, announce completed", "@^",
		},
		"a carry that fails leaves the work as it was made to the bundle": {
			func(w *world) { w.moves, w.fail["carry"] = map[string]int{"preserve": 1}, []error{errBroken} },
			start + "bundle @fix, verify @fix, publish @fix, announce completed", "@",
		},
		"a base that never stops": {
			func(w *world) { w.moves = map[string]int{"publish": 99} },
			start + "preserve @fix, verify @fix, carry @^, preserve @^fix, restore @^fix, verify @^fix, " +
				"carry @^^, preserve @^^fix, restore @^^fix, verify @^^fix, " +
				"carry @^^^, preserve @^^^fix, restore @^^^fix, verify @^^^fix, announce incomplete", "@^^^",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.arrange(w)
			report, _ := w.run(t.Context())
			if w.wantCalls(c.calls); report.Base != c.base {
				t.Errorf("the base is %s, want %s", report.Base, c.base)
			}
		})
	}
}

func TestWhatCarriedWorkLeftOutIsStillMissingAfterARepair(t *testing.T) {
	w := newWorld(t)
	w.moves, w.brief.Task.Policy.Repairs = map[string]int{"preserve": 1}, 1
	w.agent = func(ctx context.Context, run int, job agent.Job) work.AgentRun {
		w.leftOut = nil
		if run == 1 {
			w.leftOut = []work.LeftOut{{Path: "big", Reason: work.LeftTooLarge}}
		}
		return w.writes("bug", "^fix")(ctx, run, job)
	}
	if report, _ := w.run(t.Context()); report.Outcome != work.Salvaged || len(report.Work.LeftOut) != 1 {
		t.Errorf("the task is %s, and leaves out %v", report.Outcome, report.Work.LeftOut)
	}
}
