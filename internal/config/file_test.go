package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

const sampleFile = `# Ours.
agent: claude
tasks: .salvage/tasks/*.md
issue_label: agent
stall_timeout: 10m
setup: |
  npm ci
verify:
  - npm run lint
  - npm test
prove: false
`

func layered(t *testing.T, v Values, text string) Options {
	t.Helper()
	f, err := ReadFile(DefaultFile, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, err := Layer(v, Action, f)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

var lessOrigins = cmpopts.IgnoreFields(Options{}, "Origins")

func TestAFileMeansWhatTheSameInputsDoHoweverItWasSaved(t *testing.T) {
	want, err := Parse(Values{
		"agent": "claude", "tasks": ".salvage/tasks/*.md", "issue_label": "agent", "stall_timeout": "10m",
		"setup": "npm ci", "verify": "npm run lint\nnpm test", "prove": "false",
	}, Action)
	if err != nil {
		t.Fatal(err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleFile)
	changed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sampleFile) }
	for name, text := range map[string]string{
		"clean": sampleFile, "BOM": "\ufeff" + sampleFile, "CRLF": changed("\n", "\r\n"), "UTF-16": wide,
		"markers": "---\n" + sampleFile + "...\n", "blank lines": changed("\n", "\n\n"), "indented": changed("\n", "\n  "),
		"trailing spaces": changed("\n", "  \n"), "no last newline": strings.TrimSpace(sampleFile),
		"other spellings": changed("stall_timeout", "Stall-Timeout", "issue_label", "issueLabel", "false", "No"),
		"setup as a list": changed("|\n  npm ci", "\n  - npm ci"), "a schema": "$schema: ./x.json\n" + sampleFile,
		"gates as a block": changed("verify:", "verify: |", "- npm", "npm"), "an empty value": sampleFile + "timeout:\n",
		"comments": changed("10m", "10m # enough", "  - npm test", "  # slow\n  - npm test\n  # - npm run e2e"),
	} {
		if diff := cmp.Diff(want, layered(t, nil, text), whole, lessOrigins); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAnEmptyFileChangesNothing(t *testing.T) {
	given := Values{"prompt": "Do it", "on_timeout": "retry"}
	want, _ := Parse(given, Action)
	for _, text := range []string{"", "\n", "# Nothing yet.\n", "---\n", "{}\n", "---\n# a\n...\n"} {
		if diff := cmp.Diff(want, layered(t, given, text), whole, lessOrigins); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestFrontMatterBeatsInputsWhichBeatTheFile(t *testing.T) {
	o := layered(t, Values{"verify": "make check", "prove": "true", "setup": " "}, sampleFile)
	if o.Setup != "npm ci" || strings.Join(o.Gates, ";") != "make check" || !o.Policy.Prove {
		t.Errorf("the options are %+v", o)
	}
	if o.Limits.Stall != 10*time.Minute || o.Limits.Tool != 30*time.Minute {
		t.Errorf("the limits are %+v, want the file's and what follows from it", o.Limits)
	}
	root, text := t.TempDir(), "---\nno_progress_secs: 60\nverify: [a, b]\nowner: me\n---\nDo it"
	task, err := ParseTask("a.md", []byte(text), o)
	if err != nil || task.Limits.Stall != time.Minute || task.Limits.Tool != 3*time.Minute || len(task.Gates) != 2 {
		t.Errorf("the task is %+v: %v", task, err)
	}
	if err := os.WriteFile(filepath.Join(root, "a.md"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	want := []Origin{{"stall_timeout", "60s", "a.md:2", ""}, {"verify", "a; b", "a.md:3", ""}}
	if diff := cmp.Diff(want, TaskOrigins(root, "a.md")); diff != "" {
		t.Error(diff)
	}
}

func TestOriginsNameEachPlaceAndNoCredential(t *testing.T) {
	given := Values{"verify": "a\nb", "github_token": "t", "app_id": "1", "app_private_key": "k", "job_index": "0"}
	o := layered(t, given, "verify: c\n\nrewind: 0\n")
	want := []Origin{
		{Name: "verify", Value: "a; b", Beats: ".salvage/config.yml:1"},
		{Name: "rewind", Value: "0", Place: ".salvage/config.yml:3"}, {Name: "app_id"}, {Name: "app_private_key"},
	}
	if diff := cmp.Diff(want, o.Origins); diff != "" || o.Spell("rewind") != "rewind at .salvage/config.yml:3" {
		t.Error(diff, o.Spell("rewind"))
	}
}

func TestTheFilesTasksApplyOnlyWhenNoneIsGiven(t *testing.T) {
	for name, value := range map[string]string{"prompt": "Do it", "issue": "3", "tasks": "a.md", "issue_label": "bug"} {
		o := layered(t, Values{name: value}, sampleFile)
		if o.PlaceOf("tasks") != "" || o.PlaceOf("issue_label") != "" || len(o.Tasks) > 0 != (name == "tasks") ||
			o.IssueLabel == "agent" || o.Agent != "claude" {
			t.Errorf("with %s the tasks are %q and the label %q", name, o.Tasks, o.IssueLabel)
		}
	}
}

func TestMistakesInAFileGiveThePlaceTheValueAndTheRemedy(t *testing.T) {
	const secret = "ghp_not-a-real-one"
	for text, want := range map[string]string{
		"stall_timout: 5m":                 ":2: stall_timout: there is no such option; did you mean stall_timeout?",
		"gates: [a]":                       "did you mean verify?",
		"no_progress_secs: 60":             "did you mean stall_timeout?",
		"max_token: 60":                    "did you mean max_tokens?",
		"base:\u00a0main":                  ":2: there is a no-break space",
		"verify:\n\u00a0 - a":              ":3: there is a no-break space",
		"verify: npm\u00a0test":            ":2: verify: there is a no-break space",
		"```":                              ":2: this is a fence of Markdown",
		"colour: red":                      ":2: colour: there is no such option; remove it",
		"with:\n  verify: a":               "remove this line",
		"stall_timeout: 20":                `:2: stall_timeout: "20" has no unit; write 20s`,
		"Agent: codex":                     ":2: Agent: line 1 already sets agent",
		"github_token: " + secret:          ":2: github_token: this file takes no credentials",
		"OPENAI_API_KEY: " + secret:        "takes no credentials",
		"env:\n  A_KEY: " + secret:         "takes no credentials",
		"mode: list":                       "differs from run to run",
		"config: other.yml":                "differs from run to run",
		"repo: a/b":                        "pass --repo",
		"base: ${{ github.ref }}":          "only a workflow can work out",
		"setup: npm ci ${{ vars.X }}":      "only a workflow can work out",
		"verify:\n  make a\n  make b":      `:2: verify: "make a make b" is how YAML joins these lines; write `,
		"verify:\n  - cd web\n  - a":       "has no effect on the next line",
		"verify: ! grep TODO a":            "put it in quotes",
		"tasks: *.md":                      "put it in quotes",
		"verify: [a":                       ":2: the file is not valid YAML",
		"---\njust words":                  ":3: the file must be lines of `key: value`",
		"#" + strings.Repeat("x", maxYAML): "the file is over the limit of 64 KiB; move long texts to scripts",
		strings.Repeat("x", MaxFileSize):   "the file is over the limit of 64 KiB",
	} {
		_, err := ReadFile(DefaultFile, []byte("agent: claude\n"+text+"\n"))
		got := errorText(err)
		if !strings.HasPrefix(got, DefaultFile+":") || !strings.Contains(got, want) || strings.Contains(got, secret) {
			t.Errorf("%.40q gives %q, want %q", text, got, want)
		}
	}
}

func TestAFileWithMistakesKeepsOnlyWhatIsCertain(t *testing.T) {
	f, err := ReadFile(DefaultFile, []byte("exclude: dist\nrewind: some\nverify: a\nverify: b\n"))
	if strings.Count(errorText(err), "\n") != 1 || !f.Sets("exclude") || f.Sets("rewind") || f.Sets("verify") {
		t.Errorf("the file reads as %+v: %v", f, err)
	}
}
