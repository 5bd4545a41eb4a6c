package config

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
)

var update = flag.Bool("update", false, "rewrite the files that come from the table of options")

type output struct{ Name, Help string }

var outputs = []output{
	{"outcome", "What became of the worst task: `completed`, `salvaged`, `unchanged`, `incomplete` or `skipped`."},
	{"ending", "Why its agent stopped, such as `finished` or `stalled`."},
	{"verdict", "What the gates said of its work, such as `green` or `red`."},
	{"sha", "The commit that was judged or kept."},
	{"branch", "The branch that holds its green work."},
	{"pull_request", "The address of its draft."},
	{"bundle", "The path of a git bundle, if its work needed one."},
	{"result", "The path of a JSON record of every task."},
	{"count", "From `mode: list`: the number of due tasks."},
	{"matrix", "From `mode: list`: the due tasks as a job matrix, of at most 256 jobs."},
}

// section is a heading of the reference page, with its options.
type section struct {
	Heading string
	Options []Option
}

func generate(t *testing.T, name string, host bool) string {
	t.Helper()
	var sections []section
	for _, o := range declared {
		if len(sections) == 0 || sections[len(sections)-1].Heading != o.group {
			sections = append(sections, section{Heading: o.group})
		}
		sections[len(sections)-1].Options = append(sections[len(sections)-1].Options, o)
	}
	page, err := template.New(name).Funcs(template.FuncMap{
		"quote":        strconv.Quote,
		"inputDefault": func(o Option) string { return o.expression },
		"described":    described,
		"meaning":      func(o Option) string { return strings.Split(o.Help, " Default: ")[0] },
		"default": func(o Option) string {
			if _, derived, ok := strings.Cut(o.Help, " Default: "); ok {
				return strings.TrimSuffix(derived, ".")
			}
			return strings.TrimPrefix("`"+o.Default+"`", "``")
		},
		"places": places,
	}).ParseFiles(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	data := map[string]any{"Host": host, "Options": declared, "Sections": sections, "Outputs": outputs}
	if err := page.Execute(&out, data); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func described(o Option) string {
	if o.Default == "" {
		return o.Help
	}
	return o.Help + " Default: `" + o.Default + "`."
}

func places(o Option) string {
	var names []string
	if o.IsInput() {
		names = append(names, "action")
	}
	all := []string{"run", "rescue", "report", "list"}
	some := slices.DeleteFunc(slices.Clone(all), func(command string) bool { return !o.For(command) })
	if len(some) == len(all) {
		names = append(names, "CLI")
	} else {
		names = append(names, some...)
	}
	if o.InFile() {
		names = append(names, "file")
	}
	if o.PerTask() {
		names = append(names, "task")
	}
	return strings.Join(names, ", ")
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for name, want := range map[string]string{
		"action.yml":              generate(t, "action.yml.tmpl", false),
		"action/host/action.yml":  generate(t, "action.yml.tmpl", true),
		"docs/config.schema.json": schema(t),
		"docs/options.md":         generate(t, "options.md.tmpl", false),
	} {
		file := filepath.Join("..", "..", name)
		if *update {
			if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("%s is out of date; run go test ./internal/config -update (-want +got):\n%s", name, diff)
		}
	}
}

// The runner passes every default as if it had been typed, and it would then beat the configuration file.
func TestTheActionDeclaresOnlyTheDefaultsThatTheRunnerMustWorkOut(t *testing.T) {
	var action struct {
		Inputs map[string]struct{ Default string }
	}
	if err := yaml.Unmarshal([]byte(generate(t, "action.yml.tmpl", false)), &action); err != nil {
		t.Fatal(err)
	}
	for name, input := range action.Inputs {
		if want := name == "github_token" || name == "job_index"; (input.Default != "") != want {
			t.Errorf("%s has the default %q", name, input.Default)
		}
	}
}

func TestEveryTaskKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/task-files.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range taskKeys {
		if !strings.Contains(string(page), "`"+key.spelled+"`") {
			t.Errorf("docs/task-files.md does not name %s", key.spelled)
		}
	}
	_, example, _ := strings.Cut(string(page), "```markdown\n")
	example, _, _ = strings.Cut(example, "```")
	if task := mustParseTask(t, example); task.Issue != 12 || len(task.Gates) != 2 {
		t.Errorf("the page's example reads as %+v", task)
	}
}
