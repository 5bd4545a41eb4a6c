package status_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"salvage/internal/command/status"
	"salvage/internal/machine/rundir"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

func otherRuns(t *testing.T, p *inprocess.Project) []rundir.Stored {
	t.Helper()
	folders, err := p.Invocation("status", nil).OtherRuns()
	if err != nil {
		t.Fatal(err)
	}
	return folders
}

func TestAListingGivesAJobAWholeChainAndFillsAMatrixOnlyToItsLimit(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.MoveMain(`task() { printf -- '---\n%s\n---\nWork\n' "$2" > tasks/$1.md; }
		task more ''; task other ''; task done 'status: done'; task child 'needs: fix'; task last 'needs: [child, done]'
		task both 'needs: [fix, more]'; task late 'needs: other'; task fix 'priority: 1'`)
	listing, err := status.List(t.Context(), p.Open("list", nil).Backlog, 2)
	matrix, _ := json.Marshal(listing.Matrix.Include)
	if err != nil || listing.Count != 2 || string(matrix) !=
		`[{"task":"fix","tasks":"tasks/fix.md\ntasks/child.md\ntasks/last.md","issue":""},`+
			`{"task":"more","tasks":"tasks/more.md","issue":""}]` {
		t.Fatalf("%s, %v", matrix, err)
	}
	for _, want := range []string{"then   last", "both: It waits", "late: It waits", "4 due, 4 skipped"} {
		if !strings.Contains(listing.String(), want) {
			t.Errorf("no %q in:\n%s", want, listing)
		}
	}
}

func TestStatusShowAndCleanFollowATaskToItsMerge(t *testing.T) {
	p := inprocess.OnLaptop(t)
	first, second := p.Run("echo half > b"), p.Run("echo ok > a")
	folders := otherRuns(t, p)
	b := p.Open("status", nil).Backlog

	statuses, err := status.Status(t.Context(), b, folders)
	record, _ := json.Marshal(statuses.JSON())
	if err != nil || !strings.Contains(string(record), `"merge_order":["fix"]`) {
		t.Errorf("%s, %v", record, err)
	}

	for run, want := range map[string]work.Report{"": second, "1-": first} {
		shown, err := status.Show(t.Context(), b, folders, status.Question{Task: "salvage/fix", Run: run})
		if err != nil || shown.Report.Outcome != want.Outcome || shown.Patch.To != want.Work.Commit || len(shown.Steps) == 0 {
			t.Errorf("run %q: %+v, %v", run, shown, err)
		}
	}
	if _, err := status.Show(t.Context(), b, folders, status.Question{Task: "fix", Run: "9"}); err == nil ||
		!strings.Contains(err.Error(), "2-1") {
		t.Errorf("a run that does not exist: %v", err)
	}

	clean := func() (kept string) {
		dealtWith, err := status.DealtWith(t.Context(), p.Open("clean", nil).Backlog, folders)
		if err != nil {
			t.Fatal(err)
		}
		old := status.Cleaning{Before: time.Now().Add(-time.Hour), DealtWith: dealtWith}
		for _, folder := range status.Clean(t.Context(), folders, old) {
			kept += folder.Kept
		}
		return kept
	}
	if kept := clean(); kept != render.KeptRecent+render.KeptRecent {
		t.Errorf("before the merge, the folders are kept as %q", kept)
	}
	p.Sh("git merge -q salvage/fix")
	if kept := clean(); kept != "" {
		t.Errorf("after the merge, folders are kept as %q", kept)
	}
}
