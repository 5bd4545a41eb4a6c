package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// stop is where an agent is interrupted: after some whole files, and some bytes of the next.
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

// trial is what a pair of runs has in common. testdata/agent.sh gives the fields their meaning.
type trial struct {
	stop
	agent, fault string
	undoes       bool
}

func (t trial) String() string {
	return fmt.Sprintf("%.7s, %s after %d of %d files and %d bytes, agent %s, undoes=%t",
		t.commit, t.fault, t.whole, len(t.files), t.bytes, t.agent, t.undoes)
}

// script gives one of the scripts in testdata, with the variables that it reads.
func (h clone) script(name string, t trial, dir string) string {
	var text strings.Builder
	for variable, value := range map[string]any{
		"clone": h.dir, "run": dir, "commit": t.commit, "gate": t.gate(), "results": t.results, "package": t.packages[0],
		"before": strings.Join(t.files[:t.whole], " "), "bytes": t.bytes, "after": strings.Join(t.files[t.whole:], " "),
		"agent": t.agent, "fault": t.fault, "undoes": t.undoes,
	} {
		fmt.Fprintf(&text, "%s='%v'\n", variable, value)
	}
	for _, part := range []string{"tree.sh", name} {
		content, err := os.ReadFile(filepath.Join("testdata", part))
		must(h.b, err)
		text.Write(content)
	}
	file := filepath.Join(dir, name)
	must(h.b, os.WriteFile(file, []byte(text.String()), 0o644))
	return "exec sh -eu " + file
}

// outcome is what a user finds after one run.
type outcome struct {
	// green and whole describe the draft. completed is Salvage's own word.
	green, whole, completed bool
	// lost is set if a tree that the agent left is on none of Salvage's refs.
	lost   bool
	starts int
	log    string
}

// replay runs Salvage on a trial, and judges the run by the repository that it leaves.
func (h clone) replay(t trial, flags ...string) outcome {
	b, dir := h.b, h.b.TempDir()
	defer os.RemoveAll(dir)
	repo := filepath.Join(dir, "repo")
	sh(b, dir, fmt.Sprintf("git clone -qn %s repo; git -C repo checkout -qb work %s~", h.pristine, t.commit))
	cmd := command(repo, h.env, slices.Concat([]string{
		h.program, "run", "--json", "--state-dir", filepath.Join(dir, "state"), "--prompt", "Replay",
		"--command", h.script("agent.sh", t, dir), "--verify", h.script("gate.sh", t, dir), "--base-check", "off",
		"--stall-timeout", "3s", "--max-wait", "20s", "--checkpoint-interval", "100ms",
	}, flags)...)
	var log strings.Builder
	cmd.Stderr = &log
	out, _ := cmd.Output() // an incomplete task exits with 1
	tasks := stage.ParseResult(b, out).Tasks
	starts, left := lines(filepath.Join(dir, "starts")), lines(filepath.Join(dir, "left"))
	if len(tasks) != 1 || len(left) == 0 || len(left) != len(starts) {
		b.Fatalf("%s: the agent did not get as far as its script says; is the machine busy?\n%s", t, &log)
	}

	o := outcome{completed: tasks[0].Outcome == work.Completed, starts: len(starts), log: log.String()}
	if draft := sh(b, repo, "git for-each-ref --format='%(tree)' refs/heads/salvage"); draft != "" {
		o.green = slices.Equal(lines(filepath.Join(t.results, draft)), []string{"0"})
		o.whole = draft == t.tree
		if !o.green {
			b.Errorf("%s: the gate has not passed on the draft\n%s", t, &log)
		}
	}
	// HEAD is the base, for the agent that undoes its work.
	kept := strings.Fields(sh(b, repo, "git log --no-walk --format=%T --glob=refs/salvage --branches=salvage HEAD --"))
	o.lost = slices.ContainsFunc(left, func(tree string) bool { return !slices.Contains(kept, tree) })
	return o
}

// lines reads a file, of which a missing one has none.
func lines(file string) []string {
	text, _ := os.ReadFile(file)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}
