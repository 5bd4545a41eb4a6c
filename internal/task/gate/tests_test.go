package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"salvage/internal/work"
)

func TestAReportNeverOverrulesTheExitCode(t *testing.T) {
	t.Parallel()
	r, _ := newRunner(t)
	r.Reports = []string{"*.xml"}
	got, err := r.Run(t.Context(), "true", "")
	if err != nil || got.Status != work.GatePassed || got.Tests != nil ||
		!slices.Equal(got.ReportNotes, []string{NoReport}) {
		t.Errorf("with no report: %+v, %v", got, err)
	}
	got, err = r.Run(t.Context(), `echo "ok 1 - $PWD/a"; echo "error[E0425]"
		echo "<testsuite><testcase name='b'><failure>$KEY</failure></testcase></testsuite>" > r.xml`, "")
	if err != nil || got.Status != work.GatePassed || got.Unbuilt || got.Cases["a"] != work.TestPassed ||
		!slices.Equal(got.Failures, []work.TestFailure{{Name: "b", Message: "***"}}) {
		t.Errorf("with a failure in the report: %+v, %v", got, err)
	}
}

func TestATimeoutNamesTheGoTestThatHung(t *testing.T) {
	t.Parallel()
	r, console := newRunner(t)
	r.Timeout = 2 * time.Second
	log := filepath.Join(t.TempDir(), "log")
	got, err := r.Run(t.Context(), `printf '{"Action":"%s","Package":"p","Test":"TestHangs","Output":"%s"}\n' \
		run '' output 'dialling\n'; sleep 999`, log)
	if err != nil || got.Status != work.GateTimedOut || got.Cases["p > TestHangs"] != work.TestFailed {
		t.Fatalf("%+v, %v", got, err)
	}
	stored, _ := os.ReadFile(log)
	if got.Tail != "--- FAIL: TestHangs\nThis test started and never ended.\ndialling" ||
		!strings.Contains(console.String(), "| dialling") || !strings.HasPrefix(string(stored), `{"Action"`) {
		t.Errorf("tail:\n%s\nconsole:\n%s\nstored:\n%s", got.Tail, console, stored)
	}
}
