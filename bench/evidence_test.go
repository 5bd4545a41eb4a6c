package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// variant is a part of a real change, as the script that makes it. Only the whole change deserves to be proved.
type variant struct{ name, script string }

const (
	whole        = `git restore --source "$NEXT" .`
	onlyTests    = `git restore --source "$NEXT" "$TESTS"`
	allButTests  = `git restore --source "$NEXT" . ":!$TESTS"`
	commentTests = `for f in $(git ls-files "$TESTS" | grep -E '\.(go|js)$'); do printf '\n// Checked.\n' >> "$f"; done`
)

var variants = []variant{
	{"the whole change", whole},
	{"its tests alone", onlyTests},
	{"its tests, and a comment in the source", onlyTests + `; printf '\n// Fixed.\n' >> "$SOURCE"`},
	{"its source, and a comment in the old tests", allButTests + "; " + commentTests},
}

// proofRun is one run of Salvage, with what its result says.
type proofRun struct {
	pair     [2]string
	Verdict  string
	Proof    string
	ProvedBy []string `json:"proved_by"`
	// unaided says, for a miss, what the gate does without Salvage.
	unaided string
}

// prover runs Salvage on one project's changes.
type prover struct {
	project
	b                *testing.B
	program, history string
	env              []string
}

func (p prover) try(pair [2]string, v variant) proofRun {
	dir := p.b.TempDir()
	defer os.RemoveAll(dir)
	repo := filepath.Join(dir, "repo")
	sh(p.b, dir, fmt.Sprintf("git clone -q --single-branch -b %s %s repo", pair[0], p.history))
	prepare := fmt.Sprintf("set -e; git fetch -q %s %s; NEXT=FETCH_HEAD TESTS='%s' SOURCE=%s; ",
		p.history, pair[1], p.tests, p.source)
	// An incomplete task exits with 1. The script would do nothing if asked to repair, so it is not asked.
	out, _ := command(repo, p.env, p.program, "run", "--json", "--state-dir", filepath.Join(dir, "state"),
		"--prompt", "Replay", "--command", prepare+v.script, "--verify", p.gate, "--repair-attempts", "0").Output()
	var result struct{ Tasks []proofRun }
	if err := json.Unmarshal(out, &result); err != nil || len(result.Tasks) != 1 || result.Tasks[0].Verdict == "" {
		p.b.Errorf("%s %s, %s: %v\n%s", p.name, pair, v.name, err, out)
		return proofRun{pair: pair}
	}
	t := result.Tasks[0]
	t.pair = pair
	if (t.Proof == "proved") != (v.script == whole) {
		gate := fmt.Sprintf("; if %s >/dev/null 2>&1; then echo passes; else echo fails; fi", p.gate)
		reset := "; git reset -q --hard; git clean -qfd; "
		script := prepare + ":" + gate + reset + onlyTests + gate + reset + whole + gate
		said := strings.Fields(output(p.b, command(repo, p.env, "sh", "-c", script)))
		t.unaided = fmt.Sprintf("the old release %s, with the new tests it %s, and the new release %s",
			said[0], said[1], said[2])
	}
	return t
}

func (p prover) tryAll(v variant) []proofRun {
	runs, places := make([]proofRun, len(p.pairs)), make(chan struct{}, runtime.NumCPU())
	var group sync.WaitGroup
	for i, pair := range p.pairs {
		places <- struct{}{}
		group.Go(func() {
			defer func() { <-places }()
			runs[i] = p.try(pair, v)
		})
	}
	group.Wait()
	return runs
}

// BenchmarkEvidence has a script apply real changes of public projects, whole and in parts, and counts the proofs.
func BenchmarkEvidence(b *testing.B) {
	program, env := build(b), projectEnv(b)
	for _, project := range projects {
		p := prover{project, b, program, project.history(b), env}
		for _, v := range variants {
			runs := p.tryAll(v)
			proved, green, byTest, misses := 0, 0, 0, ""
			for _, t := range runs {
				if t.Verdict == "green" {
					green++
				}
				if t.Proof == "proved" {
					proved++
				}
				if len(t.ProvedBy) > 0 && t.ProvedBy[0] != p.gate {
					byTest++
				}
				if t.unaided != "" {
					misses += fmt.Sprintf("  %s to %s: %s, proof %q by %q. Without Salvage, %s\n",
						t.pair[0], t.pair[1], t.Verdict, t.Proof, t.ProvedBy, t.unaided)
				}
			}
			figures := fmt.Sprintf("%s, %s: %d runs, %d green, %d proved", p.name, v.name, len(runs), green, proved)
			if v.script == whole {
				fmt.Printf("%s, %d of them by named tests\n", figures, byTest)
			} else {
				report(proved == 0, "%s (none)", figures)
			}
			fmt.Print(misses)
		}
	}
}
