package guard

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

// loopsAfter returns the number of calls at which a loop is found, or 0.
func loopsAfter(call func(int) Call, look func(int) Look) int {
	var l Loops
	for i := range 400 {
		if l.Add(call(i)); l.Suspect() && l.Judge(work.Limits{Stall: time.Minute, Tool: time.Hour}, look(i)) {
			return i + 1
		}
	}
	return 0
}

func still(int) Look { return Look{Tree: "same"} }

// beside has a call each minute, and a process that has used so much CPU time by then.
func beside(cpu func(minute int) time.Duration) func(int) Look {
	return func(i int) Look {
		return Look{
			Running: []string{"process"}, CPU: map[string]time.Duration{"process": cpu(i)}, At: time.Unix(int64(60*i), 0),
		}
	}
}

func always(input string, took time.Duration) func(int) Call {
	return func(int) Call { return Call{Tool: "Bash", Input: input, Result: "FAIL", Took: took} }
}

func TestLoops(t *testing.T) {
	failing := always("make test", time.Second)
	server := beside(func(i int) time.Duration { return time.Duration(i) * time.Second })
	for name, c := range map[string]struct {
		call func(int) Call
		look func(int) Look
		want int
	}{
		"one failing call":        {failing, still, 8},
		"a slow failing test":     {always("go test ./wait/...", 10*time.Minute), still, 8},
		"a pause, then slow test": {always("sleep 2 && npm test", time.Minute), still, 8},
		"only timings differ": {
			func(i int) Call { return Call{Result: fmt.Sprintf("FAIL\tparser\t0.%03ds", i)} }, still, 8,
		},
		"parallel calls":         {func(i int) Call { return Call{Input: fmt.Sprint((i + i/2) % 2)} }, still, 16},
		"short-lived processes":  {failing, func(i int) Look { return Look{Running: []string{fmt.Sprint(i)}} }, 8},
		"results differ":         {func(i int) Call { return Call{Result: fmt.Sprint(i, " passed")} }, still, 0},
		"something new at times": {func(i int) Call { return Call{Input: fmt.Sprint(i / 7)} }, still, 0},
		"files change":           {failing, func(i int) Look { return Look{Tree: fmt.Sprint(i)} }, 0},
		"files stop changing":    {failing, func(i int) Look { return Look{Tree: fmt.Sprint(min(i, 19))} }, 24},
		"polling a task":         {failing, func(int) Look { return Look{Running: []string{"build"}} }, 0},
		"beside an idle server":  {failing, server, 64},
		"polling a busy build": {
			failing, beside(func(i int) time.Duration { return time.Duration(i) * time.Minute }), 0,
		},
		"a build that works at times": {
			failing, beside(func(i int) time.Duration { return time.Duration(i/50) * time.Minute }), 0,
		},
		"waiting for an idle client": {always("sleep 60; cat log", time.Minute), server, 0},
		"a tool that waits":          {func(int) Call { return Call{Tool: "TaskOutput", Took: time.Minute} }, server, 0},
		"sleep and check":            {always("sleep 30; gh pr checks", 31*time.Second), still, 0},
		"a waiting command":          {always("gh run watch 12", 2*time.Minute), still, 0},
		"a waiting loop":             {always("until test -e x; do sleep 1; done", 2*time.Minute), still, 0},
		"sleep, then check": {func(i int) Call {
			return []Call{{Input: "sleep 1m", Took: time.Minute}, {Input: "cat status", Took: time.Second}}[i%2]
		}, still, 0},
	} {
		if got := loopsAfter(c.call, c.look); got != c.want {
			t.Errorf("%s: a loop after %d calls, want %d", name, got, c.want)
		}
	}
}

func TestEveryCycleIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cycle := rapid.SliceOfN(rapid.IntRange(0, 40), 1, remembered).Draw(t, "cycle")
		got := loopsAfter(func(i int) Call { return Call{Input: fmt.Sprint(cycle[i%len(cycle)])} }, still)
		if got < 2*rounds || got > 2*rounds*len(cycle) {
			t.Fatalf("a loop after %d calls", got)
		}
	})
}
