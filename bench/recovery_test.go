package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	seed         = 1
	stopsPerDiff = 2
)

// stop is where an agent stalls: after some whole files, and some bytes of the next.
type stop struct {
	change
	whole, bytes int
}

// stopIn draws a file. Half the time the agent has finished it, and else it is anywhere inside it.
func (h clone) stopIn(c change, random *rand.Rand) stop {
	s := stop{change: c, whole: random.IntN(len(c.files))}
	inside, where := random.IntN(2) == 0, random.Float64()
	size, _ := strconv.Atoi(sh(h.b, h.dir, fmt.Sprintf("git cat-file -s %s:%s || true", c.commit, c.files[s.whole])))
	s.bytes = int(where * float64(size))
	if !inside || s.bytes == 0 {
		s.whole, s.bytes = s.whole+1, 0
	}
	return s
}

// script writes the files up to the stop, and runs a command after each whole one.
func (s stop) script(from, after string) string {
	script := fmt.Sprintf(`put() { if git -C %s show "%s:$1" > .git/next 2>/dev/null; then mkdir -p "$(dirname "$1")"; `+
		`case $(git -C %[1]s ls-tree %[2]s "$1") in 100755*) chmod +x .git/next;; esac; `+
		`mv .git/next "$1"; else rm -f "$1"; fi; }`+"\n", from, s.commit)
	for _, file := range s.files[:s.whole] {
		script += fmt.Sprintf("put %s; %s\n", file, after)
	}
	if s.bytes > 0 {
		script += fmt.Sprintf("mkdir -p $(dirname %s); git -C %s show %s:%[1]s | head -c %[4]d > %[1]s\n",
			s.files[s.whole], from, s.commit, s.bytes)
	}
	return script
}

// tally sums up the runs of one setting.
type tally struct {
	runs, drafts, lost int
	// held adds up the share of its work that each run's draft holds.
	held float64
}

// replay runs Salvage on an agent that stalls at a stop.
func (h clone) replay(s stop, flags []string) tally {
	b, dir := h.b, h.b.TempDir()
	defer os.RemoveAll(dir)
	repo, state := filepath.Join(dir, "repo"), filepath.Join(dir, "state")
	done := sh(b, dir, fmt.Sprintf("git clone -qn %s repo; cd repo; git checkout -qb work %s~\n%s"+
		"git add -A; git write-tree; git reset -q --hard",
		h.dir, s.commit, s.script(h.dir, "true")))
	// The agent is quicker than a real one, so it waits for the checkpoint that a real one's tool call would bring.
	// Asked to repair, it does nothing.
	agent := fmt.Sprintf(`[ "$SALVAGE_STEP" = code ] || exit 0
		n=0
		pause() {
			n=$((n+1))
			until [ "$(cat %s/*/journal.jsonl | grep -c '"checkpointed"')" -ge $n ]; do echo; sleep 0.02; done
		}
		%ssleep 999`, state, s.script(h.dir, "pause"))
	cmd := command(repo, h.env, slices.Concat([]string{
		h.program, "run", "--json", "--state-dir", state, "--prompt", "Replay", "--command", agent,
		"--verify", s.gate, "--base-check", "off", "--stall-timeout", "1s",
		"--timeout", "2m", "--checkpoint-interval", "20ms",
	}, flags)...)
	out, _ := cmd.Output() // an incomplete task exits with 1
	task, t := stage.ParseResult(b, out).Tasks[0], tally{runs: 1, lost: 1}
	if task.Ending != work.Stalled {
		b.Errorf("%+v ended as %s: %s", s, task.Ending, task.Reason)
	}
	trees := sh(b, repo, "git for-each-ref --format='%(tree)' refs/salvage refs/heads/salvage")
	if slices.Contains(strings.Fields(trees), done) {
		t.lost = 0
	}
	if task.Outcome == work.Salvaged && sh(b, repo, "git rev-parse "+task.Branch) == task.SHA {
		t.drafts, t.held = 1, min(1, changedLines(b, repo, task.SHA)/changedLines(b, repo, done))
	}
	return t
}

func changedLines(b *testing.B, repo, tree string) (lines float64) {
	for row := range strings.Lines(sh(b, repo, "git diff --numstat --no-renames HEAD "+tree)) {
		var added, deleted float64
		_, _ = fmt.Sscan(row, &added, &deleted) // a binary file has no counts
		lines += max(1, added+deleted)
	}
	return lines
}

// BenchmarkRecovery is a simulation: a script replays this repository's commits and stalls at random points.
func BenchmarkRecovery(b *testing.B) {
	h, random := newClone(b), rand.New(rand.NewPCG(seed, 0))
	changes := h.changes()
	settings := map[string][]string{"rewind: 0": {"--rewind", "0"}, "defaults": nil}
	tallies, places := map[string]tally{}, make(chan struct{}, runtime.NumCPU()+1)
	var mu sync.Mutex
	var group sync.WaitGroup
	inside := 0
	for _, c := range changes {
		for range stopsPerDiff {
			s := h.stopIn(c, random)
			inside += min(s.bytes, 1)
			for name, flags := range settings {
				places <- struct{}{}
				group.Go(func() {
					defer func() { <-places }()
					one := h.replay(s, flags)
					mu.Lock()
					defer mu.Unlock()
					t := tallies[name]
					tallies[name] = tally{t.runs + one.runs, t.drafts + one.drafts, t.lost + one.lost, t.held + one.held}
				})
			}
		}
	}
	group.Wait()
	report(len(changes) >= 30, "simulation: %d commits (at least 30), %d stops, %d of them inside a file",
		len(changes), len(changes)*stopsPerDiff, inside)
	fmt.Println("plain timeout: 0% green drafts, 0% of the work in drafts, all of it lost " +
		"(a model: the job is killed and nothing is pushed)")
	for _, name := range []string{"rewind: 0", "defaults"} {
		t := tallies[name]
		report(t.lost == 0, "%s: %d of %d runs (%.0f%%) end in a green draft, "+
			"drafts hold %.0f%% of the work, %d runs lose work (none)",
			name, t.drafts, t.runs, 100*float64(t.drafts)/float64(t.runs), 100*t.held/float64(t.runs), t.lost)
		if t.lost > 0 {
			b.Fail()
		}
	}
}
