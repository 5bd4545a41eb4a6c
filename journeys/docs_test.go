package journeys

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
)

var updateReadme = flag.Bool("update", false, "rewrite the README's draft and the manual's verdict")

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReadmeHasTheNightlyWorkflowAndItsConfiguration(t *testing.T) {
	for _, example := range []string{"examples/nightly.yml", "examples/.salvage/config.yml"} {
		_, text, _ := strings.Cut(readDoc(t, example), "\n")
		if !strings.Contains(readDoc(t, "README.md"), "```yaml\n"+text+"```") {
			t.Errorf("the README does not show %s", example)
		}
	}
}

func TestReadmeShowsARealDraftAndVerdict(t *testing.T) {
	w := newWorld(t, hub.Files{
		"slugify.sh": "echo \"$1\" | tr 'A-Z ' 'a-z-'\n",
		"test.sh": `expect() { got=$(bash slugify.sh "$2"); ` +
			`[ "$got" = "$3" ] && echo "ok $1 - $2" || ! echo "not ok $1 - $2"; }
			printf 'TAP version 13\n1..2\n'
			expect 1 'Release notes' release-notes && expect 2 'Hello, World!' hello-world`,
	})
	w.AddIssue(hub.Issue{Title: "Make slugify drop punctuation"})
	inputs := stage.Inputs{"issue": "1", "verify": "bash test.sh", "base_check": "off", "repair_attempts": "0"}
	inputs["command"] = `sed -i "s/'a-z-'/& | tr -d ,/" slugify.sh`
	w.run(inputs)
	verdict := w.Comments(1)[0].Body
	const report = `{"title": "Drop punctuation from slugs",
		"summary": "A comma or an exclamation mark in a title ended up in its URL. Both are now dropped.",
		"requirements": [{"text": "Slugs have no punctuation", "met": true, "test": "Hello, World!"},
			{"text": "Spaces still become hyphens", "met": true, "test": "Release notes"}]}`
	inputs["command"] = `[ $SALVAGE_STEP = judge ] && echo '` + report + `' > "$SALVAGE_REPORT_FILE" && exit; ` +
		thenResumed(`sed -i "s/'a-z-'/& | tr -d ,/" slugify.sh; sleep 3600`, `sed -i "s/-d ,/-d ',!'/" slugify.sh`)
	inputs["judge"], inputs["base_check"] = "true", "report"
	inputs["stall_timeout"], inputs["resumes"] = "3s", "3"
	inputs["name"], inputs["prompt"] = "slugify", "Make slugify drop punctuation"
	w.run(inputs)

	// Links and comments are left out, and so is what GitHub shows folded.
	unshown := regexp.MustCompile(`\[([^\]]*)\]\(http[^)]*\)|<!--.*-->\n|(?s:<details>.*?</details>\n\n)`)
	varying := regexp.MustCompile(`\b[0-9a-f]{7,40}\b|\d+(\.\d+)?`)
	for page, body := range map[string]string{"README.md": w.onlyDraft().Body, "docs/verdicts.md": verdict} {
		quoted := ""
		for line := range strings.Lines(strings.TrimSpace(unshown.ReplaceAllString(body, "$1"))) {
			quoted += strings.TrimRight("> "+line, " \n") + "\n"
		}
		const start, end = "<!-- example -->\n", "\n<!-- /example -->"
		before, rest, _ := strings.Cut(readDoc(t, page), start)
		shown, after, _ := strings.Cut(rest, end)
		if *updateReadme {
			if err := os.WriteFile("../"+page, []byte(before+start+quoted+end+after), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if diff := cmp.Diff(varying.ReplaceAllString(shown, "0"), varying.ReplaceAllString(quoted, "0")); diff != "" {
			t.Errorf("the example in %s is out of date; run go test ./journeys -run Readme -update:\n%s", page, diff)
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, _ := fs.Glob(os.DirFS(".."), "docs/*.md")
	notInAnchor := regexp.MustCompile(`[^\w\n#-]`)
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(readDoc(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			if link[1] == "" {
				target = page
			}
			if _, err := os.Stat(filepath.Join("..", target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" {
				anchors := notInAnchor.ReplaceAllString(strings.ReplaceAll(strings.ToLower(readDoc(t, target)), " ", "-"), "")
				if !strings.Contains(anchors, "#-"+link[2]+"\n") {
					t.Errorf("%s: %s has no heading %s", page, target, link[2])
				}
			}
		}
	}
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var source strings.Builder
	err := filepath.WalkDir("../internal", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "testdata") {
			source.WriteString(readDoc(t, strings.TrimPrefix(path, "../")))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	firstCell := regexp.MustCompile("(?m)^\\| `([^`]+)`")
	for _, row := range firstCell.FindAllStringSubmatch(readDoc(t, "docs/troubleshooting.md"), -1) {
		if !strings.Contains(source.String(), row[1]) {
			t.Errorf("nothing says %q", row[1])
		}
	}
}
