package render

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

func describe(r work.Report, old string) string {
	return Description(r, site, old, func(s string) string { return strings.ReplaceAll(s, "Quoted fields", "***") })
}

func descriptions() []string {
	return []string{describe(salvaged(), ""), describe(rewound(), ""), describe(testsChanged(), "")}
}

func TestADescriptionWithNoSealIsKeptWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/first-release/*.md")
	if len(files) == 0 {
		t.Fatal("no description of the first release")
	}
	for _, file := range files {
		old, _ := os.ReadFile(file)
		once := describe(completed(), string(old))
		want := strings.TrimSpace(string(old)) + "\n\n" + describe(completed(), "")
		if once != want || describe(completed(), once) != once {
			t.Errorf("%s became:\n%s", file, once)
		}
	}
}

func TestADescriptionThatNobodyTouchedIsReplacedWhole(t *testing.T) {
	for _, old := range descriptions() {
		for _, saved := range []string{old, strings.TrimSpace(strings.ReplaceAll(old, "\n", "\r\n"))} {
			if notes := notesIn(saved); notes.above+notes.below != "" {
				t.Errorf("%q is taken for a note in:\n%s", notes, saved)
			}
		}
	}
}

func TestANoteStaysWhereverItWasPut(t *testing.T) {
	notes := []string{
		"Wait for @ops.", "- [ ] ask legal\n- [x] read it", "### My review\n\nFine.\n\n---\n\nMostly.",
		"Try:\n\n```sh\nmake demo\n```", "    indented code", "<details><summary>Logs</summary>\n\nnone\n\n</details>",
	}
	for _, old := range descriptions() {
		lines, fenced := strings.Split(old, "\n"), false
		for i := range len(lines) + 1 {
			fenced = fenced != (i > 0 && strings.HasPrefix(lines[i-1], "```"))
			if fenced || i > 0 && i < len(lines) && lines[i] != "" {
				continue
			}
			for _, note := range notes {
				edited := strings.Join(slices.Insert(slices.Clone(lines), i, "", note, ""), "\n")
				got := notesIn(strings.ReplaceAll(edited, "\n", "\r\n"))
				// Inside Salvage's own details, either closing tag may be taken for the note's.
				if kept := got.above + got.below; kept != note && !strings.HasPrefix(note, "<details>") || kept == "" {
					t.Fatalf("at line %d, %q became %q in:\n%s", i, note, got, edited)
				}
			}
		}
	}
}

func TestNotesKeepTheirPlacesFromRunToRun(t *testing.T) {
	for _, old := range descriptions() {
		once := describe(completed(), "Above.\n\n"+old+"\nBelow.")
		want := "Above.\n\n" + describe(completed(), "") + "\nBelow.\n"
		if once != want || describe(completed(), once) != once {
			t.Errorf("got:\n%s\nwant:\n%s", once, want)
		}
	}
}

func TestWhatAPersonRewroteStays(t *testing.T) {
	for _, old := range descriptions() {
		added := strings.Replace(old, "With the bot", "Ask Ops first! With the bot", 1)
		if got := describe(completed(), added); !strings.Contains(got, "Ask Ops first!") {
			t.Errorf("the words added to a line are lost:\n%s", got)
		}
	}
	const own = "All mine.\n\n---\n\n```\ncode\n```"
	_, sealed, _ := strings.Cut(describe(salvaged(), ""), sealStart)
	for _, old := range []string{own, own + "\n\n" + sealStart + sealed} {
		if got := describe(completed(), old); !strings.HasPrefix(got, own+"\n\n### Evidence") {
			t.Errorf("a description that was replaced became:\n%s", got)
		}
	}
}

func TestAnAgentsWordsStayFencedWhenAPersonEditsThem(t *testing.T) {
	r := with(salvaged(), func(r *work.Report) { r.Agent.FinalMessage = "PostVerdict @everyone" })
	got := describe(completed(), strings.Replace(describe(r, ""), "@everyone", "@everyone (no)", 1))
	if _, prose := parse(got); !strings.Contains(got, "@everyone (no)") || strings.Contains(prose, "@everyone") {
		t.Error(got)
	}
}

func TestNoTextOfAnAgentsIsTakenForANote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := filled(salvaged(), 1, func() string { return "x" + awkward.Draw(t, "a") + "\n" + sealStart + "AAAA -->" })
		if notes := notesIn(describe(r, "")); notes.above+notes.below != "" {
			t.Fatalf("%q", notes)
		}
	})
}

func TestALongNoteCrowdsOutSalvagesTextAndNotItself(t *testing.T) {
	note := strings.Repeat("A line of a long note.\n", 2590)
	got := describe(completed(), note+describe(salvaged(), ""))
	if len(got) > 65_536 || !strings.HasPrefix(got, note) || !strings.Contains(got, "no room") ||
		!strings.Contains(got, "Closes #12.") {
		t.Errorf("%d bytes, ending in %q", len(got), got[len(note):])
	}
}

func TestMessage(t *testing.T) {
	for message, want := range map[string]string{
		"comment `/salvage verify`, then merge":  "comment `/salvage verify`, then merge",
		"on the draft, " + repoURL + "/pull/3":   "on the draft, [number 3](" + repoURL + "/pull/3)",
		"\"@all *x*\" is no commit; use `a` `b`": "\"`@all` \\*x\\*\" is no commit; use `a` `b`",
	} {
		if got := Message(message, site); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		document := "**Refused:** x" + Message(awkward.Draw(t, "a")+"`"+awkward.Draw(t, "b")+"`"+awkward.Draw(t, "c"), site)
		want, _ := parse("**Refused:** x")
		if got, prose := parse(document); !slices.Equal(got, want) || acts.MatchString(prose) {
			t.Fatalf("%q parses as %v with the prose %q", document, got, prose)
		}
	})
}
