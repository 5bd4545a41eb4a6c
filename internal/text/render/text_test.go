package render

import (
	"flag"
	"html"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestMain(m *testing.M) {
	// Set before the flags are parsed, so that -rapid.seed can still try others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var gfm = goldmark.New(goldmark.WithExtensions(extension.GFM))

// awkward is text made of all that means something to Markdown or to GitHub.
var awkward = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(rapid.StringN(0, 4, -1), rapid.SampledFrom([]string{
		" ", " ", "\n", "\n\n", "\r", "\t", "    ", "`", "``", "```", "````\n", "~~~", "~~", "\\", "|", "\\|",
		"*", "**", "_", "__", "a", "1", "@everyone", "@org/team", "@", "#", "#1", "closes #1", "Fixes acme/widgets#2",
		"GH-3", "https://x.example/a/b/issues/4", "www.x.example", "a@x.example", "</details>", "<img src=x>",
		"<!--", "-->", "<https://x.example>", "&#64;me", "&amp;", "[a](b)", "![a](b)", "[a]: b", "[ ] ",
		"(", ")", ".", "!", "- ", "+ ", "1. ", "2) ", "> ", "---", "===", "$x$", ":smile:",
		"\x00", "\xff", "\x1b[31m", "\u202e", "\u00a0", "[skip ci]", "[CI SKIP]", "[no ci]", "[skip  actions]",
		"***NO_CI***", "skip-checks: true", "Salvage-Task: other", "Co-authored-by: x",
	}))
	return strings.Join(rapid.SliceOfN(piece, 0, 10).Draw(t, "pieces"), "")
})

// parse gives a document's structure, and its prose: the text outside code, in which GitHub looks for mentions.
func parse(document string) (structure []string, prose string) {
	source := []byte(document)
	_ = ast.Walk(gfm.Parser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if _, isText := n.(*ast.Text); entering && !isText && n.Kind() != ast.KindCodeSpan {
			structure = append(structure, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return structure, html.UnescapeString(tag.ReplaceAllString(codeElement.ReplaceAllString(toHTML(document), " "), ""))
}

func toHTML(document string) string {
	var out strings.Builder
	_ = gfm.Convert([]byte(document), &out) // A strings.Builder never fails.
	return out.String()
}

func visible(document string) string {
	return html.UnescapeString(tag.ReplaceAllString(toHTML(document), ""))
}

var (
	tag         = regexp.MustCompile(`<[^>]*>`)
	codeElement = regexp.MustCompile(`(?s)<code.*?</code>`)
	acts        = regexp.MustCompile(`(?i)@\w|#\d|gh-\d|https?://|www\.`)
)

func TestTextReadsAsItselfAndDoesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			s := awkward.Draw(t, "text")
			if OneLine(s) == "" {
				continue
			}
			if got := strings.TrimSuffix(visible(Text(s)), "\n"); got != OneLine(s) {
				t.Fatalf("%q reads as %q", Text(s), got)
			}
			for _, frame := range []string{"%", "- %", "### %", "**a** % **b**", "| a | b |\n|---|---|\n| % | c |"} {
				want, _ := parse(strings.Replace(frame, "%", "x", 1))
				document := strings.Replace(frame, "%", Text(s), 1)
				got, prose := parse(document)
				if !slices.Equal(got, want) || acts.MatchString(prose) || !strings.Contains(visible(document), OneLine(s)) {
					t.Fatalf("%q parses as %v and reads as %q", document, got, visible(document))
				}
			}
		}
	})
}

func TestProse(t *testing.T) {
	for markdown, want := range map[string]string{
		"Some **bold** and `code`.\r\nNext.":     "Some **bold** and `code`.\nNext.",
		"# Why\n\n* a\n  1. b\n* [x] c\n\n> d":   "#### Why\n\n- a\n  1. b\n- [x] c\n\n> d",
		"Thanks @name. Fixes #77":                "Thanks `@name`. Fixes `#77`",
		"&#64;name, \\@name and @<!-- -->name":   "`@name`, `@name` and `@name`",
		"[docs](https://x.example) ![a](b.png)":  "docs (`https://x.example`) a",
		"<img src=x>\n\n<!-- Why? -->\n\nVec<T>": "Vec\\<T\\>",
		"[skip ci] `[skip ci]`":                  "\\[skip ci\\] `[" + gap + "skip ci]`",
		"```mermaid\n@x Fixes #7\n":              "```text\n@x Fixes #" + gap + "7\n```",
		"a | b\n--|--\n`c` | @d":                 "| a | b |\n|---|---|\n| `c` | `@d` |",
	} {
		if got := Prose(markdown); got != want {
			t.Errorf("%q\n got: %q\nwant: %q", markdown, got, want)
		}
	}
}

func TestProseDoesNothingAndStaysInItsPlace(t *testing.T) {
	allowed := strings.Fields("Document Paragraph TextBlock Emphasis Heading List ListItem TaskCheckBox Blockquote " +
		"FencedCodeBlock Table TableHeader TableRow TableCell ThematicBreak")
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			s := awkward.Draw(t, "a") + awkward.Draw(t, "b")
			document := Prose(s) + "\n\n### End\n\n- a " + Phrase(s)
			structure, prose := parse(document)
			odd := slices.ContainsFunc(structure, func(kind string) bool { return !slices.Contains(allowed, kind) })
			if odd || acts.MatchString(prose) || !strings.Contains(toHTML(document), "<h3>End</h3>") {
				t.Fatalf("%q became %q, which parses as %v", s, document, structure)
			}
		}
	})
}

func TestCodeAndBlockHoldTheirText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := "x" + awkward.Draw(t, "text") + "x"
		document := "a " + Code(s) + " b\n\n" + Block(s) + "\n\nc"
		structure, prose := parse(document)
		if !slices.Equal(structure, []string{"Document", "Paragraph", "FencedCodeBlock", "Paragraph"}) ||
			OneLine(prose) != "a b c" {
			t.Fatalf("%q parses as %v with the prose %q", document, structure, prose)
		}
		if !strings.Contains(visible(document), clean(s)) {
			t.Fatalf("%q lost its text", document)
		}
	})
}

// filled is a report with next() in every place that an agent, a gate or a task's author can reach, n of each.
func filled(r work.Report, n int, next func() string) work.Report {
	r.Task.Name, r.Task.Title, r.Task.Issue, r.Reason = next(), next(), 0, next()
	r.Agent = work.AgentRun{Detail: next(), FinalMessage: next(), Stall: &work.Stall{OpenTool: next(), LastRetry: next()}}
	r.Evidence.Detail, r.Evidence.Gates = next(), nil
	r.Evidence.BaseTests = &work.Evidence{Verdict: work.Red, Detail: next()}
	r.Rewound = &work.Rewind{Commit: restSHA, Ref: "refs/salvage/x/2"}
	r.Question, r.Evidence.Proof = "q"+next(), work.Proof{Kind: work.Proved}
	if r.Outcome == work.Incomplete {
		r.Evidence.Proof = work.Proof{Kind: work.Unproved, Detail: "a " + next()}
	}
	r.Description.Title = "t" + next()
	for range n {
		r.Judgement.Requirements = append(
			r.Judgement.Requirements,
			work.Requirement{Text: "a", Met: true, Test: "t" + next()},
		)
		failed := gateRun("x\n"+next(), work.GateFailed, 1, 1, next())
		failed.ReportNotes = []string{"a " + next()}
		failed.Failures = slices.Repeat([]work.TestFailure{{Name: next(), Message: next()}}, n)
		r.Evidence.Gates = append(r.Evidence.Gates, gateRun(OneLine(next()), work.GatePassed, 0, 1, next()), failed)
		r.Evidence.Proof.By, r.Resumed = append(r.Evidence.Proof.By, next()), append(r.Resumed, next())
		r.Agent.Stall.Processes = append(r.Agent.Stall.Processes, next())
		r.Subjects, r.Timeline = append(r.Subjects, next()), append(r.Timeline, next())
		r.Work.Changes = append(r.Work.Changes, work.Change{Path: next(), Kind: work.FileAdded})
		r.Work.LeftOut = append(r.Work.LeftOut, work.LeftOut{Path: next(), Reason: work.LeftSecret})
		r.Warnings = append(r.Warnings, work.Warning{Kind: work.WarnIgnoredFiles, Detail: next()})
		r.Delivery.Problems = append(r.Delivery.Problems, work.Problem{What: next(), Remedy: next()})
	}
	r.Evidence.BaseTests.Gates, r.Rewound.Missing = r.Evidence.Gates, r.Work.Changes
	return r
}

func documents(r work.Report) map[string]string {
	idle := skipped()
	idle.Task, idle.Reason = r.Task, r.Reason
	return map[string]string{
		"draft": Draft(r, site), "comment": Comment(r, site), "verification": Verification(r.Evidence, site),
		"summary": Summary([]work.Report{r, idle}, site, r.Reason),
	}
}

func TestUntrustedTextNeverChangesADocumentsStructure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rapid.SampledFrom([]work.Report{salvaged(), incomplete(), bundled()}).Draw(t, "report")
		harmless := documents(filled(r, 1, func() string { return "x" }))
		text := func() string { return awkward.Draw(t, "a") + "x" + awkward.Draw(t, "b") }
		for name, document := range documents(filled(r, 1, text)) {
			want, _ := parse(harmless[name])
			got, prose := parse(document)
			if diff := cmp.Diff(want, got); diff != "" || acts.MatchString(prose) || !utf8.ValidString(document) {
				t.Fatalf("the %s acts on %q, or changed:\n%s\n%s", name, acts.FindString(prose), diff, document)
			}
		}
	})
}

func TestBodiesFitAndEndOutsideAnyFence(t *testing.T) {
	for _, unit := range []string{"`", "<", "@a ", "a line\n", "界", "@`|"} {
		if !slow.Enabled && unit != "@`|" {
			continue
		}
		huge := "x" + strings.Repeat(unit, 7000/len(unit))
		r := filled(incomplete(), 30, func() string { return huge })
		for name, document := range documents(r) {
			_, prose := parse(document)
			if name != "summary" && (len(document) > bodyLimit+200 || !strings.Contains(prose, "Salvage run 1234-1")) {
				t.Errorf("with %q the %s has %d bytes, or lost its last line", unit, name, len(document))
			}
		}
		_, description := Status(r.Evidence)
		for text, limit := range map[string]int{Title(r): 256, IssueTitle(r): 256, description: 140} {
			if utf8.RuneCountInString(text) > limit {
				t.Errorf("%q is over %d characters", text, limit)
			}
		}
	}
}

func TestSummaryOfManyTasksFits(t *testing.T) {
	r := with(incomplete(), func(r *work.Report) {
		r.Task.Name, r.Reason = strings.Repeat("<", 900), strings.Repeat("<", 900)
	})
	got := Summary(slices.Repeat([]work.Report{r}, 600), site, "")
	if len(got) > 1<<20 || !strings.Contains(got, "600 incomplete") || !strings.Contains(got, "more that need attention") {
		t.Errorf("the summary has %d bytes and begins %q", len(got), got[:80])
	}
}

var inCommits = regexp.MustCompile(
	`(?i)@\w|#\d|gh-\d|/issues/\d|\[(skip ci|ci skip|no ci|skip actions)\]|\*NO_CI\*|skip-checks:|-by:|\x00|<img|!\[a]\(`)

func TestCommitMessageHasNoSideEffects(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		task := work.Task{Name: awkward.Draw(t, "name"), Title: awkward.Draw(t, "title")}
		said := work.Description{Title: awkward.Draw(t, "judge's title"), Summary: awkward.Draw(t, "summary")}
		message := CommitMessage(CommitWords{task, said, rapid.SliceOfN(awkward, 0, 5).Draw(t, "subjects")})
		// The job that publishes words the message anew, and should come to the same commit.
		if again := CommitMessage(WordsIn(message, task)); again != message {
			t.Fatalf("%q became %q", message, again)
		}
		above, ok := strings.CutSuffix(message, "\n\nSalvage-Task: "+work.Slug(task.Name)+"\n")
		if !ok || inCommits.MatchString(above) || strings.Contains(above, "Salvage-Task:") ||
			!utf8.ValidString(message) || message[0] == '\n' {
			t.Fatalf("message %q", message)
		}
		once := Plain(task.Title)
		if Plain(once) != once ||
			strings.ReplaceAll(once, gap, "") != strings.ReplaceAll(OneLine(task.Title), gap, "") {
			t.Fatalf("Plain(%q) = %q", task.Title, once)
		}
	})
}
