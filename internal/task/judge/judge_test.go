package judge

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

var boxes = []string{"`a` says ok", "b says ok", "Errors name the argument"}

// outline spells the requirements as + or -, and then each finding.
func outline(o work.Opinion, err error) string {
	if err != nil {
		return err.Error()
	}
	text := ""
	for _, r := range o.Judgement.Requirements {
		text += map[bool]string{true: "+", false: "-"}[r.Met]
	}
	for _, f := range o.Judgement.Findings {
		text += fmt.Sprintf(" %s:%d %s %t", f.Path, f.Line, f.Text, f.Blocking)
	}
	return text
}

func answers(list string) string { return `{"requirements": [` + list + `]}` }

const allMet = `{"text": "a says OK.", "met": true}, {"number": 2, "met": true},
	{"text": "3. It is named", "met": true}`

func TestTheFirstLook(t *testing.T) {
	for name, c := range map[string]struct{ file, message, want string }{
		"by words and numbers": {file: answers(allMet), want: "+++"},
		"one box of three":     {file: answers(`{"text": "b says ok", "met": true}`), want: "-+-"},
		"one box three times": {
			file: answers(strings.Repeat(`{"text": "b says ok", "met": true},`, 3) + `{}`), want: "-+--",
		},
		"other words":          {file: answers(`{"text": "Errors name", "met": true}`), want: "---+"},
		"more words":           {file: answers(`{"text": "[ ] errors name the argument, always", "met": true}`), want: "--+"},
		"words before numbers": {file: answers(`{"number": 1, "text": "b says ok", "met": true}`), want: "-+-"},
		"the worse of two":     {file: answers(`{"number": 1}, ` + allMet), want: "-++"},
		"one more, unmet":      {file: answers(allMet + `, {"text": "Docs", "met": false}`), want: "+++-"},
		"findings": {
			file: `{"requirements": [` + allMet + `], "findings": [{"path": "a", "line": "3-4", "text": "x", "blocking": true},
				{"line": null, "text": "y"}, {}]}`,
			want: "+++ a:3 x true :0 y false",
		},
		"in a fence":  {message: "I read {it}.\r\n```json\r\n" + answers(allMet) + "\r\n```\r\n", want: "+++"},
		"with counts": {message: "```json\n" + answers(allMet) + "\n```\nTokens: 12k sent\nCost: $0.1\n", want: "+++"},
		"after words": {message: "The report: " + answers(allMet), want: "+++"},
		"after a quotation": {
			message: answers(allMet) + "\nis in the diff. Mine:\n" + answers(`{"number": 1}`), want: "---",
		},
		"a broken file": {file: "{", message: answers(allMet), want: "+++"},
		"only quoted": {
			message: answers(allMet) + " is in the diff",
			want:    "it is not valid JSON (invalid character 'i' after top-level value)",
		},
		"a brace":              {file: "{", want: "it is not valid JSON (unexpected end of JSON input)"},
		"nothing":              {want: "it does not end with a JSON object"},
		"a list":               {file: "[]", want: "it does not end with a JSON object"},
		"no requirements":      {file: `{"title": "x", "requirements": []}`, want: "---"},
		"only a title":         {file: `{"title": "x"}`, want: "it lists no requirements"},
		"a word for a boolean": {file: answers(`{"number": 1, "met": "no"}`), want: `its "requirements.met" is a string`},
		"deep": {
			file: strings.Repeat("{\"a\":\n", 10_000) + "1}", want: "it is not valid JSON (unexpected end of JSON input)",
		},
	} {
		if got := outline(Read(Question{Boxes: boxes}, c.file, work.AgentRun{FinalMessage: c.message})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWithNoRequirementOnlyAnObjectionCounts(t *testing.T) {
	for file, want := range map[string]string{
		`{"requirements": [], "findings": [{"text": "wrong", "blocking": true}]}`: " :0 wrong true",
		`{"requirements": [], "findings": [{"text": "a typo"}]}`:                  "it lists no requirements",
	} {
		if got := outline(Read(Question{}, file, work.AgentRun{})); got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

func TestTheSecondLookIsOnlyAtTheOpenPoints(t *testing.T) {
	q := Question{Boxes: boxes, Earlier: work.Judgement{
		Requirements: []work.Requirement{{Text: "a", Met: true}, {Text: "b"}, {Text: "c"}},
		Findings:     []work.Finding{{Text: "debug", Blocking: true}, {Text: "name"}},
	}}
	if asked := fmt.Sprint(q.Asked()); asked != "[b c]" {
		t.Errorf("asked about %s", asked)
	}
	for file, want := range map[string]string{
		answers(`{"number": 1, "met": true}, {"number": 2, "met": true}`): "+++ :0 name false",
		answers(`{"number": 2, "met": true}`):                             "+-+ :0 name false",
		answers(`{"text": "a"}, {"text": "b", "met": true}`):              "-+- :0 name false",
		`{"findings": [{"text": "debug", "blocking": true}]}`:             "+-- :0 name false :0 debug true",
		`{"title": "x"}`: "it lists no requirements",
	} {
		if got := outline(Read(q, file, work.AgentRun{})); got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

func TestAJudgeThatIsBlockedObjects(t *testing.T) {
	run := work.AgentRun{Ending: work.Blocked, Question: "It drops the table."}
	for file, want := range map[string]string{"": "---", answers(allMet): "+++"} {
		if got := outline(Read(Question{Boxes: boxes}, file, run)); got != want+" :0 It drops the table. true" {
			t.Errorf("%q: got %q", file, got)
		}
	}
}

func TestSupportComesFromTheResults(t *testing.T) {
	e := work.Evidence{
		Gates: []work.GateRun{{Cases: map[string]work.TestStatus{
			"csv.TestNames": work.TestPassed, "csv.TestOld": work.TestPassed, "csv.TestSkips": work.TestSkipped,
			"a.TestTwice": work.TestPassed, "b.TestTwice": work.TestPassed, "sync > names its argument": work.TestPassed,
		}}},
		Proof: work.Proof{Kind: work.Proved, Tests: []string{"csv.TestNames", "a.TestTwice"}},
	}
	for named, want := range map[string]work.Support{
		"csv.TestNames": work.FailsWithout, "`TestNames`": work.FailsWithout, "a.TestTwice": work.FailsWithout,
		"TestOld": work.Passes, "TestTwice": work.Passes, "names its argument": work.Passes,
		"TestSkips": work.OnlyRead, "TestInvented": work.OnlyRead, "Names": work.OnlyRead, "argument": work.OnlyRead,
		"": work.OnlyRead,
	} {
		if got := support(named, e); got != want {
			t.Errorf("%q: got %s, want %s", named, got, want)
		}
	}
}

func TestNoTextMeetsARequirementThatItDoesNotCallMet(t *testing.T) {
	pieces := []string{
		`{"requirements": [`, `]}`, `{"number": 1, "met": true}`, `{"number": 2}`, `{"text": "b says ok"}`, `,`, "\n", "```",
		`{"number": 9e99, "met": true}`, `{"text": "", "met": true}`, `null`, `], "findings": [`, `"`, "\xff",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := pieces[0] + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "text"), "") + pieces[1]
		if o, err := Read(Question{Boxes: boxes}, text, work.AgentRun{}); err == nil && o.Judgement.OpenPoints() < 2 {
			t.Fatalf("%q gave %+v", text, o)
		}
	})
}
