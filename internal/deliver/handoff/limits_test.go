package handoff

import (
	"fmt"
	"slices"
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/work"
)

func blob(id string) vault.Entry { return vault.Entry{Mode: vault.Regular, OID: id} }

func many(n int, each func(name string) change) (changes []change) {
	for i := range n {
		changes = append(changes, each(fmt.Sprint(i)))
	}
	return changes
}

func TestOverLimits(t *testing.T) {
	const over, mib = snapshot.MaxNewFiles + 1, 1 << 20
	added := func(name string) change { return change{path: "new/" + name, after: blob(name)} }
	deleted := func(name string) change { return change{path: "old/" + name, before: blob(name)} }
	large := func(name string) change { return change{path: name, after: blob(name), size: 100 * mib} }
	edit := change{path: "a", before: blob("x"), after: blob("y"), size: 1}
	for name, c := range map[string]struct {
		changes []change
		left    int
		reason  work.LeftOutReason
	}{
		"an edit":                 {[]change{edit}, 0, ""},
		"an excluded file":        {[]change{edit, added("x.env")}, 1, work.LeftExcluded},
		"an excluded deletion":    {[]change{deleted("x.env")}, 1, work.LeftExcluded},
		"an excluded submodule":   {[]change{{path: "lib", after: vault.Entry{Mode: vault.Gitlink}}}, 1, work.LeftExcluded},
		"one file too large":      {[]change{edit, {path: "b", after: blob("z"), size: 100*mib + 1}}, 1, work.LeftTooLarge},
		"too large together":      {append(many(12, large), edit), 2, work.LeftTooLarge},
		"large files that moved":  {append(many(12, large), many(12, deleted)...), 0, ""},
		"just enough files":       {many(over-1, added), 0, ""},
		"too many files":          {append(many(over, added), edit), over, work.LeftTooMany},
		"a large folder, renamed": {append(many(over, added), many(over, deleted)...), 0, ""},
	} {
		left := overLimits(c.changes, []string{"*.env", "lib/"})
		wrong := func(l work.LeftOut) bool { return l.Reason != c.reason || l.Path == edit.path }
		if len(left) != c.left || slices.ContainsFunc(left, wrong) {
			t.Errorf("%s: %d are left out, first %v; want %d", name, len(left), left[:min(len(left), 1)], c.left)
		}
	}
}

func TestRanGatesOf(t *testing.T) {
	for _, c := range []struct {
		given, ran []string
		verdict    work.Verdict
		want       bool
	}{
		{[]string{"a", "b"}, []string{"a", "b"}, work.Green, true},
		{[]string{"a", "b"}, []string{"a"}, work.Green, false},
		{[]string{"a"}, []string{"true"}, work.NoWorse, false},
		{[]string{"a"}, nil, work.Unverified, true},
		{nil, []string{"a"}, work.Green, true},
		{[]string{"test --password hunter22"}, []string{"test --password ***"}, work.Green, true},
		{[]string{"test"}, []string{"true ***"}, work.Green, false},
	} {
		e := work.Evidence{Verdict: c.verdict}
		for _, command := range c.ran {
			e.Gates = append(e.Gates, work.GateRun{Gate: work.Gate{Command: command}})
		}
		if got := RanGatesOf(work.Task{Gates: c.given}, e); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
