package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
)

const seed = 1

var commits = flag.Int("commits", len(sample), "how many commits Recovery replays")

var (
	agents = []string{"recovers", "silent", "worsens"}
	// faults has a usage limit in each of its two forms, which take turns.
	faults = [][]string{{"stall"}, {"crash"}, {"outage"}, {"limit", "limit-until"}}
)

// pair is a trial under the defaults and under `resumes: 0`.
type pair struct {
	trial
	resumed, plain outcome
}

// trials draws one stop in each change, at which every agent is interrupted. The faults rotate as in a Latin square,
// so each agent meets each of them equally often, give or take one.
func (h clone) trials(changes []change) (pairs []*pair) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i, c := range changes {
		s, undoes := h.stopIn(c, random), random.IntN(2) == 0
		for j, agent := range agents {
			forms := faults[(i+j)%len(faults)]
			pairs = append(pairs, &pair{trial: trial{s, agent, forms[i/len(faults)%len(forms)], undoes}})
		}
	}
	return pairs
}

// tally counts the runs of one agent under one setting.
type tally struct{ runs, whole, completed, green, lost, starts int }

func (t *tally) add(o outcome) {
	count := map[bool]int{true: 1}
	t.runs++
	t.whole += count[o.whole]
	t.completed += count[o.completed]
	t.green += count[o.green]
	t.lost += count[o.lost]
	t.starts += o.starts
}

func (t tally) String() string {
	return fmt.Sprintf("%d runs, %d whole, %d completed, %d green drafts, %d lose work, %d starts of the agent",
		t.runs, t.whole, t.completed, t.green, t.lost, t.starts)
}

// targets are what each pair is held to.
var targets = []struct {
	name  string
	holds func(*pair) bool
}{
	{"the agent that recovers delivers the whole change, as completed", func(p *pair) bool {
		return p.agent != "recovers" || p.resumed.whole && p.resumed.completed
	}},
	{"a green draft under resumes: 0 means one with resumes too", func(p *pair) bool {
		return p.resumed.green || !p.plain.green
	}},
	{"only the whole change is completed", func(p *pair) bool {
		return (p.resumed.whole || !p.resumed.completed) && (p.plain.whole || !p.plain.completed)
	}},
	{"no run loses work", func(p *pair) bool { return !p.resumed.lost && !p.plain.lost }},
}

// BenchmarkRecovery is a simulation: a script replays this repository's commits and is interrupted at seeded points.
func BenchmarkRecovery(b *testing.B) {
	h := newClone(b)
	pairs := h.trials(h.changes(sample[:min(*commits, len(sample))]))
	// A run spends most of its time waiting for a stall or the provider.
	places := make(chan struct{}, 4*runtime.NumCPU())
	var group sync.WaitGroup
	start := func(into *outcome, t trial, flags ...string) {
		places <- struct{}{}
		group.Go(func() {
			defer func() { <-places }()
			*into = h.replay(t, flags...)
		})
	}
	for _, p := range pairs {
		start(&p.resumed, p.trial)
		start(&p.plain, p.trial, "--resumes", "0")
	}
	group.Wait()
	if b.Failed() {
		return
	}
	printTallies(pairs)
	for _, target := range targets {
		misses := 0
		for _, p := range pairs {
			if !target.holds(p) {
				misses++
				fmt.Printf("--- %s\nwith resumes:\n%s\nwithout:\n%s\n", p.trial, p.resumed.log, p.plain.log)
				b.Fail()
			}
		}
		report(misses == 0, "%s (%d exceptions)", target.name, misses)
	}
}

func printTallies(pairs []*pair) {
	var inside, atEnd int
	for i := 0; i < len(pairs); i += len(agents) {
		inside += min(pairs[i].bytes, 1)
		atEnd += pairs[i].whole / len(pairs[i].files)
	}
	fmt.Printf("simulation: %d commits; %d stops are inside a file, and %d after the last one\n",
		len(pairs)/len(agents), inside, atEnd)
	for _, agent := range agents {
		var resumed, plain tally
		for _, p := range pairs {
			if p.agent == agent {
				resumed.add(p.resumed)
				plain.add(p.plain)
			}
		}
		fmt.Printf("%-8s  defaults:   %s\n%-8[1]s  resumes: 0: %[3]s\n", agent, resumed, plain)
	}
}
