//go:build e2e

package e2e

import (
	"maps"
	"slices"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

// The example of every test: a Node project whose test fails because slugify keeps punctuation.
const (
	broken = "export const slugify = (text) => text.toLowerCase().replace(/ +/g, \"-\");\n"
	fixed  = "export const slugify = (text) => text.toLowerCase().match(/[a-z0-9]+/g).join(\"-\");\n"
	wrong  = "export const slugify = (text) => text.toLowerCase().match(/[a-z0-9]+/g).join(\"_\");\n"

	prompt = "Make slugify drop punctuation"
)

// writes gives the shell command that puts a text in slugify.js.
func writes(text string) string { return "printf '%s\\n' '" + text[:len(text)-1] + "' > slugify.js" }

// project gives the example's files, and any others.
func project(others hub.Files) hub.Files {
	files := hub.Files{
		".gitignore": "node_modules/\n",
		"package.json": `{"name": "slugify", "type": "module", ` +
			`"scripts": {"lint": "node --check slugify.js", "test": "node --test"}}`,
		"package-lock.json": `{"name": "slugify", "lockfileVersion": 3, "packages": {"": {"name": "slugify"}}}`,
		".npmrc":            "audit=false\nfund=false\nupdate-notifier=false\n",
		"slugify.js":        broken,
		"slugify.test.js": `import assert from "node:assert/strict";
import test from "node:test";
import { slugify } from "./slugify.js";

test("joins words", () => assert.equal(slugify("Hello World"), "hello-world"));
test("drops punctuation", () => assert.equal(slugify("Hello, World!"), "hello-world"));
`,
	}
	maps.Copy(files, others)
	return files
}

// newHub starts a GitHub with the example on its default branch.
func newHub(t testing.TB, others hub.Files) *hub.Hub {
	t.Helper()
	h := hub.New(t)
	h.Commit(hub.DefaultBranch, project(others))
	return h
}

func wantFacts(
	t *testing.T, result work.Result, ending work.Ending, verdict work.Verdict, outcome work.Outcome,
) work.TaskResult {
	t.Helper()
	if len(result.Tasks) != 1 {
		t.Fatalf("the record has %d tasks, want one", len(result.Tasks))
	}
	task := result.Tasks[0]
	if task.Ending != ending || task.Verdict != verdict || task.Outcome != outcome {
		t.Fatalf("%s is %s, %s, %s (%s); want %s, %s, %s",
			task.Task, task.Ending, task.Verdict, task.Outcome, task.Reason, ending, verdict, outcome)
	}
	return task
}

// wantDraft finds the open draft of a task. It must hold the fix and nothing else, at a commit with a green status.
func wantDraft(t *testing.T, h *hub.Hub, task string) hub.Pull {
	t.Helper()
	pulls := slices.DeleteFunc(h.Pulls(), func(p hub.Pull) bool { return p.Head != "salvage/"+task })
	if len(pulls) != 1 || !pulls[0].Draft || pulls[0].Closed {
		t.Fatalf("the pull requests of %s are %+v, want one open draft", task, pulls)
	}
	draft := pulls[0]
	if changed := h.Git("diff", "--name-only", hub.DefaultBranch, draft.HeadSHA); changed != "slugify.js" {
		t.Errorf("the draft changes %q, want only slugify.js", changed)
	}
	if text, _ := h.File(draft.HeadSHA, "slugify.js"); text != fixed {
		t.Errorf("the draft has %q, want the fix", text)
	}
	if statuses := h.Statuses(draft.HeadSHA); len(statuses) != 1 || statuses[0].State != "success" {
		t.Errorf("the draft's head has the statuses %+v, want one success", statuses)
	}
	wantText(t, draft.Body, draft.HeadSHA)
	return draft
}

// wantKept checks that no pull request was opened, and that a ref of the task "fix" has this slugify.js.
func wantKept(t *testing.T, h *hub.Hub, text string) {
	t.Helper()
	if pulls := h.Pulls(); len(pulls) > 0 {
		t.Errorf("work that is not green has the pull requests %+v", pulls)
	}
	refs := h.Refs("refs/salvage/fix/")
	for ref := range refs {
		if got, _ := h.File(ref, "slugify.js"); got == text {
			return
		}
	}
	t.Errorf("none of the refs %v has the work", refs)
}

// onlyIssue is the one that an incomplete task got for its verdict.
func onlyIssue(t *testing.T, h *hub.Hub) hub.Issue {
	t.Helper()
	issues := h.Issues()
	if len(issues) != 1 {
		t.Fatalf("the issues are %+v, want one", issues)
	}
	return issues[0]
}
