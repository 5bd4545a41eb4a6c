package config

import (
	"slices"
	"strings"
	"testing"

	"salvage/internal/work"
)

func taskWith(t *testing.T, values Values, matter string) work.Task {
	t.Helper()
	task, err := ParseTask("a.md", []byte("---\n"+matter+"\n---\ntext"), mustParse(t, values))
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestCleanVerify(t *testing.T) {
	for _, c := range []struct {
		input, matter, hashed string
		want                  work.Switch
	}{
		{want: work.Auto},
		{input: "Auto", want: work.Auto},
		{input: "yes", want: work.On},
		{input: "false", want: work.Off},
		{input: "true", matter: "auto", hashed: "auto", want: work.Auto},
		{matter: "On", hashed: "true", want: work.On},
		{matter: "no", hashed: "false", want: work.Off},
	} {
		task := taskWith(t, Values{"clean_verify": c.input}, "clean_verify: "+c.matter)
		hash := work.Hash("text")
		if c.hashed != "" {
			hash = work.Hash("text", "clean_verify="+c.hashed)
		}
		if task.Policy.CleanVerify != c.want || task.Hash != hash {
			t.Errorf("%+v gives %+v", c, task)
		}
	}
	_, err := Parse(Values{"clean_verify": "maybe"}, CLI)
	wantError(t, err, `--clean-verify: "maybe"`, "auto, true or false")
}

func TestProveAndTestReportsInFrontMatter(t *testing.T) {
	for _, c := range []struct {
		matter, reports string
		prove           bool
	}{
		{"test_reports:", "run.xml", true},
		{"prove: false\ntest_reports: []", "", false},
		{"test_reports: [a.xml, 'b/**/*.xml']", "a.xml b/**/*.xml", true},
		{"test-reports: |\n  a.xml\n  a..b.xml", "a.xml a..b.xml", true},
	} {
		task := taskWith(t, Values{"test_reports": "run.xml"}, c.matter)
		if task.Policy.Prove != c.prove || !slices.Equal(task.Reports, strings.Fields(c.reports)) {
			t.Errorf("%q gives %+v", c.matter, task)
		}
	}
}

func TestTestReportsStayInsideTheRepository(t *testing.T) {
	for _, glob := range []string{"/tmp/a.xml", "~/a.xml", "../a.xml", "a/../../*.xml", "{..,a}/b.xml"} {
		_, err := Parse(Values{"test_reports": "ok.xml\n" + glob}, Action)
		wantError(t, err, glob, "not inside the repository")
	}
}
