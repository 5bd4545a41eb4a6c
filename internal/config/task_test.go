package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"salvage/internal/work"
)

const sample = "---\nissue: 12\nverify:\n  - go vet ./...\n  - go test ./...\n" +
	"stall_timeout: 2m\non_timeout: retry\nstatus: todo\n---\n# Fix the café\n\nIt is broken.\n"

func mustParseTask(t *testing.T, text string) work.Task {
	t.Helper()
	task, err := ParseTask("tasks/fix.md", []byte(text), mustParse(t, Values{"verify": "make"}))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return task
}

func TestSpellingsOfOneTask(t *testing.T) {
	want := mustParse(t, Values{
		"issue": "12", "verify": "go vet ./...\ngo test ./...", "stall_timeout": "2m", "on_timeout": "retry",
		"prompt": "# Fix the café\n\nIt is broken.",
	}).PromptTask("fix")
	want.File, want.Status, want.Hash = "tasks/fix.md", "todo", mustParseTask(t, sample).Hash
	if want.Title != "Fix the café" || want.Limits.Tool != 6*time.Minute || want.Policy.MaxAttempts != 2 {
		t.Fatalf("%+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	texts := []string{sample, utf16, "\ufeff" + sample, "\n \n" + sample + "\n\n"}
	const list = "\n  - go vet ./...\n  - go test ./..."
	for _, edit := range [][2]string{
		{"\n", "\r\n"}, {"\n", "\r"}, {"---\n", "--- \n\n"}, {"todo\n---", "TODO\n..."}, {"12", "#12"}, {"12", "#12 # why"},
		{"12", `"#12" # why`},
		{"stall_timeout", "Stall-Timeout"}, {"stall_timeout", `"stallTimeout"`},
		{"stall_timeout: 2m", "no_progress_secs: 120"}, {"2m", "120s"},
		{list, " |\n  go vet ./...\n  # why\n  go test ./..."}, {list, ` [go vet ./..., "go test ./..."]`},
		{list, "\n- go vet ./...\n- >\n  go test\n  ./..."},
		{"stall_timeout: 2m", "x: &t 2m\nstall_timeout: *t"}, {"issue: 12\n", "# note\ntimeout:\nissue: 12\n"},
		{"issue: 12\n", "tags: [a]\nstate: x\ndate: 2026-01-02\nname: y\nmodel: z\nmaxTurns: 3\n" +
			"labels: []\nglobs: *.ts\nconfig: theirs.toml\ntype: 1\ntype: 2\nmeta:\n  timeout: 5\nissue: 12\n"},
	} {
		texts = append(texts, strings.ReplaceAll(sample, edit[0], edit[1]))
	}
	for _, text := range texts {
		if diff := cmp.Diff(want, mustParseTask(t, text)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestHashFollowsMeaning(t *testing.T) {
	for edit, same := range map[[2]string]bool{
		{"todo", "done"}: true, {"é", "e\u0301"}: true, {"It is", "It\u00a0is"}: true, {"café\n", "café  \n"}: true,
		{"broken", "slow"}: false, {"2m", "3m"}: false, {"go vet", "go fix"}: false, {"issue: 12", "title: x"}: false,
	} {
		edited := mustParseTask(t, strings.Replace(sample, edit[0], edit[1], 1))
		if got := edited.Hash == mustParseTask(t, sample).Hash; got != same {
			t.Errorf("%q: the hash stays the same: %t", edit, got)
		}
	}
}

// Records hold hashes. If one changed, every task that was dealt with would be due again.
func TestAReleasedHashStillHolds(t *testing.T) {
	const released = "94bd18a9367b3c617a8ba1f1fa630f0688bde070d4c2768c31cdd222a1c0560d"
	text, err := os.ReadFile("testdata/every-key.md")
	if err != nil {
		t.Fatal(err)
	}
	if got := mustParseTask(t, string(text)).Hash; got != released {
		t.Errorf("the hash is %s", got)
	}
}

func TestKeysThatAreNotInTheHash(t *testing.T) {
	const matter = "status: done\nneeds: a\ndepends_on: b\ndependencies: [c]\npriority: high\n" +
		"resumes: 1\nprove: false\ntest_reports: a.xml"
	if got := taskWith(t, nil, matter).Hash; got != work.Hash("text") {
		t.Errorf("the hash is %s", got)
	}
}

func TestTaskOverridesOnlyWhatItSets(t *testing.T) {
	o := mustParse(t, Values{"tool_timeout": "5m", "verify": "make", "issue": "3"})
	task, err := ParseTask("a.md", []byte("---\nstall_timeout: 1m\nstreams: no\nverify:\n---\nx"), o)
	limitsKept := task.Limits.Tool == 5*time.Minute && task.Limits.Timeout == 4*time.Hour
	if err != nil || !limitsKept || task.Issue != 3 || !slices.Equal(task.Gates, o.Gates) {
		t.Errorf("%+v, %v", task, err)
	}
	for text, want := range map[string][]string{
		"verify: []": nil, "verify: true": {"true"}, "": {"make"}, "# only a note": {"make"},
	} {
		if got := mustParseTask(t, "---\n"+text+"\n---\nx").Gates; !slices.Equal(got, want) {
			t.Errorf("%q gives the gates %q", text, got)
		}
	}
}

func TestMistakesNameFileAndLine(t *testing.T) {
	for matter, want := range map[string]string{
		"stall_timeout: 20":            `a.md:3: stall_timeout: "20" has no unit`,
		"timeout_secs: 5m":             `a.md:3: timeout_secs: "5m" will not do`,
		"stall_timout: 2m":             "a.md:3: stall_timout: there is no such key; did you mean stall_timeout?",
		"verfiy: make":                 "did you mean verify?",
		"timeout-minutes: 5":           "did you mean timeout?",
		"Setup: make":                  "a.md:3: Setup: this option holds for the whole run",
		"timeout: 1m\nTIMEOUT: 2m":     "a.md:4: TIMEOUT: line 3 already sets timeout",
		"timeout: 1m\ntimeout_secs: 9": "a.md:4: timeout_secs: line 3 already sets timeout",
		"rewind: [1]":                  "a.md:3: rewind: YAML reads this value as a list",
		"verify: ! grep TODO a":        "put it in quotes",
		"verify:\n  - echo a: b":       "put it in quotes",
		"verify: [ -f a ]":             "quote a line that begins with [",
		"verify: cd web":               "cd web && COMMAND",
		"x: 1\ntitle: a: b":            "a.md:4: the front matter is not valid YAML",
		"timeout:5m":                   "a.md:3: the front matter must be lines of `key: value`",
		"rewind: x\nmax_runs: y":       "a.md:4: max_runs",
		"resumes: often":               `a.md:3: resumes: "often" will not do`,
		"resume: 2":                    "did you mean resumes?",
		"max-wait: 2h":                 "holds for the whole run",
		"prove: by induction":          "neither true nor false",
		"test_reports: ../a.xml":       "not inside the repository",
		"priority: not urgent":         `a.md:3: priority: "not urgent" is not a priority; write critical`,
		"priority: 1.5":                "is not a priority",
		"priorty: 1":                   "did you mean priority?",
		"needs: {job: build}":          "a.md:3: needs: this is not a list of names",
		"depends: a":                   "did you mean depends_on?",
		"verify:\n  - ! grep TODO a":   `"! grep TODO a" begins with a symbol`,
		"verify: &x ! grep TODO a":     `"! grep TODO a" begins with a symbol`,
		"test_reports: *.xml":          `a.md:3: test_reports: "*.xml" begins with a symbol`,
		"x: 1\ny:2\nz: 3":              "a.md:4: the front matter is not valid YAML",
		"x: 1\ny: 'a\nz: 3":            "a.md:4: the front matter is not valid YAML",
		"x: 1\ny: [a\nz: 3":            "a.md:4: the front matter is not valid YAML",
		"x:\n  - a\n - b":              "a.md:5: the front matter is not valid YAML",
	} {
		_, err := ParseTask("a.md", []byte("\n---\n"+matter+"\n---\ntext"), Options{})
		wantError(t, err, want)
	}
	for text, want := range map[string]string{
		"\n---\ntitle: x\ntext":            "a.md:2: the front matter that opens here is never closed",
		"---\ntitle: x\n---\n \n":          "a.md: the task has no text",
		"":                                 "no text",
		"---\n" + sample:                   "remove the second line of ---",
		"a\x00":                            "NUL byte",
		"caf\xe9":                          "save it as UTF-8",
		strings.Repeat("x", MaxTaskSize+1): "limit of 1 MiB",
		"---\n" + strings.Repeat("a: b\n", 20000) + "---\nx": "limit of 64 KiB",
	} {
		_, err := ParseTask("a.md", []byte(text), Options{})
		wantError(t, err, want)
	}
}

func TestATitleHoldsNoPartOfAWordThatMayBeASecret(t *testing.T) {
	key := "sk-" + strings.Repeat("x", 105)
	for prompt, want := range map[string]string{
		"Call the API with " + key + " and fix it": "Call the API with…",
		key + " is the key":                        "task",
		strings.Repeat("語", 120):                   strings.Repeat("語", 99) + "…",
	} {
		if got := (Options{Prompt: prompt}).PromptTask("").Title; got != want {
			t.Errorf("the title is %q, want %q", got, want)
		}
	}
}

func TestTitles(t *testing.T) {
	for text, want := range map[string]string{
		"---\ntitle: 1.10\n---\n# B": "1.10", "\n## Learn C# ##\ntext": "Learn C#",
		"Preamble\n# Real": "Real", "<!-- note -->\nFix  it\n## Notes": "Fix it",
		"Run:\n```sh\n# not a heading\n```": "Run:", "a\n\n---\n\nb": "a",
		strings.Repeat("wörd ", 50): strings.Repeat("wörd ", 18) + "wörd…",
	} {
		if got := mustParseTask(t, text).Title; got != want {
			t.Errorf("%q has the title %q, want %q", text, got, want)
		}
	}
	task := Options{Name: "ignored"}.IssueTask(work.Issue{Number: 12, Title: "Crash", Body: "# Steps\r\nRun it."})
	if task.Name != "issue-12" || task.Issue != 12 || task.Title != "Crash" || task.Prompt != "Crash\n\n# Steps\nRun it." {
		t.Errorf("%+v", task)
	}
}

func TestStatusIsLenient(t *testing.T) {
	for text, want := range map[string]string{
		"---\nStatus: In Review\n---\n": "in-review", "\ufeff---\r\nstatus: todo\r\nstatus: 'DONE' # yes\r\n---\r\nx": "done",
		"---\nrewind: some\nstatus: done\n---\n": "done", "---\ntitle: a: b\nstatus: done\n---\n": "",
		"---\nmeta:\n  status: done\n---\n": "", "status: done": "done",
	} {
		if got := Status([]byte(text)); got != want {
			t.Errorf("%q has the status %q, want %q", text, got, want)
		}
	}
}

func TestFileTasks(t *testing.T) {
	root := filepath.Join(t.TempDir(), "re[p]o")
	for _, name := range []string{"t/b.md", "t/a.md", "t/[a].md", "t/deep/c.v2.md", "u/a.md", "../outside.md"} {
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte("text"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for patterns, want := range map[string]string{
		"t/b.md\n./t/*.md": "[a]=t/[a].md a=t/a.md b=t/b.md", "t/[a].md": "[a]=t/[a].md", "**/c.*": "c.v2=t/deep/c.v2.md",
		root + "/u/*": "a=u/a.md", "../*.md": "outside=" + filepath.Join(filepath.Dir(root), "outside.md"),
	} {
		tasks, err := mustParse(t, Values{"tasks": patterns}).FileTasks(root)
		var got []string
		for _, task := range tasks {
			got = append(got, task.Name+"="+task.File)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, %v", patterns, got, err)
		}
	}
	_, err := mustParse(t, Values{"tasks": "*/a.md\nnone/*.md\nt"}).FileTasks(root)
	wantError(t, err, `t/a.md and u/a.md are both the task "a"`, `tasks: "none/*.md" matches no file`, "write t/*.md")
}

func FuzzParseTask(f *testing.F) {
	f.Add(sample)
	f.Add("---\nverify: [a, *b, !c d, {e: f}]\n? g\n<<: &h\n---\nx")
	f.Fuzz(func(t *testing.T, text string) {
		task, err := ParseTask("a.md", []byte(text), Options{})
		if status := Status([]byte(text)); err == nil && (blank(task.Prompt) || task.Status != status) {
			t.Errorf("%q reads as %+v, with the status %q", text, task, status)
		}
	})
}
