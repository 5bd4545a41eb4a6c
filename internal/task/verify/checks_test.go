package verify_test

import (
	"strings"
	"testing"

	"salvage/internal/work"
)

func detail(e work.Evidence, kind work.WarningKind) string {
	for _, warning := range e.Warnings {
		if warning.Kind == kind {
			return warning.Detail
		}
	}
	return ""
}

func TestLooseEndsAreThoseThatTheWorkAdds(t *testing.T) {
	t.Parallel()
	base := files{"old.py": "# TODO: split this\n", "kept.go": "// TODO: one\n"}
	f := buildFixture(t, false, base, files{
		"old.py": "\n", "moved.py": "\t# TODO: split this\r\n", "kept.go": "// TODO: one\n\n// TODO: one\n",
		"a.go": "func A() {\n\tpanic(\"not implemented\")\n}\n", "README.md": "# TODO: write\n",
		"gen.go": "// Code generated. DO NOT EDIT.\n// TODO: x\n", "vendor/x/x.go": "// TODO: x\n",
		"run": "#!/bin/sh\n# TODO: x\n", "NOTICE": "# TODO: x\n",
	})
	const want = "a stub at a.go:2, a TODO at kept.go:3, a TODO at run:2"
	if got := detail(f.verify("true"), work.WarnUnfinished); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAProofHasNoWarningThatNoTestWasAdded(t *testing.T) {
	t.Parallel()
	f := buildFixture(t, false, files{"gate": "true\n"}, files{"gate": "true\ngrep -q ok b\n", "b": "ok\n"})
	f.work.Task.Policy.BaseCheck, f.work.Task.Policy.Prove = work.BaseReport, true
	if e := f.verify("sh gate"); e.Proof.Kind != work.Proved || detail(e, work.WarnBaseGreen) != "" {
		t.Errorf("the proof is %+v, with %+v", e.Proof, e.Warnings)
	}
}

func TestPathsAndBoxes(t *testing.T) {
	t.Parallel()
	const file = ".salvage/tasks/fix.md"
	const task = "---\r\nstatus: todo\r\n---\r\n- [x] z\r\n- [ ] a\r\n- [ ] b\r\n- [ ] c\r\n"
	ticked := func(n int) string { return strings.Replace(task, "[ ]", "[X]", n) }
	for name, c := range map[string]struct {
		changes                   files
		boxes, outside, sensitive string
	}{
		"all ticked, and done": {changes: files{"src/a": "ok", file: strings.Replace(ticked(3), "todo", "done", 1)}},
		"one ticked":           {changes: files{file: ticked(1)}, boxes: "1 of 3"},
		"nothing but ticks":    {changes: files{file: ticked(3)}, boxes: "nothing but the boxes"},
		"the others deleted": {
			changes: files{file: strings.Split(ticked(1), "- [ ]")[0]}, boxes: "1 of 3", outside: file, sensitive: file,
		},
		"instructions and owners": {
			changes: files{"src/Agents.md": "x", "docs/CODEOWNERS": "x", "src/ci/x": "x", "docs/src/agents.md": "x"},
			outside: "docs/CODEOWNERS, docs/src/agents.md", sensitive: "docs/CODEOWNERS, src/Agents.md",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := buildFixture(t, false, files{file: task}, c.changes)
			f.work.Task.File, f.work.Task.AllowedPaths = file, []string{"src/"}
			e := f.verify("true")
			if got := detail(e, work.WarnBoxesLeft); !strings.Contains(got, c.boxes) || (got == "") != (c.boxes == "") {
				t.Errorf("boxes: %q, want %q", got, c.boxes)
			}
			outside, sensitive := detail(e, work.WarnOutsidePaths), detail(e, work.WarnSensitiveFiles)
			if outside != c.outside || sensitive != c.sensitive {
				t.Errorf("outside: %q, sensitive: %q", outside, sensitive)
			}
		})
	}
}
